//! `repair`: scopes a Service that would be denied, for an operator that the user can't change.
//!
//! Reads: the selector and the owner, and the pods that the selector matches.

use super::{Mutation, Record};
use crate::{
    config::SelectorPolicy,
    model::{Finding, Map, Object, Place, Rule, Service, keys, owner_label, owner_label::OwnerLabel},
    rules::{
        Context, Subject,
        selectors::{Case, Relation, Selected, misnamed_terms},
    },
};

pub fn add(subject: Subject<'_>, context: Context<'_>, mutation: &mut Mutation) {
    let service = Service::reduce(subject.object, &[]);
    let Some(owner) = &service.owner else { return };
    if context.config.treatment(Some(owner), Map::EMPTY).selector != SelectorPolicy::Repair || opts_out(subject.object)
    {
        return;
    }
    // A sign that only softens the verdict does not take back what the user asked for.
    let needs_it = |finding: &Finding| finding.is_denial() || finding.rule == Rule::UnscopedSelector;
    if !Case::open(&service, context).is_ok_and(|case| case.findings().iter().any(needs_it)) {
        return;
    }
    let (case, label) = (Case::whole(&service, context), owner.label());
    // Each of these could leave the Service without the pods that it was meant for.
    if !context.view.is_complete() {
        mutation.skip(Rule::Repair, "the namespace's pods are unknown");
    } else if misnamed_terms(&case).is_some() {
        mutation.skip(Rule::Repair, "its selector names another owner");
    } else if let Some(bare) = unlabelled(&case, &label) {
        mutation.skip(Rule::Repair, format!("{} lacks the label {}", bare, label.key));
    } else {
        mutation.edits.push(Place::selector().set(&label.key, label.value.as_str()));
        mutation.annotate(subject.object, keys::INJECTED, Some(&label.key));
        mutation.did(Rule::Repair, format!("added {}={} to the selector", label.key, label.value));
    }
}

/// Names pods that the Service is meant for, and that the label would cut off.
fn unlabelled(case: &Case<'_>, label: &OwnerLabel) -> Option<String> {
    let lacks_it = |it: &&Selected<'_>| it.member.labels().get(&label.key) != Some(&label.value);
    let mut meant = case.selected.iter().filter(|selected| !matches!(selected.relation, Relation::Rival(_))).peekable();
    if meant.peek().is_some() {
        return meant.find(lacks_it).map(Selected::source);
    }
    // The selector may wait for a label such as `role: primary`, which any of the owner's pods could get.
    case.owners_pods().iter().find(lacks_it).map(Selected::source)
}

pub fn restore(object: &Object<'_>, old: &Object<'_>, mutation: &mut Mutation) {
    let listed = Record::of([old]);
    if listed.is_empty() || opts_out(object) {
        return;
    }
    let (sent, stored) = (Service::reduce(object, &[]), Service::reduce(old, &[]));
    // A label would give a selector to a Service that is meant to have none.
    if sent.selector.is_empty() || sent.shared.is_some() {
        mutation.annotate(object, keys::INJECTED, None);
    } else {
        let ours = stored.selector.iter().filter(|(key, _)| listed.has("", key) && owner_label::is_key(key));
        let dropped = ours.filter(|(key, value)| sent.selector.get(key) != Some(value));
        mutation.edits.extend(dropped.map(|(key, value)| Place::selector().set(key, value)));
        mutation.annotate(object, keys::INJECTED, old.annotations().get(keys::INJECTED));
    }
    if !mutation.edits.is_empty() {
        mutation.did(Rule::Repair, "kept the selector's repair up to date");
    }
}

fn opts_out(object: &Object<'_>) -> bool {
    object.annotations().flag(keys::INJECT) == Some(false)
}
