//! `selects-everything`: a selector's labels are written where the API server drops them, so it is stored empty.
//!
//! Only a file can show this. By the time of a review, the labels are gone.
//!
//! Reads: the selector, as it is written.

use super::{Check, Judges, Needs, OnArrival, job_pods, overlapping_budgets};
use crate::{
    kinds::Purpose,
    rules::{Finding, Levels, Rule, fix::Advice},
    selection::Selection,
};

pub static CHECK: Check = Check {
    rule: Rule {
        name: "selects-everything",
        summary: "A selector's labels are not under matchLabels, so it is stored empty and matches everything",
        levels: Levels::WarnOnly,
        page: include_str!("selects_everything.md"),
    },
    judges: Judges::Selections {
        purposes: &[Purpose::Budget, Purpose::Policy, Purpose::ScrapePods, Purpose::ScrapeServices],
        judge,
        advise,
        on_arrival: OnArrival::Never,
    },
    needs: Needs::Kinds(&[]),
    supersedes: &[&job_pods::CHECK, &overlapping_budgets::CHECK],
};

fn judge(selection: &Selection<'_>) -> Option<Finding> {
    selection.subject.has_lost_its_terms.then(|| {
        let (title, noun) = (selection.title(), selection.noun());
        let summary =
            format!("{title} selects every {noun}, since the API server drops labels that are not under matchLabels.");
        selection.finding(&CHECK.rule, Vec::new()).saying(|_| summary)
    })
}

fn advise<'a>(selection: &Selection<'a>) -> Advice<'a> {
    let mut advice = format!("Move them to {}.", selection.subject.labels_field());
    if selection.subject.purpose() == Purpose::Policy {
        advice += " If it is applied already, see first that no other pod relies on it.";
    }
    Advice { without_a_fix: Some(advice), ..Advice::default() }
}
