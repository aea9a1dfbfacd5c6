//! `job-pods`: a Job reuses a server's labels, so its pods get traffic that they can't serve.
//!
//! Reads: the kinds of the workloads behind the selected pods and templates.

use std::collections::BTreeSet;

use super::{Check, OnArrival};
use crate::{
    kinds::Kind,
    rules::{
        Action, Finding, Proof, Rule,
        selection::{Selected, Selection, advice},
    },
    text,
};

pub static CHECK: Check = Check {
    rule: Rule { name: "job-pods", summary: "A Service selects a Job's pods beside a server's", level: Action::Warn },
    kinds: &[Kind::Service],
    judge,
    on_arrival: OnArrival::IfNewOr(is_batch),
};

fn judge(selection: &Selection<'_>) -> Option<Finding> {
    let jobs: Vec<_> = selection.selected.iter().filter(|selected| is_batch(selected)).collect();
    let servers: Vec<_> = selection.selected.iter().filter(|selected| is_server(selected)).collect();
    if jobs.is_empty() || servers.is_empty() {
        return None;
    }
    let proof =
        Proof::Index(vec![selection.witnesses(jobs.iter().copied()), selection.witnesses(servers.iter().copied())]);
    let servers = text::listing(BTreeSet::from_iter(servers.iter().map(|it| it.source().to_string())));
    let fix = format!("Change the Job's pod labels so that they don't match {}.", selection.selector_text());
    let finding = selection
        .finding(&CHECK.rule, proof)
        .involving(jobs.into_iter().map(Selected::involved))
        .saying(|jobs| format!("{} reaches the pods of {jobs} as well as those of {servers}.", selection.title()))
        .advising([&fix, advice::SHARE]);
    Some(finding)
}

fn is_batch(selected: &Selected<'_>) -> bool {
    selected.selectable.maker().is_some_and(Kind::is_batch)
}

fn is_server(selected: &Selected<'_>) -> bool {
    selected.selectable.maker().is_some_and(Kind::is_long_running)
}
