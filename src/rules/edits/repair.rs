//! `repair`: scopes a Service that would be denied, for an operator that the user can't change.
//!
//! Reads: the selector and the owner, and the pods that the selector matches.

use super::{InjectedList, Mutation};
use crate::{
    config::SelectorPolicy,
    decode::{Object, PatchTarget},
    kinds::Purpose,
    labels::keys,
    model::{Selecting, owner_label, owner_label::OwnerLabel},
    rules::{
        Context, Levels, Rule, Write, checks,
        selection::{Selected, Selection, fix},
        settings,
    },
};

pub static RULE: Rule =
    Rule { name: "repair", summary: "A Service's selector can't be repaired", levels: Levels::WarnOnly };

/// What to do about a new Service.
enum Plan {
    /// No repair is configured, or none is needed.
    Leave,
    /// A repair could leave the Service without the pods that it was meant for, for this reason.
    HoldBack(String),
    Add(OwnerLabel),
}

pub fn add(write: Write<'_>, context: Context<'_>, mutation: &mut Mutation) {
    match plan(&Selecting::reduce(write.kind, write.object, &[]), context) {
        Plan::Leave => {}
        Plan::HoldBack(why) => mutation.skip(&RULE, why),
        Plan::Add(label) => {
            mutation.edits.push(PatchTarget::selector().set(&label.key, label.value.as_str()));
            mutation.annotate(write.object, keys::INJECTED, Some(&label.key));
            mutation.did(&RULE, format!("added {}={} to the selector", label.key, label.value));
        }
    }
}

/// The Service as it would be stored if it were created now, or `None` if it would not be repaired.
pub fn repaired(service: &Selecting, context: Context<'_>) -> Option<Selecting> {
    let Plan::Add(label) = plan(service, context) else { return None };
    let selector = service.selector.with_labels(service.selector.labels.with(&label.key, &label.value));
    Some(Selecting { selector, ..service.clone() })
}

fn plan(service: &Selecting, context: Context<'_>) -> Plan {
    let Some(owner) = service.owner_id() else { return Plan::Leave };
    if context.config.selector_policy(context.namespace, Some(owner)) != SelectorPolicy::Repair
        || service.opts_out
        || service.as_service().is_none()
    {
        return Plan::Leave;
    }
    if !Selection::for_judging(service, context).is_ok_and(|selection| is_cured_by_the_owner_label(&selection)) {
        return Plan::Leave;
    }
    let (selection, label) = (Selection::whole(service, context), owner.label());
    if !context.view.is_complete() {
        Plan::HoldBack("the namespace's pods are unknown".into())
    } else if fix::misnamed_terms(&selection).is_some() {
        Plan::HoldBack("its selector names another owner".into())
    } else if let Some(bare) = unlabelled(&selection, &label) {
        Plan::HoldBack(format!("{bare} lacks the label {}", label.key))
    } else {
        Plan::Add(label)
    }
}

/// Neither a sign nor a level that softens a finding takes back the repair that the user asked for. An ignore does.
fn is_cured_by_the_owner_label(selection: &Selection<'_>) -> bool {
    let leak = checks::CROSSES_OWNERS.run(selection).filter(|finding| finding.doubt.is_none());
    let mut findings = checks::UNSCOPED_SELECTOR.run(selection).into_iter().chain(leak);
    findings.any(|finding| !settings::silences(selection.subject.ignore.as_deref(), finding.rule))
}

/// Names pods that the Service is meant for, and that the label would cut off.
fn unlabelled(selection: &Selection<'_>, label: &OwnerLabel) -> Option<String> {
    let lacks_it = |it: &&Selected<'_>| it.selectable.labels().get(&label.key) != Some(&label.value);
    let mut meant = selection.selected.iter().filter(|selected| selected.relation.rival().is_none()).peekable();
    if meant.peek().is_some() {
        return meant.find(lacks_it).map(|bare| bare.source().to_string());
    }
    // The selector may wait for a label such as `role: primary`, which any of the owner's pods could get.
    selection.owners_pods().iter().find(lacks_it).map(|bare| bare.source().to_string())
}

/// Keeps an UPDATE from dropping the label that a repair added.
pub fn restore(write: Write<'_>, old: &Object<'_>, mutation: &mut Mutation) {
    let listed = InjectedList::of([old]);
    if listed.is_empty() || write.kind.purpose() != Some(Purpose::Traffic) {
        return;
    }
    let (sent, stored) = (Selecting::reduce(write.kind, write.object, &[]), Selecting::reduce(write.kind, old, &[]));
    if sent.opts_out {
        return;
    }
    // A label would give a selector to a Service that is meant to have none.
    if sent.selector.is_missing() || sent.shared.is_some() {
        mutation.annotate(write.object, keys::INJECTED, None);
    } else {
        let ours = stored.selector.labels.iter().filter(|(key, _)| listed.has("", key) && owner_label::is_key(key));
        let dropped = ours.filter(|(key, value)| sent.selector.get(key) != Some(value));
        mutation.edits.extend(dropped.map(|(key, value)| PatchTarget::selector().set(key, value)));
        mutation.annotate(write.object, keys::INJECTED, old.annotations().get(keys::INJECTED));
    }
    if !mutation.edits.is_empty() {
        mutation.did(&RULE, "kept the selector's repair up to date");
    }
}
