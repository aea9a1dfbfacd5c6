//! `overlapping-budgets`: a pod is under two budgets. The API server then refuses to evict it, whatever they allow.

use std::collections::BTreeSet;

use super::{CROSSES_OWNERS, Check, OnSelectors};
use crate::{
    kinds::Effect,
    model::SelectorObject,
    rules::{
        Finding, Levels, Rule, Witnesses,
        fix::{Advice, Apart, Fix, narrowing, scoping},
    },
    selection::{Match, MatchSet, SAMPLE, SelectorOwner},
    text,
};

pub static CHECK: Check = Check {
    on_selectors: Some(OnSelectors { effects: &[Effect::Budget], judge: |it| Vec::from_iter(judge(it)), advise }),
    ..Check::of(Rule {
        name: "overlapping-budgets",
        summary: "A pod is under two budgets, and so can't be evicted",
        levels: Levels::WarnByDefault,
        page: include_str!("overlapping_budgets.md"),
    })
};

/// A fix changes this many other budgets at most.
const MOST_CHANGED: usize = 4;

fn is_under(selection: &MatchSet<'_>, selected: &Match<'_>, other: &SelectorObject) -> bool {
    selected.target.is_selected_by_both(&selection.subject.main.selector, &other.main.selector)
}

/// The other budgets over one of its matches by name, and how many more there are.
fn other_budgets<'a>(selection: &MatchSet<'a>) -> (Vec<&'a SelectorObject>, usize) {
    let subject = selection.subject;
    if let Some(shared) = selection.shared {
        let is_another = |other: &&SelectorObject| other.name != subject.name;
        let mut others = Vec::from_iter(shared.budgets.iter().copied().filter(is_another).take(SAMPLE));
        // A twin is over every match, so with one of those here no overlap is missed.
        others.extend(shared.twins.iter().copied().find(is_another).filter(|twin| !others.contains(twin)));
        let is_stored = shared.budgets.binary_search_by_key(&&subject.name, |budget| &budget.name).is_ok();
        let more = shared.budgets.len().saturating_sub(others.len() + usize::from(is_stored));
        return (others, more);
    }
    let labels = Vec::from_iter(selection.selected.iter().flat_map(|selected| selected.target.labels_of_any()));
    let others = selection.context.view.selecting_within(&labels).filter(|other| {
        other.kind == subject.kind
            && other.name != subject.name
            && !other.has_placeholders()
            && selection.selected.iter().any(|selected| is_under(selection, selected, other))
    });
    let mut others: Vec<_> = others.take(selection.context.limits.selectors).collect();
    others.sort_by_key(|other| &other.name);
    (others, 0)
}

fn judge(selection: &MatchSet<'_>) -> Option<Finding> {
    let (subject, (others, more_budgets)) = (selection.subject, other_budgets(selection));
    let is_shared = |selected: &&Match<'_>| others.iter().any(|other| is_under(selection, selected, other));
    let shared = Vec::from_iter(selection.selected.iter().filter(is_shared));
    if shared.is_empty() || selection.is_mid_rename() {
        return None;
    }

    let owner = selection.owner.involved();
    let of_others: Vec<_> = others
        .iter()
        .copied()
        .filter(|other| owner.is_none() || SelectorOwner::of(other).involved() != owner)
        .collect();
    let budgets =
        Witnesses::first_of(if of_others.is_empty() { &others } else { &of_others }.iter().map(|other| other.id()));
    let more_pods = selection.more_like(shared.iter().copied(), Match::source);
    let pods = text::listing_and_more(BTreeSet::from_iter(shared.iter().map(|it| it.source().to_string())), more_pods);
    let names = text::listing_and_more(others.iter().map(|other| format!("\"{}\"", other.name)), more_budgets);
    let summary = format!(
        "{} overlaps {names} on the pods of {pods}, so those can't be evicted and their nodes can't be drained.",
        selection.title()
    );
    let under_both = others.iter().flat_map(|other| {
        let both = subject.main.selector.and(&other.main.selector);
        let overlapped = shared.iter().filter(|selected| is_under(selection, selected, other));
        overlapped.flat_map(move |selected| selected.target.objects(&both))
    });
    let involved = others.iter().map(|other| other.id().into()).chain(shared.iter().map(|pods| pods.involved()));
    let finding = selection
        .finding(&CHECK.rule, vec![Witnesses::first_of(under_both), budgets])
        .involving(involved)
        .and_more(more_budgets + more_pods)
        .doubted(of_others.is_empty().then_some("Helm creates a renamed budget before it deletes the old one"))
        .saying(|_| summary);
    Some(finding)
}

fn advise<'a>(selection: &MatchSet<'a>, _: &Finding) -> Advice<'a> {
    let (others, _) = other_budgets(selection);
    let advice = match keeping_to_its_own(selection, &others) {
        Some(advice) if others.len() > MOST_CHANGED => advice,
        Some(advice) => with_the_others_mended(selection, advice, &others),
        // Giving way on all these pods would leave those that the others miss with no budget.
        None if selection.selected.iter().any(|selected| is_parted(selected, &others)) => Advice::default(),
        None => {
            narrowing::keeping(selection, Apart::Part, |it| !others.iter().any(|other| is_under(selection, it, other)))
        }
    };
    let without_a_fix =
        Some("Narrow them until each pod is under one. Delete one only if another covers all its pods.".into());
    Advice { without_a_fix, other_ways: Vec::new(), ..advice }
}

/// For a budget that reaches a rival's pods, or is named after a workload that none of the others is.
fn keeping_to_its_own<'a>(selection: &MatchSet<'a>, others: &[&SelectorObject]) -> Option<Advice<'a>> {
    if !CROSSES_OWNERS.run(selection).is_empty() {
        return Some(scoping::advise(selection));
    }
    let find_namesake = selection.namesake_finder();
    let namesake_of = |budget: &SelectorObject| find_namesake(budget).map(Match::source);
    let own = namesake_of(selection.subject)?;
    let theirs: Vec<_> =
        others.iter().map(|other| namesake_of(other).filter(|it| *it != own)).collect::<Option<_>>()?;
    Some(narrowing::keeping(selection, Apart::Part, |selected| !theirs.contains(&selected.source())))
}

/// Where the others reach too far as well, the overlap ends only once each has been narrowed in the same way.
fn with_the_others_mended<'a>(
    selection: &MatchSet<'a>,
    mut advice: Advice<'a>,
    others: &[&'a SelectorObject],
) -> Advice<'a> {
    let in_one_step = |fix: &&Fix| fix.steps.len() == 1;
    let Some(mut together) = advice.candidates.iter().find(in_one_step).cloned() else { return advice };
    for other in others {
        let Ok(theirs) = MatchSet::for_judging(other, selection.context) else { continue };
        let rest = Vec::from_iter(others.iter().copied().chain([selection.subject]).filter(|it| it.name != other.name));
        let candidates = keeping_to_its_own(&theirs, &rest).map(|advice| advice.candidates).unwrap_or_default();
        together.steps.extend(candidates.iter().find(in_one_step).into_iter().flat_map(|fix| fix.steps.clone()));
    }
    advice.candidates.push(together);
    advice
}

fn is_parted(selected: &Match<'_>, budgets: &[&SelectorObject]) -> bool {
    budgets.iter().any(|budget| selected.target.may_be_parted_by(&budget.main.selector))
}
