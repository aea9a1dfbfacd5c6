//! `selects-everything`: a selector's labels are written where the API server drops them, so it is stored empty.
//!
//! Only a file can show this. By the time of a review, the labels are gone.
//!
//! Reads: the selector, as it is written.

use super::{Check, Needs, OnSelectors, blocks_drain, job_pods, not_scraped, overlapping_budgets, scraped_twice};
use crate::{
    decode::Peer,
    kinds::Purpose,
    rules::{Finding, Levels, Rule, fix::Advice},
    selection::Selection,
    text,
};

pub static CHECK: Check = Check {
    rule: Rule {
        name: "selects-everything",
        summary: "A selector's labels are not under matchLabels, so it is stored empty and matches everything",
        levels: Levels::WarnOnly,
        page: include_str!("selects_everything.md"),
    },
    on_selectors: Some(OnSelectors {
        purposes: &[Purpose::Budget, Purpose::Policy, Purpose::ScrapePods, Purpose::ScrapeServices],
        judge,
        advise,
    }),
    on_workloads: None,
    needs: Needs::Kinds(&[]),
    supersedes: &[
        &job_pods::CHECK,
        &overlapping_budgets::CHECK,
        &blocks_drain::CHECK,
        &not_scraped::CHECK,
        &scraped_twice::CHECK,
    ],
};

fn judge(selection: &Selection<'_>) -> Option<Finding> {
    let (title, noun) = (selection.title(), selection.noun());
    let cause = "since the API server drops labels that are not under matchLabels";
    if selection.subject.has_lost_its_terms {
        return Some(
            selection.finding(&CHECK.rule, Vec::new()).saying(|_| format!("{title} selects every {noun}, {cause}.")),
        );
    }
    let field = field_without_terms(selection)?;
    let summary = format!("{title} has a selector at {} that matches everything, {cause}.", text::bracketed(&field));
    Some(selection.finding_at(&CHECK.rule, field).saying(|_| summary))
}

/// The first such selector of a peer, unless the subject's own is one.
fn field_without_terms(selection: &Selection<'_>) -> Option<String> {
    let field = |peer: &Peer| {
        peer.has_lost_its_terms.then(|| peer.field()).or(peer.has_lost_its_namespaces.then(|| peer.namespaces_field()))
    };
    selection.peers().iter().find_map(field).filter(|_| !selection.subject.has_lost_its_terms)
}

fn advise<'a>(selection: &Selection<'a>) -> Advice<'a> {
    let of_a_peer = field_without_terms(selection).map(|field| text::bracketed(&field) + ".matchLabels");
    let caution = match (&of_a_peer, selection.subject.purpose()) {
        (Some(_), _) => " If it is applied already, first allow what else that rule lets through today, such as DNS.",
        (None, Purpose::Policy | Purpose::Budget) => {
            " If it is applied already, see first that no other pod relies on it."
        }
        (None, _) => "",
    };
    let advice = format!("Move them to {}.{caution}", of_a_peer.unwrap_or_else(|| selection.subject.labels_field()));
    Advice { without_a_fix: Some(advice), ..Advice::default() }
}
