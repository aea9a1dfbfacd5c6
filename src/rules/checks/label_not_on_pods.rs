//! `label-not-on-pods`: the selector matches nothing, because a label is in the wrong place.
//!
//! Matching nothing is otherwise no finding, since Services are usually created before their pods.

use super::{Check, Needs, OnSelectors, selects_nothing};
use crate::{
    kinds::Effect,
    labels::LabelSet,
    model::{ObjectId, SelectorObject, Target, owner_label},
    rules::{
        Finding, Levels, Rule, Witnesses,
        fix::{Advice, reaching},
    },
    selection::{Match, MatchSet, SelectorOwner},
};

pub static CHECK: Check = Check {
    on_selectors: Some(OnSelectors { effects: &[Effect::Traffic], judge: |it| Vec::from_iter(judge(it)), advise }),
    needs: Needs::AllThatItCouldMatch,
    supersedes: &[&selects_nothing::CHECK],
    ..Check::of(Rule {
        name: "label-not-on-pods",
        summary: "A Service selects on a label that its pods never get",
        levels: Levels::WarnOnly,
        page: include_str!("label_not_on_pods.md"),
    })
};

fn judge(selection: &MatchSet<'_>) -> Option<Finding> {
    if !selection.selected.is_empty() {
        return None;
    }
    let near = near_miss(selection)?;
    let lacking = lacking(selection.subject, near.target)?;
    let finding = selection
        .finding(&CHECK.rule, vec![Witnesses(vec![near.target.id().into_owned()])])
        .involving([near.involved()])
        .saying(|near| format!("{} selects no pod: those of {near} lack the label {lacking}.", selection.title()));
    Some(finding)
}

fn advise<'a>(selection: &MatchSet<'a>, _: &Finding) -> Advice<'a> {
    let Some(near) = near_miss(selection) else { return Advice::default() };
    let lacking = lacking(selection.subject, near.target).unwrap_or_default();
    let why = if lacking.iter().all(|(key, _)| owner_label::is_key(key)) {
        "Ringfence labels only new workloads, with their own name and their direct owner's."
    } else {
        "Kubernetes does not copy a workload's own labels to its pods."
    };
    Advice { other_ways: vec![why.into()], ..reaching::advise(selection, &selection.subject.main.selector, &near) }
}

/// The first pods, other than a rival's, that only lack labels which someone had reason to expect.
fn near_miss<'a>(selection: &MatchSet<'a>) -> Option<Match<'a>> {
    let mut labels = selection.subject.main.selector.labels.clone();
    // The owner may be further up than the pods' direct owner, and then the index has not filed them under its label.
    if let SelectorOwner::Object(_, label) = &selection.owner
        && labels.iter().any(|(key, _)| key != label.key)
    {
        labels = labels.without(&label.key);
    }
    let candidates = selection.context.view.targets_with(&labels).take(selection.context.limits.matches);
    let near = candidates.filter(|candidate| lacking(selection.subject, *candidate).is_some());
    selection.relate_all(near).into_iter().find(|near| near.relation.rival().is_none())
}

/// The labels that keep the selector from matching, if someone had reason to expect each of them.
pub fn lacking(subject: &SelectorObject, target: Target<'_>) -> Option<LabelSet> {
    let required = &subject.main.selector.labels;
    let mut expected = target.absent_labels();
    if let Some(label) = subject.owner_id().map(ObjectId::label)
        && target.labels().get(&label.key).is_none()
        && required.iter().any(|(key, _)| key != label.key)
    {
        expected = expected.with(&label.key, &label.value);
    }
    let lacking: LabelSet = required.iter().filter(|(key, value)| expected.get(key) == Some(value)).collect();
    let completed = target.labels().iter().chain(lacking.iter()).collect();
    (!lacking.is_empty() && target.would_be_selected_by(&subject.main.selector, &completed)).then_some(lacking)
}
