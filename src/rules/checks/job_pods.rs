//! `job-pods`: a Job reuses a server's labels. Its pods then get traffic that they can't serve, or break a budget.
//!
//! Reads: the kinds of the workloads behind the selected pods and templates, a Service's ports, and a budget's
//! `minAvailable` and `maxUnavailable`.

use std::collections::BTreeSet;

use super::{Check, Judges, OnArrival};
use crate::{
    kinds::{Kind, Purpose},
    model::Details,
    rules::{
        Finding, Levels, Proof, Rule,
        selection::{Selected, Selection, advice},
    },
    text,
};

pub static CHECK: Check = Check {
    rule: Rule {
        name: "job-pods",
        summary: "A Service or a budget selects a Job's pods beside a server's",
        levels: Levels::WarnByDefault,
    },
    judges: Judges::Selections {
        purposes: &[Purpose::Traffic, Purpose::Budget],
        judge,
        on_arrival: OnArrival::IfNewOr(|finding, arrived| finding.involves(arrived.source())),
    },
};

fn judge(selection: &Selection<'_>) -> Option<Finding> {
    let is_batch = |selected: &&Selected<'_>| selected.selectable.maker().is_some_and(Kind::is_batch);
    let (mut jobs, others): (Vec<_>, Vec<_>) = selection.selected.iter().partition(is_batch);
    jobs.retain(|job| selection.sends_clients_to(job));
    if jobs.is_empty() {
        return None;
    }
    match selection.subject.details {
        Details::Service(_) => behind_a_service(selection, &jobs, &others),
        // A budget that is there to keep a Job's pods from being evicted does that, if by way of an error.
        Details::Budget { forbids_evictions: true, .. } if others.is_empty() => None,
        Details::Budget { needs_scale: true, .. } => Some(under_a_budget(selection, &jobs, &others)),
        Details::Budget { needs_scale: false, .. } | Details::Policy | Details::Monitor(_) => None,
    }
}

fn behind_a_service<'a>(
    selection: &Selection<'a>,
    jobs: &[&Selected<'a>],
    others: &[&Selected<'a>],
) -> Option<Finding> {
    let is_a_server = |selected: &&Selected<'_>| selected.selectable.maker().is_some_and(Kind::is_long_running);
    let servers: Vec<_> = others.iter().copied().filter(is_a_server).collect();
    if servers.is_empty() {
        return None;
    }
    let proof =
        Proof::Index(vec![selection.witnesses(jobs.iter().copied()), selection.witnesses(servers.iter().copied())]);
    let servers = text::listing(BTreeSet::from_iter(servers.iter().map(|server| server.source().to_string())));
    let fix = format!("Change the Job's pod labels so that they don't match {}.", selection.selector_text());
    let finding = selection
        .finding(&CHECK.rule, proof)
        .involving(jobs.iter().map(|job| job.involved()))
        .saying(|jobs| {
            format!(
                "{} reaches the pods of {jobs} as well as those of {servers}, so some connections fail.",
                selection.title()
            )
        })
        .advising([fix, advice::share(selection)]);
    Some(finding)
}

/// The disruption controller asks each pod's controller how many pods it wants, and a Job can't say.
fn under_a_budget<'a>(selection: &Selection<'a>, jobs: &[&Selected<'a>], others: &[&Selected<'a>]) -> Finding {
    let title = selection.title();
    let relabel = format!("Change the Job's pod labels so that they don't match {}.", selection.selector_text());
    selection
        .finding(&CHECK.rule, Proof::Index(vec![selection.witnesses(jobs.iter().copied())]))
        .involving(jobs.iter().map(|job| job.involved()))
        .saying(|jobs| {
            format!("{title} covers the pods of {jobs}, and while one exists it blocks every eviction (SyncFailed).")
        })
        .advising(advice::narrowing(selection, others, jobs).or_else(|| (!others.is_empty()).then_some(relabel)))
        .advising(["A budget that is meant to cover a Job needs a whole number in minAvailable."])
}
