//! `owner-labels`: labels a new workload's templates, or an operator's own Pod.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    InjectedList, Mutation,
    adoption::{self, Orphans},
    injected::SPREAD,
    spread,
};
use crate::{
    config::{Config, OwnerSettings, SelectorPolicy},
    decode::{FieldPath, Map, Object, PodTemplateRef},
    kinds::Kind,
    labels::{LabelSet, keys, ordinals},
    model::{
        ObjectId,
        owner_label::{self, OwnerLabel},
    },
    rules::{Finding, Levels, Rule, Write},
    selection::Context,
};

pub static RULE: Rule = Rule {
    name: "owner-labels",
    summary: "Labels pod templates with their owner",
    levels: Levels::WarnOnly,
    page: include_str!("labels.md"),
};

/// The labels that each template should get.
type Wanted<'a> = BTreeMap<&'a str, &'a str>;

/// Whether an UPDATE asks to adopt its workload: once when the annotation is set, and again if an
/// outage lost the labels.
pub fn is_asked_for(write: Write<'_>, old: &Object<'_>) -> bool {
    let asks = |object: &Object<'_>| object.annotations().flag(keys::INJECT) == Some(true);
    matches!(write.kind, Kind::Deployment | Kind::StatefulSet | Kind::DaemonSet | Kind::CronJob)
        && asks(write.object)
        && (!asks(old) || has_lost_its_labels(write.kind, old))
        && !write.object.is_terminating()
}

/// A workload whose author wrote the owner labels has no record either, but has lost nothing.
fn has_lost_its_labels(kind: Kind, old: &Object<'_>) -> bool {
    let due = owner_label::due(kind, old.name(), ObjectId::owner_of(old).as_ref());
    let lacks = |template: &PodTemplateRef<'_>, label: &OwnerLabel| {
        !template.labels().has(&label.key) && template.selector().is_none_or(|it| it.accepts(&label.key, &label.value))
    };
    !old.annotations().has(keys::INJECTED)
        && PodTemplateRef::all(kind, old).iter().any(|template| due.iter().any(|label| lacks(template, label)))
}

/// Labels a workload or pod, unless it, its owner's settings or its parent say not to.
pub fn add(write: Write<'_>, context: Context<'_>, mutation: &mut Mutation) {
    let Write { kind, object, .. } = write;
    let owner = ObjectId::owner_of(object);
    if !owner_label::applies_to(kind, owner.as_ref()) {
        return;
    }
    let settings = context.config.owner_settings(context.namespace, owner.as_ref(), write.template_labels());
    let inject = object.annotations().flag(keys::INJECT);
    if inject.is_none() {
        // Such an operator would write away even the labels of its orphans, and may re-create the workload to do so.
        let by_entry = (!settings.inject).then_some("its owners entry has inject: false");
        if let Some(why) = by_entry.or_else(|| adoption::parents_objection(write, context)) {
            return mutation.skip(&RULE, why);
        }
    }
    let orphans = match adoption::orphans(write, context) {
        Orphans::Having(labels) => Some(labels),
        // A repaired Service would be empty without the labels, which is worse than a restart.
        Orphans::Unknown if settings.selector != SelectorPolicy::Repair => {
            return mutation.skip(&RULE, "the namespace's pods are unknown, and it may adopt some");
        }
        Orphans::None | Orphans::Unknown => None,
    };
    if inject == Some(false) && orphans.is_none() {
        return mutation.skip(&RULE, "it is annotated ringfence/inject: \"false\"");
    }
    mutation.keeps_pods = orphans.is_some();
    label_templates(write, context.config, &settings, orphans.as_ref(), mutation);
}

