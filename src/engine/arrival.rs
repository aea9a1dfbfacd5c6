//! Judges the selectors that a write of a workload, pod or Service bears on, as if it were stored already.

use std::{cell::LazyCell, collections::HashSet};

use super::{Judged, Outcome, by_label::ByLabel, levels::Leniency};
use crate::{
    decode::TargetPort,
    index::{Found, Reduced},
    kinds::Kind,
    labels::{LabelSet, Selector, keys},
    model::{ObjectId, PodGroup, SelectorObject, Target},
    rules::{Finding, checks, only_new},
    selection::{Context, Exemption, Gap, Limits, MatchSet, Relation},
};

/// The selectors share the limit on matches, but each gets at least this share of it, to be worth judging.
const MOST_SHARES: usize = 10;
/// An owner's pods that lack a Service's port are judged until it has this many groups of pods behind that Service.
const GROUPS_JUDGED_FOR_PORTS: usize = 8;

/// Adds the new findings on those selectors. `context` has the namespace before and after the write.
pub fn judge(new: &Reduced, old: Option<&Reduced>, context: Context<'_>, outcome: &mut Outcome) {
    let Some(before) = context.before_the_change() else { return };
    let (mut gaps, most) = (Vec::new(), context.limits.selectors);
    let mut concerned = concerned(new, old, before, most.saturating_add(1));
    if concerned.len() > most {
        concerned.truncate(most);
        gaps.push(Gap::TooManySelectors(most));
    }
    concerned.sort_by_key(|subject| (&subject.name, subject.kind));
    let limits = Limits { matches: context.limits.matches / concerned.len().clamp(1, MOST_SHARES), ..context.limits };
    for subject in concerned {
        let Ok(after) = MatchSet::for_judging(subject, Context { limits, ..context }) else { continue };
        if after.is_partial && !gaps.contains(&Gap::TooManyMatches(limits.matches)) {
            gaps.push(Gap::TooManyMatches(limits.matches));
        }
        outcome.ask_for_ports(&after);
        for finding in new_findings(&after) {
            // Two budgets that overlap are one fault, which the writer needs to hear of once.
            let is_told =
                |told: &Judged| told.finding.rule == finding.rule && told.finding.involves(finding.subject.borrowed());
            if !outcome.findings.iter().any(is_told) {
                outcome.add_on(&after, finding, Some(Leniency::Arrival));
            }
        }
    }
    outcome.record_gaps(&gaps);
}

fn new_findings(after: &MatchSet<'_>) -> Vec<Finding> {
    let findings = checks::run_all(after);
    // Past the limit on matches, a finding that has grown can't be told from one that has not.
    let is_comparable = |finding: &Finding| !after.is_partial || finding.involved.is_empty();
    let before = after.context.before_the_change().filter(|_| findings.iter().any(is_comparable));
    let before = before.and_then(|context| MatchSet::for_judging(after.subject, context).ok());
    let earlier = before.as_ref().map(checks::run_all).unwrap_or_default();
    only_new(findings, &earlier, |later, earlier| is_comparable(later) && later.repeats(earlier))
}

