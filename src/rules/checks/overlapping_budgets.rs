//! `overlapping-budgets`: a pod is under two budgets. The API server then refuses to evict it, whatever they allow.
//!
//! Reads: the selected pods and templates, and the selectors of the namespace's other budgets.

use std::collections::BTreeSet;

use super::{CROSSES_OWNERS, Check, Judges, OnArrival};
use crate::{
    kinds::Purpose,
    model::{Selectable, Selecting},
    rules::{
        Finding, Levels, Proof, Rule, Witnesses,
        selection::{Selected, Selection, SelectorOwner, advice},
    },
    text,
};

pub static CHECK: Check = Check {
    rule: Rule {
        name: "overlapping-budgets",
        summary: "A pod is under two budgets, and so can't be evicted",
        levels: Levels::WarnByDefault,
    },
    judges: Judges::Selections {
        purposes: &[Purpose::Budget],
        judge,
        on_arrival: OnArrival::IfNewOr(|finding, arrived| finding.involves(arrived.source())),
    },
};

fn judge(selection: &Selection<'_>) -> Option<Finding> {
    let subject = selection.subject;
    let is_under = |selected: &Selected<'_>, other: &Selecting| {
        selected.selectable.is_selected_by_both(&subject.selector, &other.selector)
    };
    let labels = Vec::from_iter(selection.selected.iter().flat_map(|selected| selected.selectable.labels_of_any()));
    let others = selection.context.view.selecting_within(&labels).filter(|other| {
        other.kind == subject.kind
            && other.name != subject.name
            && selection.selected.iter().any(|it| is_under(it, other))
    });
    let mut others: Vec<_> = others.take(selection.context.limits.selectors).collect();
    others.sort_by_key(|other| &other.name);
    let (shared, alone): (Vec<_>, Vec<_>) =
        selection.selected.iter().partition(|selected| others.iter().any(|other| is_under(selected, other)));
    if shared.is_empty() {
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
    let pods = text::listing(BTreeSet::from_iter(shared.iter().map(|selected| selected.source().to_string())));
    let names = text::listing(others.iter().map(|other| format!("\"{}\"", other.name)));
    let summary = format!(
        "{} overlaps {names} on the pods of {pods}, so those can't be evicted and their nodes can't be drained.",
        selection.title()
    );
    let under_both = others.iter().flat_map(|other| {
        let both = subject.selector.and(&other.selector);
        let overlapped = shared.iter().filter(|selected| is_under(selected, other));
        overlapped.flat_map(move |selected| selected.selectable.objects(&both))
    });
    let involved = others.iter().map(|other| other.id().into()).chain(shared.iter().map(|pods| pods.involved()));
    let finding = selection
        .finding(&CHECK.rule, Proof::Index(vec![Witnesses::first_of(under_both), budgets]))
        .involving(involved)
        .doubted(of_others.is_empty().then_some("Helm creates a renamed budget before it deletes the old one"))
        .saying(|_| summary)
        .advising(fix(selection, &others, &alone, &shared));
    Some(finding)
}

fn fix<'a>(
    selection: &Selection<'a>,
    others: &[&Selecting],
    alone: &[&Selected<'a>],
    shared: &[&Selected<'a>],
) -> Vec<String> {
    if let Some(leak) = CROSSES_OWNERS.run(selection) {
        return leak.advice;
    }
    // Where each budget is named after a workload of its own, each should keep to that. Otherwise this one gives way.
    let matches = selection.by_name();
    let namesake_of = |budget: &Selecting| matches.namesake_of(budget).map(Selected::source);
    let has_another = |other: &&Selecting, own| namesake_of(other).is_some_and(|theirs| theirs != own);
    let narrowing = match namesake_of(selection.subject) {
        Some(namesake) if others.iter().all(|other| has_another(other, namesake)) => {
            let (own, rest): (Vec<_>, Vec<_>) = selection.selected.iter().partition(|it| it.source() == namesake);
            advice::narrowing(selection, &own, &rest)
        }
        // Giving way on a whole crowd would leave its other pods with no budget.
        Some(_) | None if shared.iter().any(|selected| picks_from_a_crowd(others, selected)) => None,
        Some(_) | None => advice::narrowing(selection, alone, shared),
    };
    vec![narrowing.unwrap_or_else(|| "Narrow or delete one of them, so that each pod is under one budget.".into())]
}

fn picks_from_a_crowd(budgets: &[&Selecting], selected: &Selected<'_>) -> bool {
    let Selectable::Pods(group) = selected.selectable else { return false };
    group.own_keys().any(|key| budgets.iter().any(|budget| budget.selector.uses(key)))
}