/// With `orphans`, the templates get the labels that those pods have, and no others.
fn label_templates(
    write: Write<'_>,
    config: &Config,
    settings: &OwnerSettings<'_>,
    orphans: Option<&LabelSet>,
    mutation: &mut Mutation,
) {
    let Write { kind, object, .. } = write;
    let due = owner_label::due(kind, object.name(), ObjectId::owner_of(object).as_ref());
    let mut wanted = wanted(object, &due, config, settings);
    let mut holds_back = false;
    if let Some(orphans) = orphans {
        holds_back = wanted.keys().any(|key| orphans.get(key).is_none());
        let was_injected = |key: &str| owner_label::is_key(key) || wanted.contains_key(key);
        wanted = orphans.iter().filter(|(key, _)| was_injected(key)).collect();
    }
    if holds_back {
        mutation.skip(&RULE, "it adopts running pods, which a new label would restart");
    }

    let templates = PodTemplateRef::all(kind, object);
    let listed = InjectedList::of([object].into_iter().chain(write.old));
    let own_key = kind.is_workload().then(|| owner_label::key(kind.group(), kind.name()));
    let topology = spread::topology(write, settings, mutation);
    let stored = write.old.and_then(|old| PodTemplateRef::all(kind, old).pop()).map(|template| template.labels());
    let mut record = InjectedList::default();
    let mut changed = BTreeSet::new();
    for template in &templates {
        // A restore from a backup drops the owner references. The workload is still the same one, and no copy.
        let names_itself = due.first().is_some_and(|own| template.labels().get(&own.key) == Some(&own.value));
        let is_the_same = orphans.is_some() || (write.old.is_none() && object.references().is_empty() && names_itself);

        let mut labelling = Labelling { write, template, stored, listed: &listed, changed: &mut changed, mutation };
        for (key, value) in &wanted {
            if labelling.set(key, value) {
                record.insert(template.name(), key);
            }
        }
        for key in listed.items(template.name()).chain(own_key.as_deref()).collect::<BTreeSet<_>>() {
            if wanted.contains_key(key) {
                continue;
            }
            if !is_the_same {
                labelling.remove(key);
            } else if listed.has(template.name(), key) && template.labels().has(key) {
                record.insert(template.name(), key);
            }
        }
        let was_spread = listed.has(template.name(), SPREAD);
        let stays = holds_back || (was_spread && is_the_same);
        let is_spread =
            if stays { was_spread } else { spread::add(template, topology.zip(due.last()), was_spread, mutation) };
        if is_spread {
            record.insert(template.name(), SPREAD);
        }
    }
    if mutation.annotate(object, keys::INJECTED, record.render(templates.len()).as_deref()) || !changed.is_empty() {
        let changed = Vec::from_iter(changed).join(", ");
        mutation.did(&RULE, if changed.is_empty() { "updated ringfence/injected".into() } else { changed });
    }
}

fn wanted<'a>(
    object: &'a Object<'a>,
    due: &'a [OwnerLabel],
    config: &'a Config,
    settings: &OwnerSettings<'_>,
) -> Wanted<'a> {
    let fixed = config.labels.cluster.iter().map(|(key, value)| (&**key, &**value));
    let propagated = object.labels().iter().filter(|(key, _)| {
        let mut globs = config.labels.propagate.iter().chain(settings.propagate);
        globs.any(|glob| glob.matches(key)) && !owner_label::is_key(key) && !is_controllers(key)
    });
    fixed.chain(propagated).chain(due.iter().map(|label| (label.key.as_str(), label.value.as_str()))).collect()
}

/// The API server refuses a Job whose template has another Job's name or UID.
fn is_controllers(key: &str) -> bool {
    keys::is_volatile(key) || ordinals::JOB_NAMES.contains(&key)
}

/// The edits to the labels of one template.
struct Labelling<'a> {
    write: Write<'a>,
    template: &'a PodTemplateRef<'a>,
    /// The template's labels before this UPDATE.
    stored: Option<&'a Map<'a>>,
    /// What the object says that Ringfence added earlier.
    listed: &'a InjectedList<'a>,
    /// Each change in words, for the audit log.
    changed: &'a mut BTreeSet<String>,
    mutation: &'a mut Mutation,
}

impl Labelling<'_> {
    /// Returns whether the label is Ringfence's afterwards.
    fn set(&mut self, key: &str, value: &str) -> bool {
        let is_listed = self.listed.has(self.template.name(), key);
        let is_ours = is_listed && !self.is_rewritten(key);
        match self.template.labels().get(key) {
            // When the API server calls again with the patched object, Ringfence's own edit looks like a rewrite.
            Some(present) if present == value => is_listed,
            Some(_) if !is_ours && !owner_label::is_key(key) => false,
            Some(present) if self.is_pinned(key, present) => false,
            _ if self.template.selector().is_some_and(|selector| !selector.accepts(key, value)) => false,
            _ => {
                self.mutation.edits.push(self.template.labels_target().set(key, value));
                self.changed.insert(format!("set {key}={value}"));
                true
            }
        }
    }

    fn remove(&mut self, key: &str) {
        if !self.is_rewritten(key)
            && self.template.labels().get(key).is_some_and(|present| !self.is_pinned(key, present))
        {
            self.mutation.edits.push(self.template.labels_target().remove(key));
            self.changed.insert(format!("removed the copied {key}"));
        }
    }

    /// Whether this UPDATE gives the label a value of the author's own.
    fn is_rewritten(&self, key: &str) -> bool {
        !owner_label::is_key(key)
            && self.stored.is_some_and(|stored| stored.get(key) != self.template.labels().get(key))
    }

    /// A copied label must stay if the selector uses it, or the API server would refuse the workload.
    fn is_pinned(&mut self, key: &str, value: &str) -> bool {
        let pinned = self.template.selector().is_some_and(|selector| selector.uses(key));
        if pinned {
            let summary =
                format!("The label {key}={value} belongs to another object, but stays because spec.selector uses it.");
            let advice = "Change or remove it in both the selector and the template.";
            let finding = Finding::new(&RULE, self.write.id(), FieldPath::METADATA);
            self.mutation.findings.push(finding.saying(|_| summary).advising([advice]));
        }
        pinned
    }
}
