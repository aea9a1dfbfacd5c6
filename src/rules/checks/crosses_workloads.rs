//! `crosses-workloads`: two Services have one selector, and so each also reaches the workload that the other is for.
//!
//! Two kustomize prefixes over one base do this: they rename the objects, and leave the labels.
//!
//! Reads: the names of the Services that have the same selector and of the selected workloads, and their ports.

use super::{CROSSES_OWNERS, Check, Judges, OnArrival};
use crate::{
    kinds::Purpose,
    rules::{
        Finding, Levels, Proof, Rule, Witnesses,
        selection::{Selected, Selection, advice},
    },
};

pub static CHECK: Check = Check {
    rule: Rule {
        name: "crosses-workloads",
        summary: "Two Services have one selector, and each reaches the other's workload",
        levels: Levels::WarnByDefault,
    },
    judges: Judges::Selections {
        purposes: &[Purpose::Traffic],
        judge,
        on_arrival: OnArrival::IfNewOr(|finding, arrived| finding.involves(arrived.source())),
    },
};

fn judge(selection: &Selection<'_>) -> Option<Finding> {
    let subject = selection.subject;
    let first = selection.selected.first()?.source();
    if selection.selected.iter().all(|selected| selected.source() == first) {
        return None;
    }
    let matches = selection.by_name();
    let own = matches.namesake_of(subject)?;
    let candidates = selection.context.view.selecting_within(&Vec::from_iter(subject.selector.labels.iter()));
    let twins = candidates.filter(|other| other.kind == subject.kind && other.selector == subject.selector);
    let crossings = twins.take(selection.context.limits.selectors).filter_map(|twin| {
        let theirs = matches.namesake_of(twin)?;
        (theirs.source() != own.source() && selection.sends_clients_to(theirs)).then_some((twin, theirs))
    });
    let (twin, theirs) = crossings.min_by_key(|(twin, _)| &twin.name)?;
    if CROSSES_OWNERS.run(selection).is_some() {
        return None;
    }

    let of_source =
        |one: &Selected<'_>| Vec::from_iter(selection.selected.iter().filter(|it| it.source() == one.source()));
    let fix = advice::narrowing(selection, &of_source(own), &of_source(theirs)).unwrap_or_else(|| {
        format!("Give the pods of {} a label that the others lack, and add it to spec.selector.", own.source())
    });
    let witnesses =
        vec![selection.witnesses([own]), selection.witnesses([theirs]), Witnesses(vec![twin.id().into_owned()])];
    let summary = format!(
        "{} sends part of its traffic to {}. Service \"{}\" is for those pods, and has the same selector {}.",
        selection.title(),
        theirs.source(),
        twin.name,
        selection.selector_text()
    );
    let finding = selection
        .finding(&CHECK.rule, Proof::Index(witnesses))
        .involving([theirs.involved(), twin.id().into()])
        .saying(|_| summary)
        .advising([fix, advice::share(selection)]);
    Some(finding)
}
