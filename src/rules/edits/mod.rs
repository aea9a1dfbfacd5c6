//! The rules that change an object. [`mutate`] runs them, and they write what they want into one [`Mutation`].

mod adoption;
mod injected;
mod labels;
mod repair;
mod restore;
mod room;
mod spread;
mod ttl;

pub use self::{
    adoption::Question,
    injected::InjectedList,
    labels::RULE as OWNER_LABELS,
    repair::{RULE as REPAIR, way_out as way_to_a_repair},
    ttl::{RULE as TTL, judge_stored as judge_stored_ttl, objection as ttl_objection},
};
use super::{Finding, Rule, Write};
use crate::{
    decode::{Edit, Object, PatchTarget, PodTemplateRef},
    kinds::{Kind, Role},
    selection::Context,
};

/// Every rule that edits.
pub static ALL: &[&Rule] = &[&OWNER_LABELS, &spread::RULE, &TTL, &REPAIR];

/// What the rules want to change in one object, and what they have to say about it.
#[derive(Debug, Default)]
pub struct Mutation {
    pub edits: Vec<Edit>,
    /// What each rule did, or why it held back.
    pub reasons: Vec<AuditReason>,
    pub findings: Vec<Finding>,
    /// Warnings that report no fault.
    pub warnings: Vec<String>,
    /// The edits only give a new workload the labels of the running pods that it adopts.
    pub keeps_pods: bool,
}

/// What one rule did, or why it held back, for the audit log.
#[derive(Debug)]
pub struct AuditReason {
    pub rule: &'static Rule,
    /// The rule applied, but made no edit.
    pub skipped: bool,
    pub text: String,
}

/// Everything that Ringfence would change.
pub fn mutate(write: Write<'_>, context: Context<'_>) -> Mutation {
    let mut mutation = Mutation::default();
    if write.is_being_restored() {
        mutation.skip(&OWNER_LABELS, "it is being restored from a backup");
        return mutation;
    }
    match write.old {
        None if write.kind.is_selecting() => repair::add(write, context, &mut mutation),
        None => {
            labels::add(write, context, &mut mutation);
            ttl::add(write, context, &mut mutation);
        }
        Some(old) if labels::is_asked_for(write, old) => {
            labels::add(write, context, &mut mutation);
            restore::take_over_from_the_policy(write.object, &mut mutation);
        }
        Some(old) if repair::is_asked_for(write, old) => repair::add(write, context, &mut mutation),
        Some(_) => return restore(write),
    }
    if room::overflows_annotations(write.object, &mutation.edits) {
        mutation = restore(write);
        mutation.skip(&OWNER_LABELS, "its annotations have no room for Ringfence's record");
    } else if room::overflows_storage(write, &mutation.edits) {
        mutation = restore(write);
        mutation.skip(&OWNER_LABELS, "it is so large that a patch might keep it from being stored");
    } else {
        rejoin_job_labels(write, &mut mutation);
    }
    mutation
}

/// The API server gives a Job that has no labels its template's very map, and later adds `job-name`
/// and `controller-uid` to that map. A patch parts the two. Removing the copy joins them again.
fn rejoin_job_labels(write: Write<'_>, mutation: &mut Mutation) {
    let is_joined = |object: &Object<'_>| {
        !object.labels().is_empty() && object.labels() == PodTemplateRef::first_labels(Kind::Job, object)
    };
    let is_defaulted_job = write.kind == Kind::Job && write.body.is_some();
    if is_defaulted_job && !mutation.edits.is_empty() && is_joined(write.object) && write.old.is_none_or(is_joined) {
        mutation.edits.push(PatchTarget::metadata().remove("labels"));
    }
}

/// Only the edits that keep an UPDATE from undoing earlier ones.
pub fn restore(write: Write<'_>) -> Mutation {
    let mut mutation = Mutation::default();
    let Some(old) = write.old else { return mutation };
    match write.kind.role() {
        Role::Namespace | Role::Pod => {}
        Role::HasSelectors => repair::restore(write, old, &mut mutation),
        Role::Workload { .. } => {
            restore::templates(write.kind, write.object, old, &mut mutation);
            restore::take_over_from_the_policy(write.object, &mut mutation);
            ttl::restore(write, old, &mut mutation);
        }
    }
    if room::overflows_annotations(write.object, &mutation.edits) {
        let annotations = PatchTarget::annotations(write.object);
        mutation.edits.retain(|edit| edit.target != annotations);
    }
    rejoin_job_labels(write, &mut mutation);
    mutation
}

impl Mutation {
    fn did(&mut self, rule: &'static Rule, text: impl Into<String>) {
        self.reasons.push(AuditReason { rule, skipped: false, text: text.into() });
    }

    fn skip(&mut self, rule: &'static Rule, why: impl Into<String>) {
        self.reasons.push(AuditReason { rule, skipped: true, text: why.into() });
    }

    /// Makes an annotation have this value, or none. Returns whether that takes an edit.
    fn annotate(&mut self, object: &Object<'_>, key: &str, value: Option<&str>) -> bool {
        let differs = object.annotations().get(key) != value;
        if differs {
            let target = PatchTarget::annotations(object);
            self.edits.push(value.map_or_else(|| target.remove(key), |value| target.set(key, value)));
        }
        differs
    }
}
