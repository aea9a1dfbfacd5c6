//! Judges the selectors that a new workload or pod falls under, as if it were there already.

use super::{
    Judged, Outcome,
    levels::Occasion,
    newcomer::{Including, Newcomer},
};
use crate::{
    labels::LabelSet,
    model::{Selectable, Selecting},
    rules::{
        Context, Finding, Limits, Write,
        checks::{self, OnArrival},
        selection::{Exemption, Gap, Relation, Selection},
    },
};

/// The selectors share the limit on matches, but each gets at least this share of it, to be worth judging.
const MOST_SHARES: usize = 10;

/// Adds the findings that this write causes or adds to. The outcome's edits count as made.
pub fn judge(write: Write<'_>, context: Context<'_>, outcome: &mut Outcome) {
    let Some(newcomer) = Newcomer::reduce(write, &outcome.edits) else { return };
    let mut gaps = Vec::new();
    let concerned = concerned(&newcomer, context, &mut gaps);

    let matches = context.limits.matches / concerned.len().clamp(1, MOST_SHARES);
    let before = Context { limits: Limits { matches, ..context.limits }, ..context };
    let view_after = Including { view: context.view, newcomer: &newcomer };
    for subject in concerned {
        let Ok(after) = Selection::for_judging(subject, Context { view: &view_after, ..before }) else { continue };
        if after.is_partial && !gaps.contains(&Gap::TooManyMatches(matches)) {
            gaps.push(Gap::TooManyMatches(matches));
        }
        let findings = caused(&after, &newcomer, before).into_iter();
        outcome.findings.extend(findings.map(|finding| Judged::on(&after, finding, Occasion::Arrival)));
    }
    outcome.record_gaps(&gaps);
}

/// The objects that select the newcomer or were meant to, by name.
fn concerned<'a>(newcomer: &Newcomer, context: Context<'a>, gaps: &mut Vec<Gap>) -> Vec<&'a Selecting> {
    let arriving = newcomer.selectables();
    let absent: Vec<_> = arriving.iter().map(|pods| pods.absent_labels()).collect();
    let labels: Vec<_> = arriving.iter().map(|pods| pods.labels()).chain(&absent).flat_map(LabelSet::iter).collect();
    let mut candidates = context.view.selecting_within(&labels).filter(|subject| {
        arriving.iter().any(|pods| pods.is_selected_by(&subject.selector) || checks::lacking(subject, *pods).is_some())
            && Exemption::of(subject, context).is_none()
            && !is_more_of_the_same(subject, newcomer, context)
    });
    let mut concerned: Vec<_> = candidates.by_ref().take(context.limits.selectors).collect();
    if candidates.next().is_some() {
        gaps.push(Gap::TooManySelectors(context.limits.selectors));
    }
    concerned.sort_by_key(|subject| (&subject.name, subject.kind));
    concerned
}

/// Whether the newcomer is one more pod of the selector's owner, beside others that it already selects.
fn is_more_of_the_same(subject: &Selecting, newcomer: &Newcomer, context: Context<'_>) -> bool {
    let Newcomer::Pod(group) = newcomer else { return false };
    let pod = Selectable::Pods(group);
    let selected = || context.view.selected_by(&subject.selector).take(context.limits.matches);
    pod.is_selected_by(&subject.selector)
        && Selection::unexamined(subject, context).relate(pod).relation == Relation::Own
        && selected().any(|other| other.lineage() == pod.lineage())
}

/// The findings on a selection that were not there before the newcomer, or that it makes worse.
fn caused<'a>(after: &Selection<'a>, newcomer: &'a Newcomer, before: Context<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for check in checks::ALL {
        let OnArrival::IfNewOr(adds_to_it) = check.on_arrival else { continue };
        let Some(finding) = check.run(after) else { continue };
        let was_there = || Selection::for_judging(after.subject, before).is_ok_and(|it| check.run(&it).is_some());
        if after.relate_all(newcomer.selectables()).iter().any(adds_to_it) || !was_there() {
            findings.push(finding);
        }
    }
    findings
}
