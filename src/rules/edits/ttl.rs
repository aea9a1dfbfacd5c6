//! `ttl`: gives JobSets, and Jobs if so configured, a time to live once they have finished.

use super::Mutation;
use crate::{
    config::{Config, Ttl},
    decode::{FieldPath, Object, PatchTarget},
    kinds::Kind,
    labels::keys,
    model::{Mode, ObjectId, Workload},
    rules::{Finding, Levels, Rule, Write},
    selection::Context,
};

pub static RULE: Rule = Rule {
    name: "ttl",
    summary: "Gives a JobSet a time to live",
    levels: Levels::WarnOnly,
    page: include_str!("ttl.md"),
};

const FIELD: &str = "ttlSecondsAfterFinished";
const OWN_CONTROLLERS: [&str; 3] = ["", "jobset.sigs.k8s.io/jobset-controller", "kubernetes.io/job-controller"];

/// Gives a new Job or JobSet its default TTL, where that is safe.
pub fn add(write: Write<'_>, context: Context<'_>, mutation: &mut Mutation) {
    let Write { kind, object, .. } = write;
    if !matches!(kind, Kind::Job | Kind::JobSet) || object.spec.is_none() {
        return;
    }
    if object.ttl().is_some() {
        // A copied manifest can bring a default along.
        if let Some(defaulted) = defaulted(object)
            && is_kept(object)
        {
            withdraw(object, defaulted, mutation);
        }
        return;
    }
    let ttl = match for_operator(write, context).map_or_else(|| default(kind, context), Ok) {
        Ok(ttl) => ttl,
        Err(mistake) => return warn(write, &mistake, mutation),
    };
    let Ttl::Seconds(seconds) = ttl else { return };
    if let Some(mistake) = mistake(object) {
        return warn(write, &mistake, mutation);
    }
    if let Some(why) = objection(write, context) {
        return mutation.skip(&RULE, format!("no TTL, because {why}"));
    }
    // People try Ringfence out in this mode, and must lose nothing that they did not ask to have deleted.
    if context.mode() == Mode::Warn && kind == Kind::JobSet && !is_asked_for(context) {
        mutation.warnings.push(format!(
            "in enforce mode, this {kind} would be deleted {ttl} after it finishes. To keep it then, annotate it {}: \
             \"true\", or set spec.{FIELD}.",
            keys::KEEP
        ));
        return mutation
            .skip(&RULE, format!("no TTL, because the mode is warn; enforce would set {FIELD} to {seconds}"));
    }
    mutation.edits.push(PatchTarget::spec(object).set(FIELD, seconds));
    mutation.annotate(object, keys::TTL_DEFAULTED, Some(&seconds.to_string()));
    mutation.did(&RULE, format!("set {FIELD} to {seconds}"));
    mutation.warnings.push(format!(
        "this {kind} will be deleted {ttl} after it finishes. To keep it, annotate it {}: \"true\", or set spec.{FIELD}.",
        keys::KEEP
    ));
}

/// An UPDATE never introduces a TTL, which could delete finished work at once.
pub fn restore(write: Write<'_>, old: &Object<'_>, mutation: &mut Mutation) {
    let Write { kind, object, .. } = write;
    if !matches!(kind, Kind::Job | Kind::JobSet) {
        return;
    }
    let Some(defaulted) = defaulted(old) else { return };
    let Ok(seconds) = defaulted.parse::<i32>() else { return };
    if let Some(mistake) = mistake(object)
        && object.ttl().is_none_or(|sent| sent == defaulted)
    {
        warn(write, &mistake, mutation);
        return withdraw(object, defaulted, mutation);
    }
    if is_kept(object) || object.ttl().is_some_and(|sent| sent != defaulted) {
        return withdraw(object, defaulted, mutation);
    }
    let dropped = object.ttl().is_none();
    if dropped {
        mutation.edits.push(PatchTarget::spec(object).set(FIELD, seconds));
        mutation.warnings.push(format!(
            "this {kind}'s default TTL was put back, so it will be deleted {} after it finishes. To keep it, annotate it \
             {}: \"true\".",
            Ttl::Seconds(seconds),
            keys::KEEP
        ));
    }
    if mutation.annotate(object, keys::TTL_DEFAULTED, Some(defaulted)) || dropped {
        mutation.did(&RULE, "restored the default TTL");
    }
}

/// The finding on a stored Job or JobSet that was annotated `ringfence/keep` while Ringfence was not called.
pub fn judge_stored(workload: &Workload) -> Option<Finding> {
    let id = ObjectId::of(workload.kind, &workload.name);
    let summary = || {
        format!(
            "{id} will be deleted after it finishes: it is annotated {}, but still has its default TTL.",
            keys::KEEP
        )
    };
    let finding = || Finding::new(&RULE, id, FieldPath::METADATA).saying(|_| summary());
    workload
        .has_default_ttl_despite_keep
        .then(|| finding().advising(["Write to it, as by adding any annotation, and Ringfence removes the TTL."]))
}

/// Takes back the default and its record. A value of the author's own stays.
fn withdraw(object: &Object<'_>, defaulted: &str, mutation: &mut Mutation) {
    let present = object.ttl() == Some(defaulted);
    if present {
        mutation.edits.push(PatchTarget::spec(object).remove(FIELD));
    }
    if mutation.annotate(object, keys::TTL_DEFAULTED, None) || present {
        mutation.did(&RULE, "withdrew the default TTL");
    }
}

