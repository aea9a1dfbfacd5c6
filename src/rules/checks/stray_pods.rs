//! `stray-pods`: the selector matches the owner's pods, and also those of something unrelated.

use super::{Check, OnSelectors};
use crate::{
    kinds::Effect,
    rules::{
        Finding, Levels, Rule,
        fix::{Advice, Apart, narrowing, sentence},
    },
    selection::{Match, MatchSet, Relation},
};

pub static CHECK: Check = Check {
    on_selectors: Some(OnSelectors { effects: &[Effect::Traffic], judge: |it| Vec::from_iter(judge(it)), advise }),
    ..Check::of(Rule {
        name: "stray-pods",
        summary: "A Service selects unrelated pods beside its owner's",
        levels: Levels::WarnByDefault,
        page: include_str!("stray_pods.md"),
    })
};

fn judge(selection: &MatchSet<'_>) -> Option<Finding> {
    let own: Vec<_> = selection.with_relation(Relation::Own).collect();
    let strays: Vec<_> = selection.with_relation(Relation::Stray).collect();
    // Strays alone prove nothing: the owner of a Strimzi, Knative or Flagger Service is not in its own pods' chain.
    if own.is_empty() || strays.is_empty() {
        return None;
    }
    // The finding holds for as long as one of its own and one of the strays is there.
    let witnesses = vec![selection.witnesses(own), selection.witnesses(strays.iter().copied())];
    let (title, selector) = (selection.title(), selection.selector_text());
    let finding = selection
        .finding(&CHECK.rule, witnesses)
        .involving(strays.into_iter().map(Match::involved))
        .saying(|names| format!("{title} also reaches the pods of {names} with the selector {selector}."));
    Some(finding)
}

fn advise<'a>(selection: &MatchSet<'a>, _: &Finding) -> Advice<'a> {
    let is_wanted = |selected: &Match<'_>| matches!(selected.relation, Relation::Own | Relation::Undecided);
    let advice = narrowing::keeping(selection, Apart::Application, is_wanted);
    Advice { other_ways: vec![sentence::share(selection.subject.kind)], ..advice }
}
