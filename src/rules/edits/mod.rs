//! The rules that change an object.

mod adoption;
mod labels;
mod record;
mod repair;
mod restore;
mod room;
mod spread;
mod ttl;

pub use self::{adoption::Question, record::Record, ttl::objection as ttl_objection};
use super::{Context, Subject};
use crate::model::{Edit, Finding, Kind, Object, Place, Rule};

#[derive(Debug, Default)]
pub struct Mutation {
    pub edits: Vec<Edit>,
    /// What each rule did, or why it held back.
    pub notes: Vec<Note>,
    pub findings: Vec<Finding>,
    /// Warnings that report no fault.
    pub notices: Vec<String>,
    /// The edits only give a new workload the labels of the running pods that it adopts.
    pub keeps_pods: bool,
}

#[derive(Debug)]
pub struct Note {
    pub rule: Rule,
    pub skipped: bool,
    pub text: String,
}

/// Everything that Ringfence would change.
pub fn mutate(subject: Subject<'_>, context: Context<'_>) -> Mutation {
    let mut mutation = Mutation::default();
    if subject.is_being_restored() {
        mutation.skip(Rule::OwnerLabels, "it is being restored from a backup");
        return mutation;
    }
    match subject.old {
        None if subject.kind == Kind::Service => repair::add(subject, context, &mut mutation),
        None => {
            labels::add(subject, context, &mut mutation);
            ttl::add(subject, context, &mut mutation);
        }
        Some(old) if labels::is_asked_for(subject, old) => labels::add(subject, context, &mut mutation),
        Some(_) => return restore(subject),
    }
    if room::overflows_annotations(subject.object, &mutation.edits) {
        mutation = restore(subject);
        mutation.skip(Rule::OwnerLabels, "its annotations have no room for Ringfence's record");
    } else if room::overflows_storage(subject, &mutation.edits) {
        mutation = restore(subject);
        mutation.skip(Rule::OwnerLabels, "it is so large that a patch might keep it from being stored");
    } else {
        rejoin_job_labels(subject, &mut mutation);
    }
    mutation
}

/// The API server gives a Job that has no labels its template's very map, and later adds `job-name`
/// and `controller-uid` to that map. A patch parts the two. Removing the copy joins them again.
fn rejoin_job_labels(subject: Subject<'_>, mutation: &mut Mutation) {
    let is_joined = |object: &Object<'_>| {
        !object.labels().is_empty() && object.labels() == Subject::created(Kind::Job, object).template_labels()
    };
    let is_defaulted_job = subject.kind == Kind::Job && subject.body.is_some();
    if is_defaulted_job && !mutation.edits.is_empty() && is_joined(subject.object) && subject.old.is_none_or(is_joined)
    {
        mutation.edits.push(Place::metadata().remove("labels"));
    }
}

/// Only the edits that keep an UPDATE from undoing earlier ones.
pub fn restore(subject: Subject<'_>) -> Mutation {
    let mut mutation = Mutation::default();
    let Some(old) = subject.old else { return mutation };
    match subject.kind {
        Kind::Pod => {}
        Kind::Service => repair::restore(subject.object, old, &mut mutation),
        kind => {
            restore::templates(kind, subject.object, old, &mut mutation);
            ttl::restore(kind, subject.object, old, &mut mutation);
        }
    }
    if room::overflows_annotations(subject.object, &mutation.edits) {
        let annotations = Place::annotations(subject.object);
        mutation.edits.retain(|edit| edit.place != annotations);
    }
    rejoin_job_labels(subject, &mut mutation);
    mutation
}

impl Mutation {
    fn did(&mut self, rule: Rule, text: impl Into<String>) {
        self.notes.push(Note { rule, skipped: false, text: text.into() });
    }

    fn skip(&mut self, rule: Rule, why: impl Into<String>) {
        self.notes.push(Note { rule, skipped: true, text: why.into() });
    }

    /// Makes an annotation have this value, or none. Returns whether that takes an edit.
    fn annotate(&mut self, object: &Object<'_>, key: &str, value: Option<&str>) -> bool {
        let differs = object.annotations().get(key) != value;
        if differs {
            let place = Place::annotations(object);
            self.edits.push(value.map_or_else(|| place.remove(key), |value| place.set(key, value)));
        }
        differs
    }
}
