//! The rules that change an object.

mod adoption;
mod labels;
mod record;
mod repair;
mod restore;
mod spread;
mod ttl;

pub use self::record::Record;
use super::{Context, Subject};
use crate::model::{Edit, Finding, Kind, Object, Place, Rule};

/// The API server's limit on the keys and values of an object's annotations together.
const MAX_ANNOTATION_BYTES: usize = 256 << 10;

#[derive(Debug, Default)]
pub struct Mutation {
    pub edits: Vec<Edit>,
    /// What each rule did, or why it held back.
    pub notes: Vec<Note>,
    pub findings: Vec<Finding>,
    /// Warnings that report no fault.
    pub notices: Vec<String>,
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
    if subject.is_restored_from_backup() {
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
    if mutation.overflows_annotations(subject.object) {
        mutation = restore(subject);
        mutation.skip(Rule::OwnerLabels, "its annotations have no room for Ringfence's record");
    }
    mutation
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
    if mutation.overflows_annotations(subject.object) {
        let annotations = Place::annotations(subject.object);
        mutation.edits.retain(|edit| edit.place != annotations);
    }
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

    fn overflows_annotations(&self, object: &Object<'_>) -> bool {
        if self.edits.is_empty() {
            return false;
        }
        let place = Place::annotations(object);
        let here = || self.edits.iter().filter(|edit| edit.place == place);
        let kept = object.annotations().iter().filter(|(key, _)| here().all(|edit| edit.key != *key));
        let set = here().filter_map(|edit| Some((edit.key.as_str(), edit.value.as_ref()?.as_str()?)));
        kept.chain(set).map(|(key, value)| key.len() + value.len()).sum::<usize>() > MAX_ANNOTATION_BYTES
    }
}
