//! `job-pods`: a Job reuses a server's labels. Its pods then get traffic that they can't serve, or break a budget.

use std::collections::BTreeSet;

use super::{Check, OnSelectors, Reads, blocks_drain};
use crate::{
    decode::KindFields,
    kinds::{Effect, Kind},
    model::Target,
    rules::{
        Finding, Levels, Rule, Witnesses,
        fix::{Advice, Apart, WayOut, narrowing, sentence},
    },
    selection::{Match, MatchSet},
    text,
};

pub static CHECK: Check = Check {
    on_selectors: Some(OnSelectors {
        effects: &[Effect::Traffic, Effect::Budget],
        judge: |it| Vec::from_iter(judge(it)),
        advise,
    }),
    reads: &[Reads::PortsOfMatches],
    supersedes: &[&blocks_drain::CHECK],
    ..Check::of(Rule {
        name: "job-pods",
        summary: "A Service or a budget selects a Job's pods beside a server's",
        levels: Levels::WarnByDefault,
        page: include_str!("job_pods.md"),
    })
};

/// The matches that are Jobs' and do harm, and those that are not Jobs'.
fn jobs_and_others<'a>(selection: &MatchSet<'a>) -> (Vec<Match<'a>>, Vec<Match<'a>>) {
    let is_batch = |selected: &Match<'_>| selected.maker().is_some_and(Kind::is_batch);
    let (mut jobs, others): (Vec<_>, Vec<_>) = selection.selected.iter().cloned().partition(is_batch);
    jobs.retain(|job| selection.sends_clients_to(job) && !runs_only_after_deletion(selection, job));
    // The disruption controller does not look at a pod's phase.
    if selection.field.effect == Effect::Budget && !others.is_empty() {
        let MatchSet { subject, context, .. } = selection;
        let finished = context.view.finished_pods_with(&subject.main.selector.labels).map(Target::Pods);
        let finished = finished.filter(|pods| pods.is_selected_by(&subject.main.selector)).take(context.limits.matches);
        jobs.extend(selection.relate_all(finished));
    }
    (jobs, others)
}

fn runs_only_after_deletion(selection: &MatchSet<'_>, job: &Match<'_>) -> bool {
    selection.context.view.workload_by_id(job.source()).is_some_and(|workload| workload.is_a_delete_hook)
}

fn judge(selection: &MatchSet<'_>) -> Option<Finding> {
    let (jobs, others) = jobs_and_others(selection);
    if jobs.is_empty() {
        return None;
    }
    match selection.subject.fields {
        KindFields::Service(_) => behind_a_service(selection, &jobs, &others),
        // A budget that is there to keep a Job's pods from being evicted does that, if by way of an error.
        KindFields::Budget(allowance) if allowance.forbids_evictions() && others.is_empty() => None,
        KindFields::Budget(allowance) if allowance.needs_scale() => Some(under_a_budget(selection, &jobs)),
        _ => None,
    }
}

fn behind_a_service<'a>(selection: &MatchSet<'a>, jobs: &[Match<'a>], others: &[Match<'a>]) -> Option<Finding> {
    let is_a_server = |selected: &&Match<'_>| selected.maker().is_some_and(Kind::is_long_running);
    let servers: Vec<_> = others.iter().filter(is_a_server).collect();
    if servers.is_empty() {
        return None;
    }
    let witnesses = vec![selection.witnesses(jobs), selection.witnesses(servers.iter().copied())];
    let more = selection.more_like(servers.iter().copied(), Match::source);
    let servers = text::listing_and_more(BTreeSet::from_iter(servers.iter().map(|it| it.source().to_string())), more);
    let finding = involving(selection, witnesses, jobs).saying(|jobs| {
        format!(
            "{} reaches the pods of {jobs} as well as those of {servers}, so some connections fail.",
            selection.title()
        )
    });
    Some(finding)
}

/// The disruption controller asks each pod's controller how many pods it wants, and a Job can't say.
fn under_a_budget<'a>(selection: &MatchSet<'a>, jobs: &[Match<'a>]) -> Finding {
    let title = selection.title();
    involving(selection, vec![selection.witnesses(jobs)], jobs).saying(|jobs| {
        format!("{title} covers the pods of {jobs}, and while one exists, even finished, it blocks every eviction (SyncFailed).")
    })
}

fn involving<'a>(selection: &MatchSet<'a>, witnesses: Vec<Witnesses>, jobs: &[Match<'a>]) -> Finding {
    let finding = selection.finding(&CHECK.rule, witnesses).involving(jobs.iter().map(Match::involved));
    finding.and_more(selection.more_like(jobs, Match::source))
}

fn advise<'a>(selection: &MatchSet<'a>, _: &Finding) -> Advice<'a> {
    let (jobs, others) = jobs_and_others(selection);
    let is_anothers = |selected: &Match<'_>| selected.relation.rival().is_some();
    let wanted = Vec::from_iter(others.iter().filter(|selected| selected.is_a_server() && !is_anothers(selected)));
    let mut advice = narrowing::keeping_only(selection, Apart::Part, &wanted, &Vec::from_iter(&jobs));
    advice.to_drop = selection.selected.iter().filter(|it| !it.is_a_server() || is_anothers(it)).cloned().collect();
    if !others.is_empty() {
        let selector = selection.selector_text();
        advice.other_ways.push(WayOut {
            text: format!("The Job's next run can instead get pod labels that don't match {selector}. Keep those that its policies select."),
            changes_labels: selection.selector.terms().map(|term| term.key).collect(),
            release: None,
        });
    }
    advice.other_ways.push(match selection.field.effect {
        Effect::Budget => "A budget that is meant to cover a Job needs a whole number in minAvailable.".into(),
        _ => sentence::share(selection.subject.kind),
    });
    advice
}
