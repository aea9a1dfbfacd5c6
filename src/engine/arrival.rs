//! Judges the selectors that a write of a workload, pod or Service bears on, as if it were stored already.

use std::{cell::LazyCell, collections::HashSet};

use super::{Judged, Outcome, by_label::ByLabel, levels::Leniency, newcomer::Newcomer};
use crate::{
    decode::TargetPort,
    labels::{LabelSet, Selector, keys},
    model::{ObjectId, PodGroup, Selectable, Selecting},
    rules::{
        Finding,
        checks::{self, OnArrival},
    },
    selection::{Context, Exemption, Gap, Limits, Relation, Selection},
};

/// The selectors share the limit on matches, but each gets at least this share of it, to be worth judging.
const MOST_SHARES: usize = 10;
/// An owner's pods that lack a Service's port are judged until it has this many groups of pods behind that Service.
const GROUPS_JUDGED_FOR_PORTS: usize = 8;

/// A selector that the write bears on.
struct Concerned<'a> {
    subject: &'a Selecting,
    /// It matched the workload before this UPDATE, and will not after. Otherwise it matches the newcomer, or nearly.
    loses_its_match: bool,
    /// The same goes for one of its peers.
    loses_a_peer: bool,
}

/// Adds the findings that the newcomer causes or adds to.
pub fn judge(newcomer: &Newcomer, context: Context<'_>, outcome: &mut Outcome) {
    let mut gaps = Vec::new();
    let all_concerned = concerned(newcomer, context, &mut gaps);
    if all_concerned.is_empty() {
        return outcome.record_gaps(&gaps);
    }

    let matches = context.limits.matches / all_concerned.len().clamp(1, MOST_SHARES);
    let before = Context { limits: Limits { matches, ..context.limits }, ..context };
    let view_after = newcomer.included_in(context.view);
    for concerned in all_concerned.into_iter().take_while(|_| !context.view.is_spent()) {
        let Ok(mut after) = Selection::for_judging(concerned.subject, Context { view: &view_after, ..before }) else {
            continue;
        };
        if after.is_partial && !gaps.contains(&Gap::TooManyMatches(matches)) {
            gaps.push(Gap::TooManyMatches(matches));
        }
        if concerned.loses_its_match {
            let misses = |pods: &Selectable<'_>| concerned.subject.selector.misses(pods.labels()).len();
            after.lost = newcomer.selectables().into_iter().min_by_key(misses).map(|nearest| after.relate(nearest));
            let rolled_away = newcomer.rolled_away(context.view).into_iter().map(Selectable::Pods);
            after.taken = after.relate_all(rolled_away.filter(|pods| pods.is_selected_by(&concerned.subject.selector)));
        }
        after.earlier = (concerned.loses_its_match || concerned.loses_a_peer).then_some(context.view);
        outcome.ask_for_ports(&after);
        for finding in caused(&after, newcomer, before) {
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

/// The selectors that match the newcomer, were meant to, or did before. They are sorted by name.
fn concerned<'a>(newcomer: &Newcomer, context: Context<'a>, gaps: &mut Vec<Gap>) -> Vec<Concerned<'a>> {
    let (arriving, leaving) = (newcomer.selectables(), newcomer.old_selectables());
    let absent: Vec<_> = arriving.iter().map(|pods| pods.absent_labels()).collect();
    let sets = arriving.iter().chain(&leaving).map(|pods| pods.labels()).chain(&absent);
    let labels: Vec<_> = sets.flat_map(LabelSet::iter).collect();

    // Most writes concern no selector at all.
    let arriving_by_label = LazyCell::new(|| ByLabel::new(&arriving, &absent));
    let leaving_by_label = LazyCell::new(|| ByLabel::new(&leaving, &[]));

    let is_lost = |selector: &Selector| !leaving.is_empty() && loses(selector, &leaving_by_label, &arriving_by_label);
    let with_peers =
        (!leaving.is_empty()).then(|| context.view.policies_with_a_peer_within(&labels)).into_iter().flatten();
    let candidates =
        context.view.selecting_within(&labels).chain(context.view.autoscalers_over(&labels)).chain(with_peers);
    let mut seen = HashSet::new();
    let mut candidates = candidates.filter(|subject| newcomer.is_visible_to(subject.purpose())).filter_map(|subject| {
        let loses_its_match = is_lost(&subject.selector);
        let loses_a_peer =
            subject.as_policy().is_some_and(|policy| policy.peers.iter().any(|peer| is_lost(&peer.pods)));
        let gains_a_match = gains(subject, context.view.selector_of(subject), &arriving_by_label)
            && checks::ALL.iter().any(|check| matches!(check.on_arrival(subject.purpose()), OnArrival::IfNewOr(_)));
        let is_judged = (loses_its_match || loses_a_peer || gains_a_match)
            && seen.insert(subject.id())
            && Exemption::of(subject, context).is_none()
            && !matches!(newcomer, Newcomer::Pod(pod) if is_more_of_the_same(subject, pod, context));
        is_judged.then_some(Concerned { subject, loses_its_match, loses_a_peer })
    });
    let mut concerned: Vec<_> = candidates.by_ref().take(context.limits.selectors).collect();
    if candidates.next().is_some() {
        gaps.push(Gap::TooManySelectors(context.limits.selectors));
    }
    concerned.sort_by_key(|concerned| (&concerned.subject.name, concerned.subject.kind));
    concerned
}

/// Whether a selector matches one of the arriving templates, or would with labels that someone had reason to expect.
fn gains(subject: &Selecting, selector: &Selector, arriving: &ByLabel<'_>) -> bool {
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
fn is_more_of_the_same(subject: &Selecting, group: &PodGroup, context: Context<'_>) -> bool {
    let pod = Selectable::Pods(group);
    let is_declared = |target: &TargetPort| group.shape.ports.iter().flatten().any(|port| target.is(port));
    let has_every_port = subject.as_service().is_none_or(|service| service.ports.iter().all(is_declared));
    let enough = if has_every_port { 1 } else { GROUPS_JUDGED_FOR_PORTS };
    pod.is_selected_by(&subject.selector)
        && Selection::unexamined(subject, context).relate(pod).relation == Relation::Own
        && selects_siblings(subject, pod, enough, context)
}

/// Whether it already selects this many different sets of labels with the pod's owner.
fn selects_siblings(subject: &Selecting, pod: Selectable<'_>, enough: usize, context: Context<'_>) -> bool {
    let selected = context.view.selected_by(&subject.selector).take(context.limits.matches);
    let mut count = 0;
    for sibling in selected.filter(|other| other.ownership() == pod.ownership()) {
        count += sibling.count_unlike(&subject.selector, enough);
        if count >= enough {
            return true;
        }
    }
    false
}

/// The findings on a selection that were not there before the newcomer, or that it makes worse.
fn caused<'a>(after: &Selection<'a>, newcomer: &'a Newcomer, before: Context<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for check in checks::ALL {
        let was_there = || Selection::for_judging(after.subject, before).is_ok_and(|it| check.run(&it).is_some());
        let finding = match check.on_arrival(after.subject.purpose()) {
            OnArrival::IfNewOr(adds_to) => check.run(after).filter(|finding| {
                after.relate_all(newcomer.selectables()).iter().any(|arrived| adds_to(finding, arrived)) || !was_there()
            }),
            OnArrival::IfMatchIsLost if after.earlier.is_some() => check.run(after),
            OnArrival::IfMatchIsLost | OnArrival::Never => None,
        };
        findings.extend(finding);
    }
    findings
}