/// The object's TTL, if Ringfence set it and nobody has changed it since.
fn defaulted<'a>(object: &'a Object<'a>) -> Option<&'a str> {
    object.ttl().filter(|ttl| object.annotations().get(keys::TTL_DEFAULTED) == Some(ttl))
}

fn is_kept(object: &Object<'_>) -> bool {
    object.annotations().flag(keys::KEEP) == Some(true)
}

/// An attempt to keep the object that is written wrongly. Whoever made it wants no deletion, so there is none.
fn mistake(object: &Object<'_>) -> Option<String> {
    let (labels, annotations) = (object.labels(), object.annotations());
    if annotations.flag(keys::KEEP).is_some() {
        None
    } else if let Some(value) = annotations.get(keys::KEEP) {
        Some(format!("its {} is {value:?}, and must be \"true\" or \"false\"", keys::KEEP))
    } else if labels.has(keys::KEEP) && labels.flag(keys::KEEP) != Some(false) {
        Some(format!("its {} is a label, and must be an annotation", keys::KEEP))
    } else if labels.has(keys::JOBSET_TTL) || annotations.has(keys::JOBSET_TTL) {
        Some(format!("{} is for a Namespace; set spec.{FIELD} instead", keys::JOBSET_TTL))
    } else {
        None
    }
}

fn warn(write: Write<'_>, mistake: &str, mutation: &mut Mutation) {
    let finding = Finding::new(&RULE, write.id(), FieldPath::METADATA);
    mutation.findings.push(finding.saying(|_| format!("It gets no TTL, because {mistake}.")));
}

/// Whether the configuration or the Namespace names a TTL for JobSets.
fn is_asked_for(context: Context<'_>) -> bool {
    context.config.ttl.names_one_for_job_sets() || context.settings.is_some_and(|it| it.jobset_ttl.is_some())
}

/// The `jobTtl` of a Job's `owners` entry.
fn for_operator(write: Write<'_>, context: Context<'_>) -> Option<Ttl> {
    if write.kind == Kind::Job { write.owner_settings(context.config, context.namespace).job_ttl } else { None }
}

/// The TTL for this kind here, or what is wrong with the Namespace's setting.
fn default(kind: Kind, context: Context<'_>) -> Result<Ttl, String> {
    if kind == Kind::Job {
        return Ok(context.config.ttl.jobs());
    }
    let settings = context.settings;
    if let Some(text) = settings.and_then(|namespace| namespace.jobset_ttl.as_ref()) {
        return text.parse().map_err(|cause| format!("its Namespace's {} is wrong: {cause}", keys::JOBSET_TTL));
    }
    match settings.and_then(|namespace| namespace.misplaced) {
        Some(keys::KEEP) => {
            Err(format!("{} means nothing on its Namespace; annotate that {}: never", keys::KEEP, keys::JOBSET_TTL))
        }
        Some(key) => Err(format!("its Namespace's {key} is a label, and must be an annotation")),
        None => Ok(context.config.ttl.job_sets()),
    }
}

/// Why it would not be safe to delete this object once it has finished, if it would not.
pub fn objection(write: Write<'_>, context: Context<'_>) -> Option<String> {
    let Write { kind, object, .. } = write;
    if let Some(why) = hazard(kind, object).or_else(|| mistake(object)) {
        return Some(why);
    }
    if for_operator(write, context).is_none()
        && let Some(why) = recreator(object, context.config)
    {
        return Some(why);
    }
    let Some(namespace) = context.settings else { return Some("its Namespace can't be read".into()) };
    match default(kind, context) {
        Ok(Ttl::Never) if kind == Kind::JobSet && namespace.jobset_ttl.is_some() => {
            Some(format!("its Namespace has {}: never", keys::JOBSET_TTL))
        }
        Ok(_) => None,
        Err(mistake) => Some(mistake),
    }
}

/// A reason that not even `jobTtl` overrides.
fn hazard(kind: Kind, object: &Object<'_>) -> Option<String> {
    let spec = object.spec.as_ref()?;
    let mut owners = object.references().iter().map(ObjectId::from);
    let mut retention = spec.volume_claim_policies.iter().map(|policy| policy.retention_policy.as_ref());
    if is_kept(object) {
        Some(format!("it is annotated {}", keys::KEEP))
    } else if let Some(parent) =
        owners.find(|it| kind == Kind::Job && matches!(it.built_in_kind(), Some(Kind::JobSet | Kind::CronJob)))
    {
        Some(format!("{parent} looks after its Jobs"))
    } else if !OWN_CONTROLLERS.contains(&&*spec.managed_by) {
        Some(format!("it is managed by {}", &*spec.managed_by))
    } else if retention.any(|policy| policy.is_none_or(|policy| &*policy.when_deleted != "Retain")) {
        Some("deleting it would delete its volumes".into())
    } else {
        None
    }
}

/// Something that would create the object again, and so run it again.
fn recreator(object: &Object<'_>, config: &Config) -> Option<String> {
    if let Some(owner) = object.references().first() {
        return Some(format!("it is owned by {}", ObjectId::from(owner)));
    }
    let mut marks = object.labels().iter().chain(object.annotations().iter());
    marks.find(|(key, _)| config.ttl.is_mark(key)).map(|(key, _)| format!("it is marked {key}"))
}
