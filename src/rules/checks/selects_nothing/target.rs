//! An autoscaler whose target is missing. In files it may be defined elsewhere, so there must be a near one.

use super::{CHECK, MOST_COMPARED};
use crate::{
    kinds::Kind,
    labels::LabelSet,
    model::{ObjectId, Target, Workload},
    rules::{
        Finding,
        fix::{Advice, Operation, Step},
    },
    selection::{Match, MatchSet, Moment, Relation, words},
};

/// How near a workload is to the missing target, the nearest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Nearness {
    SameName,
    Typo,
    /// The autoscaler itself is named after it.
    Namesake,
    /// It is of the same release, and its name has every word of the target's.
    LongerName,
    /// It has such a name and the same kind, but nothing says that it is of the same application.
    LongerNameAlone,
    /// It is of the same release, and the target's name has every word of its own. The target may be an optional part.
    ShorterName,
}

pub(super) fn judge(selection: &MatchSet<'_>) -> Option<Finding> {
    let (target, title) = (missing_target(selection)?, selection.title());
    let finding = selection.finding(&CHECK.rule, Vec::new());
    if selection.context.before.is_some_and(|before| before.scaled_by(selection.subject).is_some()) {
        return Some(finding.saying(|_| format!("{title} loses its target {target}, so it scales nothing.")));
    }
    let (_, near) = nearest(selection, target)?;
    let finding = finding.involving(near.iter().map(|(workload, _)| workload.id().into()));
    Some(finding.saying(|near| match target.kind_in(selection.context.view.kinds()) {
        Some(_) => format!("{title} scales nothing: there is no {target}, but there is {near}."),
        None => format!("{title} scales nothing: its apiVersion is not that of {near}."),
    }))
}

pub(super) fn advise<'a>(selection: &MatchSet<'a>) -> Option<Advice<'a>> {
    let (nearness, near) = nearest(selection, missing_target(selection)?)?;
    let field = &selection.field.path;
    let mut advice =
        Advice { without_a_fix: Some(format!("Name the workload that is meant in {field}.")), ..Advice::default() };
    if let [(workload, _)] = near[..]
        && nearness <= Nearness::LongerName
    {
        advice.candidates.push(
            Step::on(selection.subject, field.clone(), Operation::ScaleTarget(workload.kind, workload.name.clone()))
                .into(),
        );
        advice.to_reach = Vec::from_iter(selection.selected_by(&workload.selector));
    }
    Some(advice)
}

/// A custom kind that Ringfence does not know may well be there.
fn missing_target<'a>(selection: &MatchSet<'a>) -> Option<ObjectId<&'a str>> {
    let (view, target) = (selection.context.view, selection.subject.target()?);
    let is_in_view = match target.kind_in(selection.context.view.kinds()) {
        Some(kind) => kind.is_workload() && !kind.is_replicator() && view.is_known(kind),
        None => !target.is_custom(),
    };
    let is_yet_to_be_copied =
        target.name.strip_suffix("-primary").is_some_and(|original| view.workload(Kind::Canary, original).is_some());
    (is_in_view && view.scaled_by(selection.subject).is_none() && !is_yet_to_be_copied).then_some(target)
}

/// The workloads that come nearest, among those that no such autoscaler has yet.
fn nearest<'a>(selection: &MatchSet<'a>, target: ObjectId<&str>) -> Option<(Nearness, Vec<(&'a Workload, Nearness)>)> {
    let MatchSet { subject, context, .. } = *selection;
    let is_taken = |workload: &Workload| {
        let mut others = context.view.autoscalers_of(workload).filter(|other| other.id() != subject.id());
        others.any(|other| other.scales_horizontally() == subject.scales_horizontally())
    };
    // Helm creates an autoscaler before a StatefulSet, and the index may not have its Deployment yet either.
    if context.moment != Moment::Settled && selection.is_mid_install() {
        return None;
    }
    let longest_word = words::split(target.name).into_iter().max_by_key(|word| word.len())?;
    let may_be_near = |name: &str| {
        name.contains(longest_word)
            || target.name.contains(name)
            || subject.name.contains(name)
            || words::is_a_typo_of(name, target.name)
    };
    let all = context.view.targets_with(&LabelSet::default()).take(MOST_COMPARED);
    let candidates = all.filter(|it| matches!(it, Target::Template(workload, _) if may_be_near(&workload.name)));
    let mut near = Vec::from_iter(candidates.map(|it| selection.relate(it)).filter_map(|candidate| {
        let Target::Template(workload, _) = candidate.target else { return None };
        let can_be_scaled =
            workload.kind.is_long_running() && (workload.kind.name() != "DaemonSet" || !subject.scales_horizontally());
        let nearness =
            nearness(selection, &candidate, target).filter(|_| can_be_scaled && workload.kind != Kind::Canary)?;
        (context.moment.has_settled(workload.created_at) && !is_taken(workload)).then_some((workload, nearness))
    }));
    let best = near.iter().map(|(_, nearness)| *nearness).min()?;
    near.retain(|(_, nearness)| *nearness == best);
    near.dedup_by_key(|(workload, _)| workload.id());
    Some((best, near))
}

fn nearness(selection: &MatchSet<'_>, candidate: &Match<'_>, target: ObjectId<&str>) -> Option<Nearness> {
    let name = candidate.id().name;
    if target.kind_in(selection.context.view.kinds()).is_none() {
        (name == target.name && candidate.id().kind == target.kind).then_some(Nearness::SameName)
    } else if name == target.name {
        Some(Nearness::SameName)
    } else if !selection.may_be_for(candidate) {
        None
    } else if words::is_a_typo_of(name, target.name) {
        Some(Nearness::Typo)
    } else if selection.is_named_after(candidate) {
        Some(Nearness::Namesake)
    } else if words::holds_all(name, target.name) {
        let alone = (candidate.id().kind == target.kind).then_some(Nearness::LongerNameAlone);
        (candidate.relation == Relation::Own).then_some(Nearness::LongerName).or(alone)
    } else {
        (candidate.relation == Relation::Own && words::holds_all(target.name, name)).then_some(Nearness::ShorterName)
    }
}
