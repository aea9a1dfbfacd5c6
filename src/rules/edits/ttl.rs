//! `ttl`: gives JobSets, and Jobs if so configured, a time to live once they have finished.
//!
//! Reads: `spec.ttlSecondsAfterFinished`, `spec.managedBy`, `spec.volumeClaimPolicies`, the owner
//! references, and the keys of labels and annotations.

use super::Mutation;
use crate::{
    config::{Config, Ttl},
    model::{Finding, Kind, Map, Object, Owner, Place, Rule, Site, keys},
    rules::{Context, Subject},
};

const FIELD: &str = "ttlSecondsAfterFinished";
const OWN_CONTROLLERS: [&str; 3] = ["", "jobset.sigs.k8s.io/jobset-controller", "kubernetes.io/job-controller"];

pub fn add(subject: Subject<'_>, context: Context<'_>, mutation: &mut Mutation) {
    let Subject { kind, object, .. } = subject;
    if !matches!(kind, Kind::Job | Kind::JobSet) || object.spec.is_none() {
        return;
    }
    if object.ttl().is_some() {
        // A copied manifest can bring a default along.
        if let Some(defaulted) = defaulted(object).filter(|_| is_kept(object)) {
            withdraw(object, defaulted, mutation);
        }
        return;
    }
    let owner = object.owner().map(Owner::from);
    let for_operator = (kind == Kind::Job).then(|| {
        let sites = Site::all(kind, object);
        context.config.treatment(owner.as_ref(), sites.first().map_or(Map::EMPTY, Site::labels)).job_ttl
    });
    let for_operator = for_operator.flatten();
    let ttl @ Ttl::Seconds(seconds) = for_operator.unwrap_or_else(|| default(kind, context, mutation)) else { return };

    let objection =
        hazard(kind, object).or_else(|| recreator(object, context.config).filter(|_| for_operator.is_none()));
    if let Some(why) = objection.or_else(|| context.namespace.is_none().then(|| "its Namespace can't be read".into())) {
        return mutation.skip(Rule::Ttl, format!("no TTL, because {why}"));
    }
    mutation.edits.push(Place::spec(object).set(FIELD, seconds));
    mutation.annotate(object, keys::TTL_DEFAULTED, Some(&seconds.to_string()));
    mutation.did(Rule::Ttl, format!("set {FIELD} to {seconds}"));
    mutation.notices.push(format!(
        "this {kind} will be deleted {ttl} after it finishes. To keep it, annotate it {}: \"true\", or set spec.{FIELD}.",
        keys::KEEP
    ));
}

/// An UPDATE never introduces a TTL, which could delete finished work at once.
pub fn restore(kind: Kind, object: &Object<'_>, old: &Object<'_>, mutation: &mut Mutation) {
    let Some(defaulted) = defaulted(old).filter(|_| matches!(kind, Kind::Job | Kind::JobSet)) else { return };
    let Ok(seconds) = defaulted.parse::<i32>() else { return };
    if is_kept(object) || object.ttl().is_some_and(|sent| sent != defaulted) {
        return withdraw(object, defaulted, mutation);
    }
    let dropped = object.ttl().is_none();
    if dropped {
        mutation.edits.push(Place::spec(object).set(FIELD, seconds));
    }
    if mutation.annotate(object, keys::TTL_DEFAULTED, Some(defaulted)) || dropped {
        mutation.did(Rule::Ttl, "restored the default TTL");
    }
}

/// Takes back the default and its record. A value of the author's own stays.
fn withdraw(object: &Object<'_>, defaulted: &str, mutation: &mut Mutation) {
    let present = object.ttl() == Some(defaulted);
    if present {
        mutation.edits.push(Place::spec(object).remove(FIELD));
    }
    if mutation.annotate(object, keys::TTL_DEFAULTED, None) || present {
        mutation.did(Rule::Ttl, "withdrew the default TTL");
    }
}

/// The object's TTL, if Ringfence set it and nobody has changed it since.
fn defaulted<'a>(object: &'a Object<'a>) -> Option<&'a str> {
    object.ttl().filter(|ttl| object.annotations().get(keys::TTL_DEFAULTED) == Some(ttl))
}

fn is_kept(object: &Object<'_>) -> bool {
    object.annotations().flag(keys::KEEP) == Some(true)
}

fn default(kind: Kind, context: Context<'_>, mutation: &mut Mutation) -> Ttl {
    if kind == Kind::Job {
        return context.config.ttl.jobs();
    }
    let Some(text) = context.namespace.and_then(|namespace| namespace.jobset_ttl.as_ref()) else {
        return context.config.ttl.job_sets();
    };
    text.parse().unwrap_or_else(|cause| {
        let summary = format!("It gets no TTL, because its Namespace's {} is wrong: {cause}.", keys::JOBSET_TTL);
        mutation.findings.push(Finding::warn(Rule::Ttl, summary));
        Ttl::Never
    })
}

/// A reason that not even `jobTtl` overrides.
fn hazard(kind: Kind, object: &Object<'_>) -> Option<String> {
    let spec = object.spec.as_ref()?;
    let mut owners = object.references().iter().map(Owner::from);
    let mut retention = spec.volume_claim_policies.iter().map(|policy| policy.retention_policy.as_ref());
    if is_kept(object) {
        Some(format!("it is annotated {}", keys::KEEP))
    } else if let Some(parent) =
        owners.find(|it| kind == Kind::Job && matches!(it.known_kind(), Some(Kind::JobSet | Kind::CronJob)))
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
        return Some(format!("it is owned by {}", Owner::from(owner)));
    }
    let mut marks = object.labels().iter().chain(object.annotations().iter());
    marks.find(|(key, _)| config.ttl.is_mark(key)).map(|(key, _)| format!("it is marked {key}"))
}
