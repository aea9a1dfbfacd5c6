//! `crosses-workloads`: two Services have one selector, and so each also reaches the workload that the other is for.
//!
//! Two kustomize prefixes over one base do this: they rename the objects, and leave the labels.

use std::collections::HashSet;

use super::{Check, OnSelectors, Reads};
use crate::{
    kinds::Effect,
    model::SelectorObject,
    rules::{
        Finding, Levels, Rule, Witnesses,
        fix::{Advice, Apart, narrowing, sentence},
    },
    selection::{Match, MatchSet},
};

pub static CHECK: Check = Check {
    on_selectors: Some(OnSelectors { effects: &[Effect::Traffic], judge: |it| Vec::from_iter(judge(it)), advise }),
    reads: &[Reads::PortsOfMatches],
    ..Check::of(Rule {
        name: "crosses-workloads",
        summary: "Two Services have one selector, and each reaches the other's workload",
        levels: Levels::WarnByDefault,
        page: include_str!("crosses_workloads.md"),
    })
};

/// The subject's namesake, and each Service of the same selector with the other workload that it is named after.
fn crossings<'s, 'a>(selection: &'s MatchSet<'a>) -> Option<(&'s Match<'a>, Vec<(&'a SelectorObject, &'s Match<'a>)>)> {
    let subject = selection.subject;
    let first = selection.selected.first()?.source();
    if selection.selected.iter().all(|selected| selected.source() == first) || selection.is_mid_rename() {
        return None;
    }
    let find_namesake = selection.namesake_finder();
    let own = find_namesake(subject)?;
    let crossings = selection.twins().into_iter().filter_map(|twin| {
        let theirs = find_namesake(twin)?;
        (theirs.source() != own.source() && selection.sends_clients_to(theirs)).then_some((twin, theirs))
    });
    Some((own, crossings.collect()))
}

fn judge(selection: &MatchSet<'_>) -> Option<Finding> {
    let (own, crossings) = crossings(selection)?;
    let (twin, theirs) = crossings.into_iter().min_by_key(|(twin, _)| &twin.name)?;
    let witnesses =
        vec![selection.witnesses([own]), selection.witnesses([theirs]), Witnesses(vec![twin.id().into_owned()])];
    let summary = format!(
        "{} sends part of its traffic to {}. Service \"{}\" is for those pods, and has the same selector {}.",
        selection.title(),
        theirs.source(),
        twin.name,
        selection.selector_text()
    );
    let finding =
        selection.finding(&CHECK.rule, witnesses).involving([theirs.involved(), twin.id().into()]).saying(|_| summary);
    Some(finding)
}

fn advise<'a>(selection: &MatchSet<'a>, _: &Finding) -> Advice<'a> {
    let crossings = crossings(selection).map(|(_, crossings)| crossings).unwrap_or_default();
    let others: HashSet<_> = crossings.iter().map(|(_, theirs)| theirs.source()).collect();
    let advice = narrowing::keeping(selection, Apart::Application, |selected| !others.contains(&selected.source()));
    Advice { other_ways: vec![sentence::share(selection.subject.kind)], ..advice }
}
