//! `owner-labels`: labels a new workload's templates, or an operator's own Pod.
//!
//! Reads: the name, labels and owner references; `ringfence/inject` and `ringfence/injected`; each
//! template's labels, and the selector that they must match.

use std::collections::{BTreeMap, BTreeSet};

use super::{Mutation, Record, adoption, record::SPREAD, spread};
use crate::{
    config::{Config, Treatment},
    model::{Finding, Kind, Map, Object, Owner, Rule, Site, keys, numbered, owner_label, owner_label::OwnerLabel},
    rules::{Context, Subject},
};

type Wanted<'a> = BTreeMap<&'a str, &'a str>;

/// Whether an UPDATE asks to adopt its workload: once when the annotation is set, and again if an
/// outage lost the labels.
pub fn is_asked_for(subject: Subject<'_>, old: &Object<'_>) -> bool {
    let asks = |object: &Object<'_>| object.annotations().flag(keys::INJECT) == Some(true);
    matches!(subject.kind, Kind::Deployment | Kind::StatefulSet | Kind::DaemonSet | Kind::CronJob)
        && asks(subject.object)
        && !(asks(old) && old.annotations().has(keys::INJECTED))
        && !subject.object.is_terminating()
}

pub fn add(subject: Subject<'_>, context: Context<'_>, mutation: &mut Mutation) {
    let Subject { kind, object, .. } = subject;
    let owner = object.owner().map(Owner::from);
    if !owner_label::applies_to(kind, owner.as_ref()) {
        return;
    }
    let sites = Site::all(kind, object);
    let treatment = context.config.treatment(owner.as_ref(), sites.first().map_or(Map::EMPTY, Site::labels));
    match object.annotations().flag(keys::INJECT) {
        Some(false) => return mutation.skip(Rule::OwnerLabels, "it is annotated ringfence/inject: \"false\""),
        None if !treatment.inject => return mutation.skip(Rule::OwnerLabels, "its owners entry has inject: false"),
        _ => {}
    }

    let due = owner_label::due(kind, object.name(), owner.as_ref());
    let mut wanted = wanted(object, &due, context.config, &treatment);
    let orphans = adoption::orphans(subject, context.view);
    let count = wanted.len();
    wanted.retain(|key, value| orphans.iter().all(|labels| labels.get(key) == Some(value)));
    let holds_back = wanted.len() < count;
    if holds_back {
        mutation.skip(Rule::OwnerLabels, "it adopts running pods, which a new label would restart");
    }

    let listed = Record::of([object].into_iter().chain(subject.old));
    let own_key = kind.is_workload().then(|| OwnerLabel::new(kind.group(), kind.name(), "-").key);
    let topology = spread::topology(object, &treatment, mutation);
    let stored = subject.old.and_then(|old| Site::all(kind, old).pop()).map(|site| site.labels());
    let mut record = Record::default();
    let mut changed = BTreeSet::new();
    for site in &sites {
        let mut labelling = Labelling { site, stored, listed: &listed, changed: &mut changed, mutation };
        for (key, value) in &wanted {
            if labelling.set(key, value) {
                record.insert(site.name(), key);
            }
        }
        let mut stale = listed.items(site.name());
        stale.extend(own_key.as_deref());
        for key in stale.into_iter().filter(|key| orphans.is_empty() && !wanted.contains_key(key)) {
            labelling.remove(key);
        }
        let was_spread = listed.has(site.name(), SPREAD);
        let stays = holds_back || (was_spread && !orphans.is_empty());
        let is_spread =
            if stays { was_spread } else { spread::add(site, topology.zip(due.last()), was_spread, mutation) };
        if is_spread {
            record.insert(site.name(), SPREAD);
        }
    }
    if mutation.annotate(object, keys::INJECTED, record.render(sites.len()).as_deref()) || !changed.is_empty() {
        let changed = Vec::from_iter(changed).join(", ");
        mutation.did(Rule::OwnerLabels, if changed.is_empty() { "updated ringfence/injected".into() } else { changed });
    }
}

fn wanted<'a>(
    object: &'a Object<'a>,
    due: &'a [OwnerLabel],
    config: &'a Config,
    treatment: &Treatment<'_>,
) -> Wanted<'a> {
    let fixed = config.labels.cluster.iter().map(|(key, value)| (&**key, &**value));
    let propagated = object.labels().iter().filter(|(key, _)| {
        let mut globs = config.labels.propagate.iter().chain(treatment.propagate);
        globs.any(|glob| glob.matches(key)) && !owner_label::is_key(key) && !is_controllers(key)
    });
    fixed.chain(propagated).chain(due.iter().map(|label| (label.key.as_str(), label.value.as_str()))).collect()
}

/// The API server refuses a Job whose template has another Job's name or UID.
fn is_controllers(key: &str) -> bool {
    keys::is_volatile(key) || numbered::JOB_NAMES.contains(&key)
}

/// The edits to the labels of one template.
struct Labelling<'a> {
    site: &'a Site<'a>,
    /// The template's labels before this UPDATE.
    stored: Option<&'a Map<'a>>,
    listed: &'a Record<'a>,
    changed: &'a mut BTreeSet<String>,
    mutation: &'a mut Mutation,
}

impl Labelling<'_> {
    /// Returns whether the label is Ringfence's afterwards.
    fn set(&mut self, key: &str, value: &str) -> bool {
        let listed = self.listed.has(self.site.name(), key) && !self.is_rewritten(key);
        match self.site.labels().get(key) {
            Some(present) if present == value => listed,
            Some(_) if !listed && !owner_label::is_key(key) => false,
            Some(present) if self.is_pinned(key, present) => false,
            _ if self.site.selector().is_some_and(|selector| !selector.accepts(key, value)) => false,
            _ => {
                self.mutation.edits.push(self.site.labels_place().set(key, value));
                self.changed.insert(format!("set {key}={value}"));
                true
            }
        }
    }

    fn remove(&mut self, key: &str) {
        if !self.is_rewritten(key) && self.site.labels().get(key).is_some_and(|present| !self.is_pinned(key, present)) {
            self.mutation.edits.push(self.site.labels_place().remove(key));
            self.changed.insert(format!("removed the copied {key}"));
        }
    }

    /// Whether this UPDATE gives the label a value of the author's own.
    fn is_rewritten(&self, key: &str) -> bool {
        !owner_label::is_key(key) && self.stored.is_some_and(|stored| stored.get(key) != self.site.labels().get(key))
    }

    /// A copied label must stay if the selector uses it, or the API server would refuse the workload.
    fn is_pinned(&mut self, key: &str, value: &str) -> bool {
        let pinned = self.site.selector().is_some_and(|selector| selector.uses(key));
        if pinned {
            let summary =
                format!("The label {key}={value} belongs to another object, but stays because spec.selector uses it.");
            let advice = "Change or remove it in both the selector and the template.";
            self.mutation.findings.push(Finding::warn(Rule::OwnerLabels, summary).advising(advice));
        }
        pinned
    }
}