/// The objects whose selectors match the incoming object, were meant to, or did before.
fn concerned<'a>(new: &Reduced, old: Option<&Reduced>, context: Context<'a>, most: usize) -> Vec<&'a SelectorObject> {
    let (arriving, leaving) = (new.targets(), old.map(Reduced::targets).unwrap_or_default());
    let absent: Vec<_> = arriving.iter().map(|pods| pods.absent_labels()).collect();
    let sets = arriving.iter().chain(&leaving).map(|pods| pods.labels()).chain(&absent);
    let labels: Vec<_> = sets.flat_map(LabelSet::iter).collect();
    // Most writes concern no selector at all.
    let arriving_by_label = LazyCell::new(|| ByLabel::new(&arriving, &absent));
    let leaving_by_label = LazyCell::new(|| ByLabel::new(&leaving, &[]));
    let is_lost = |selector: &Selector| !leaving.is_empty() && loses(selector, &leaving_by_label, &arriving_by_label);

    let with_peers =
        (!leaving.is_empty()).then(|| context.view.with_another_selector_within(&labels)).into_iter().flatten();
    // A JobSet may bring far more labels than its namespace has selectors.
    let candidates: Found<'a, &SelectorObject> = if context.view.all_selecting().nth(labels.len() / 100).is_none() {
        Box::new(context.view.all_selecting())
    } else {
        Box::new(context.view.selecting_within(&labels).chain(context.view.autoscalers_over(&labels)).chain(with_peers))
    };
    let (mut seen, is_a_service) = (HashSet::new(), matches!(new, Reduced::SelectorObject(_)));
    let is_concerned = |subject: &&'a SelectorObject| {
        let loses_a_peer = || subject.others.iter().any(|field| is_lost(&field.selector));
        is_a_service == (subject.main.selects == Kind::Service)
            && (is_lost(&subject.main.selector)
                || loses_a_peer()
                || gains(subject, context.view.selector_of(subject), &arriving_by_label))
            && seen.insert(subject.id())
            && Exemption::of(subject, context).is_none()
            && !matches!(new, Reduced::Pod(pod) if is_more_of_the_same(subject, pod, context))
    };
    candidates.filter(is_concerned).take(most).collect()
}

/// Whether a selector matches one of the arriving templates, or would with labels that someone had reason to expect.
fn gains(subject: &SelectorObject, selector: &Selector, arriving: &ByLabel<'_>) -> bool {
    // Pods that have no label for the kind of the selector's owner may still be that owner's.
    let excused = subject.owner_id().map(ObjectId::label).filter(|label| !arriving.all_have_key(&label.key));
    let needed = selector.labels.iter().filter(|(key, _)| excused.as_ref().is_none_or(|it| it.key != *key));
    arriving.any(needed, |pods| {
        pods.is_selected_by(selector) || (subject.as_service().is_some() && checks::lacking(subject, pods).is_some())
    })
}

/// Whether a selector matched the old templates and not the new ones, with or without its terms on labels that pods
/// may get as they run.
fn loses(selector: &Selector, leaving: &ByLabel<'_>, arriving: &ByLabel<'_>) -> bool {
    let is_lost = |selector: &Selector| {
        let any_matches = |all: &ByLabel<'_>| all.any(selector.labels.iter(), |it| it.is_selected_by(selector));
        any_matches(leaving) && !any_matches(arriving)
    };
    is_lost(selector) || is_lost(&selector.only_keys(|key| !keys::is_set_at_run_time(key)))
}

/// Whether this is one more pod of the selector's owner, beside others that it already selects. Operators make
/// thousands of those, and each would find only what the first did.
fn is_more_of_the_same(subject: &SelectorObject, group: &PodGroup, context: Context<'_>) -> bool {
    let pod = Target::Pods(group);
    let is_declared = |target: &TargetPort| group.shape.ports.iter().flatten().any(|port| target.is(port));
    let has_every_port = subject.as_service().is_none_or(|service| service.ports.iter().all(is_declared));
    let enough = if has_every_port { 1 } else { GROUPS_JUDGED_FOR_PORTS };
    pod.is_selected_by(&subject.main.selector)
        && MatchSet::unexamined(subject, context).relate(pod).relation == Relation::Own
        && selects_siblings(subject, pod, enough, context)
}

/// Whether it already selects this many different sets of labels with the pod's owner.
fn selects_siblings(subject: &SelectorObject, pod: Target<'_>, enough: usize, context: Context<'_>) -> bool {
    let selected = context.view.selected_by(&subject.main.selector).take(context.limits.matches);
    let mut count = 0;
    for sibling in selected.filter(|other| other.ownership() == pod.ownership()) {
        count += sibling.count_unlike(&subject.main.selector, enough);
        if count >= enough {
            return true;
        }
    }
    false
}
