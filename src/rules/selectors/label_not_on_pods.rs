//! `label-not-on-pods`: the selector matches nothing, because a label is in the wrong place.
//!
//! Reads: each workload's own labels and its templates, and the pods. Matching nothing is
//! otherwise no finding, since Services are usually created before their pods.

use super::{Case, Party, Relation, advice};
use crate::model::{Finding, LabelSet, Member, Owner, Rule, Service, owner_label, text};

pub fn check(case: &Case<'_>) -> Option<Finding> {
    if !case.selected.is_empty() || !case.context.view.is_complete() {
        return None;
    }
    let selector = &case.service.selector;
    let rest = match &case.party {
        Party::Owner(_, label) => Some(selector.without(&label.key)).filter(|rest| !rest.is_empty()),
        _ => None,
    };
    let members = case.context.view.members_with(rest.as_ref().unwrap_or(selector)).take(case.context.limits.matches);
    let members = members.filter(|member| lacking(case.service, *member).is_some()).collect();
    let near = case.classify(members).into_iter().find(|near| !matches!(near.relation, Relation::Rival(_)))?;
    let lacking = lacking(case.service, near.member)?;

    let summary = format!("{} selects no pod: those of {} lack the label {lacking}.", case.title(), near.source());
    let lines = text::listing(lacking.iter().map(|(key, value)| format!("`{}`", advice::line(key, value))));
    let why = if lacking.iter().all(|(key, _)| owner_label::is_key(key)) {
        "Ringfence labels only new workloads, with their own name and their direct owner's"
    } else {
        "Kubernetes does not copy a workload's own labels to its pods"
    };
    Some(Finding::warn(Rule::LabelNotOnPods, summary).advising(format!("Add {lines} to the pod template: {why}.")))
}

/// The labels that keep the selector from matching, if someone had reason to expect each of them.
pub fn lacking(service: &Service, member: Member<'_>) -> Option<LabelSet> {
    let selector = &service.selector;
    let mut expected = member.absent_labels();
    if let Some(label) = service.owner.as_ref().map(Owner::label)
        && member.labels().get(&label.key).is_none()
        && selector.iter().any(|(key, _)| key != label.key)
    {
        expected = expected.with(&label.key, &label.value);
    }
    let lacking: LabelSet = selector.iter().filter(|(key, value)| expected.get(key) == Some(value)).collect();
    let completed = member.labels().iter().chain(lacking.iter()).collect();
    (!lacking.is_empty() && member.would_be_selected_by(selector, &completed)).then_some(lacking)
}
