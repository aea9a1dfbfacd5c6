//! `repair`: scopes a Service that would be denied, for an operator that the user can't change.

use super::{InjectedList, Mutation};
use crate::{
    config::SelectorPolicy,
    decode::{Object, PatchTarget},
    kinds::Effect,
    labels::{keys, placeholders},
    model::{
        ObjectId, SelectorObject,
        owner_label::{self, OwnerLabel},
    },
    rules::{Finding, Levels, Rule, Write, checks, fix::misnaming, settings},
    selection::{Context, Match, MatchSet},
};

pub static RULE: Rule = Rule {
    name: "repair",
    summary: "Scopes a Service that would be denied, if configured",
    levels: Levels::WarnOnly,
    page: include_str!("repair.md"),
};

/// What to do about a Service.
enum Repair {
    /// No repair is configured, or none is needed.
    Leave,
    /// A repair could leave the Service without the pods that it was meant for, for this reason.
    HoldBack(&'static str),
    /// The same, because these pods lack the label.
    WaitFor(ObjectId, OwnerLabel),
    Add(OwnerLabel),
}

pub fn add(write: Write<'_>, context: Context<'_>, mutation: &mut Mutation) {
    match plan(&SelectorObject::reduce(write.kind, write.object, &[]), context) {
        Repair::Add(label) => {
            mutation.edits.push(PatchTarget::selector().set(&label.key, label.value.as_str()));
            mutation.annotate(write.object, keys::INJECTED, Some(&label.key));
            mutation.did(&RULE, format!("added {}={} to the selector", label.key, label.value));
        }
        withheld => {
            let Some(why) = withheld.objection() else { return };
            // Whoever asks for a repair by hand must hear that there was none.
            mutation
                .warnings
                .extend(write.old.map(|_| format!("{RULE}: the Service was not repaired, because {why}.")));
            mutation.skip(&RULE, why);
        }
    }
}

/// Whether an UPDATE asks for the repair of a stored Service, by annotating it `ringfence/inject: "true"`.
pub fn is_asked_for(write: Write<'_>, old: &Object<'_>) -> bool {
    write.kind.effect() == Some(Effect::Traffic)
        && write.object.annotations().flag(keys::INJECT) == Some(true)
        && InjectedList::of([old]).is_empty()
        && !write.object.is_terminating()
}

/// How to have a Service repaired whose finding stands although a repair is configured, or why it can't be.
pub fn way_out(service: &SelectorObject, finding: &Finding, context: Context<'_>) -> Option<String> {
    if ![&checks::CROSSES_OWNERS.rule, &checks::UNSCOPED_SELECTOR.rule].contains(&finding.rule) {
        return None;
    }
    let ask = format!("`{}: \"true\"`", keys::INJECT);
    match plan(service, context) {
        Repair::Leave => None,
        Repair::Add(_) => Some(format!("To have Ringfence repair this Service now, annotate it {ask}.")),
        Repair::WaitFor(pods, _)
            if pods.built_in_kind().is_some_and(|kind| kind.is_long_running() && kind.is_labelled()) =>
        {
            Some(format!(
                "To have Ringfence repair it, annotate {pods} {ask}, which rolls its pods. When all have been replaced, annotate the Service likewise."
            ))
        }
        withheld => Some(format!("Ringfence can't repair it, because {}.", withheld.objection()?)),
    }
}

impl Repair {
    fn objection(&self) -> Option<String> {
        match self {
            Self::Leave | Self::Add(_) => None,
            Self::HoldBack(why) => Some((*why).into()),
            Self::WaitFor(pods, label) => Some(format!("{pods} lacks the label {}", label.key)),
        }
    }
}

fn plan(service: &SelectorObject, context: Context<'_>) -> Repair {
    let Some(owner) = service.owner_id() else { return Repair::Leave };
    if context.config.selector_policy(context.namespace, Some(owner)) != SelectorPolicy::Repair
        || service.opts_out
        || service.as_service().is_none()
    {
        return Repair::Leave;
    }
    if !MatchSet::for_judging(service, context).is_ok_and(|selection| is_cured_by_the_owner_label(&selection)) {
        return Repair::Leave;
    }
    let (selection, label) = (MatchSet::whole(service, context), owner.label());
    if !context.view.knows_all_servers() {
        Repair::HoldBack("the namespace's pods are unknown")
    } else if misnaming::misnamed_terms(&selection).is_some() {
        Repair::HoldBack("its selector names another owner")
    } else if let Some(bare) = unlabelled(&selection, &label) {
        Repair::WaitFor(bare, label)
    } else {
        Repair::Add(label)
    }
}

/// Neither a sign nor a level that softens a finding takes back the repair that the user asked for. An ignore does.
fn is_cured_by_the_owner_label(selection: &MatchSet<'_>) -> bool {
    let leak = checks::CROSSES_OWNERS.run(selection).into_iter().find(|finding| finding.doubt.is_none());
    let mut findings = checks::UNSCOPED_SELECTOR.run(selection).into_iter().chain(leak);
    findings.any(|finding| !settings::silences(selection.subject.ignore.as_deref(), finding.rule))
}

/// Names pods that the Service is meant for, and that the label would cut off.
fn unlabelled(selection: &MatchSet<'_>, label: &OwnerLabel) -> Option<ObjectId> {
    // The template of a workload that is only read has a placeholder for the label that its pods get as they arrive.
    let lacks_it = |it: &&Match<'_>| {
        it.target.labels().get(&label.key).is_none_or(|value| value != label.value && value != placeholders::UNKNOWN)
    };
    let mut meant = selection.selected.iter().filter(|selected| selected.relation.rival().is_none()).peekable();
    if meant.peek().is_some() {
        return meant.find(lacks_it).map(|bare| bare.source().into_owned());
    }
    // The selector may wait for a label such as `role: primary`, which any of the owner's pods could get.
    selection.owners_pods().iter().find(lacks_it).map(|bare| bare.source().into_owned())
}

/// Keeps an UPDATE from dropping the label that a repair added.
pub fn restore(write: Write<'_>, old: &Object<'_>, mutation: &mut Mutation) {
    let listed = InjectedList::of([old]);
    if listed.is_empty() || write.kind.effect() != Some(Effect::Traffic) {
        return;
    }
    let (sent, stored) =
        (SelectorObject::reduce(write.kind, write.object, &[]), SelectorObject::reduce(write.kind, old, &[]));
    if sent.opts_out {
        return;
    }
    // A label would give a selector to a Service that is meant to have none.
    if sent.main.selector.is_missing() || sent.shared.is_some() {
        mutation.annotate(write.object, keys::INJECTED, None);
    } else {
        let ours =
            stored.main.selector.labels.iter().filter(|(key, _)| listed.has("", key) && owner_label::is_key(key));
        let dropped = ours.filter(|(key, value)| sent.main.selector.get(key) != Some(value));
        mutation.edits.extend(dropped.map(|(key, value)| PatchTarget::selector().set(key, value)));
        mutation.annotate(write.object, keys::INJECTED, old.annotations().get(keys::INJECTED));
    }
    if !mutation.edits.is_empty() {
        mutation.did(&RULE, "kept the selector's repair up to date");
    }
}
