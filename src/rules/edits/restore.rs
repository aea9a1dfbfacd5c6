//! Puts back what an UPDATE drops of Ringfence's earlier edits, so that it changes no template.
//!
//! The chart's `restore-policy.yaml` does the same inside the API server, so a change here needs one there.

use super::{InjectedList, Mutation, injected::SPREAD, spread};
use crate::{
    decode::{Object, PodTemplateRef},
    kinds::Kind,
    labels::keys,
    model::owner_label,
};

/// Restores each label and constraint that the stored object lists as injected.
pub fn templates(kind: Kind, object: &Object<'_>, old: &Object<'_>, mutation: &mut Mutation) {
    let listed = InjectedList::of([old]);
    // The API server refuses any change to these templates, so they can't opt out.
    let immutable = matches!(kind, Kind::Job | Kind::JobSet);
    let opted_out = !immutable && object.annotations().flag(keys::INJECT) == Some(false);
    // A Deployment's annotations are copied to its ReplicaSets.
    if listed.is_empty() || opted_out || kind.is_replicator() {
        return;
    }
    let templates = PodTemplateRef::all(kind, object);
    let old_templates = PodTemplateRef::all(kind, old);
    // Most workloads have one template, and a JobSet's replicated jobs seldom move.
    let old_one = |position: usize, name: &str| {
        old_templates.get(position).into_iter().chain(&old_templates).find(|old| old.name() == name)
    };
    let mut kept = Vec::new();
    let mut shrunk = false;
    for (position, template) in templates.iter().enumerate() {
        let Some(old_template) = old_one(position, template.name()) else { continue };
        for item in listed.items(template.name()) {
            let still_ours = match item {
                SPREAD => constraints(template, old_template, mutation),
                key => label(key, template, old_template, mutation),
            };
            if still_ours {
                kept.push((template.name(), item));
            }
            shrunk |= !still_ours;
        }
    }
    let shorter = shrunk.then(|| InjectedList::from_iter(kept).render(templates.len()));
    let value = shorter.as_ref().map_or(old.annotations().get(keys::INJECTED), Option::as_deref);
    mutation.annotate(object, keys::INJECTED, value);
    if !mutation.edits.is_empty() {
        let restored: Vec<_> = mutation.edits.iter().map(|edit| edit.key.as_str()).collect();
        mutation.did(&super::OWNER_LABELS, format!("restored {}", restored.join(", ")));
    }
}

/// The admission policy runs before the webhook, and marks what it has restored. Taking the mark off lets an
/// UPDATE that changes nothing else be no change, and shows the restore in the audit log and in the count of fights.
pub fn take_over_from_the_policy(object: &Object<'_>, mutation: &mut Mutation) {
    if mutation.annotate(object, keys::RESTORED_BY_POLICY, None) {
        mutation.did(&super::OWNER_LABELS, "restored by the admission policy");
    }
}

/// Returns whether the label is still Ringfence's. An owner label goes back
/// even if it was changed: Flagger copies one workload's labels to another.
fn label(key: &str, template: &PodTemplateRef<'_>, old: &PodTemplateRef<'_>, mutation: &mut Mutation) -> bool {
    let Some(stored) = old.labels().get(key) else { return false };
    match template.labels().get(key) {
        Some(sent) if sent == stored => true,
        Some(_) if !owner_label::is_key(key) => false,
        _ => {
            mutation.edits.push(template.labels_target().set(key, stored));
            true
        }
    }
}

/// Returns whether the spread constraints are still Ringfence's.
fn constraints(template: &PodTemplateRef<'_>, old: &PodTemplateRef<'_>, mutation: &mut Mutation) -> bool {
    let parsed = |template: &PodTemplateRef<'_>| template.constraints.and_then(spread::parse);
    match (parsed(template), parsed(old).filter(|stored| !stored.is_empty())) {
        (Some(sent), Some(stored)) if sent.is_empty() => {
            mutation.edits.push(template.spec_target().set(spread::FIELD, stored));
            true
        }
        (Some(sent), Some(stored)) if sent != stored => {
            if let Some(authors) = spread::without_ours(&sent, &stored) {
                mutation.edits.push(template.spec_target().set(spread::FIELD, authors));
                mutation.did(&spread::RULE, "made way for the author's spread constraints");
            }
            false
        }
        (_, stored) => stored.is_some(),
    }
}
