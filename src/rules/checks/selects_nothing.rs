//! `selects-nothing`: a selector has no match, although what it was meant for is there.
//!
//! Most selectors that match nothing are no fault: their pods come later, or get a label when they are elected. So this
//! needs a sign of what was meant: a namesake, a match that an UPDATE loses, or a monitor's match in another namespace.
//!
//! Reads: the object's name, and the labels and age of its namesake.

use super::{Check, Judges, OnArrival, label_not_on_pods};
use crate::{
    kinds::Purpose,
    labels::{Miss, Selector, keys, syntax},
    model::{Details, Selectable, Selecting},
    rules::{
        Finding, Levels, Proof, Rule, Witnesses,
        selection::{Relation, Selected, Selection, advice, fix},
    },
    text,
};

pub static CHECK: Check = Check {
    rule: Rule {
        name: "selects-nothing",
        summary: "A selector matches nothing, although what it was meant for is there",
        levels: Levels::WarnOnly,
    },
    judges: Judges::Selections {
        purposes: &[Purpose::Traffic, Purpose::Budget, Purpose::Policy, Purpose::ScrapePods, Purpose::ScrapeServices],
        judge,
        on_arrival: OnArrival::IfMatchIsLost,
    },
};

fn judge(selection: &Selection<'_>) -> Option<Finding> {
    if !selection.selected.is_empty() || !selection.sees_all() || label_not_on_pods::CHECK.run(selection).is_some() {
        return None;
    }
    let lasting = selection.subject.selector.only_keys(|key| !keys::is_set_at_run_time(key));
    let only_waits = !lasting.is_missing()
        && (lasting.has_no_terms() || selection.selected_by(&lasting).any(|it| it.relation.rival().is_none()));
    if only_waits {
        return None;
    }
    let moment = selection.context.moment;
    if let Some(lost) = &selection.lost {
        return moment.has_settled(None).then(|| near_miss(selection, &lasting, lost));
    }
    let differences = |namesake: &Selected<'_>| namesake.misses(&lasting).len();
    let nearest = selection.namesakes().into_iter().min_by_key(differences);
    match nearest {
        Some(nearest) if lasting.is_missing() || differences(&nearest) > 0 => {
            let is_meant = moment.has_settled(nearest.selectable.created_at()) && !is_for_another(selection, &nearest);
            is_meant.then(|| near_miss(selection, &lasting, &nearest))
        }
        // A namesake that has the right labels is one that a monitor does not look at.
        Some(_) | None => {
            let found = match_out_of_sight(selection)?;
            moment.has_settled(found.selectable.created_at()).then(|| wrong_namespace(selection, &found))
        }
    }
}

/// Whether Service `payment-service` selects `app: payment-service`, while Deployment `payment` has a Service of its
/// own. Then the ending is part of another application's name.
fn is_for_another(selection: &Selection<'_>, namesake: &Selected<'_>) -> bool {
    let (subject, theirs) = (selection.subject, namesake.source().name);
    subject.name != theirs
        && subject.selector.labels.values().any(|value| value == subject.name)
        && selection.context.view.selecting(subject.kind, theirs).is_some()
}

/// A monitor's match in a namespace that it does not look at, if it is of the same owner or name.
fn match_out_of_sight<'a>(selection: &Selection<'a>) -> Option<Selected<'a>> {
    if !matches!(selection.subject.details, Details::Monitor(_)) {
        return None;
    }
    let is_meant = |found: &Selected<'_>| {
        found.relation == Relation::Own || (found.relation == Relation::Undecided && selection.is_named_after(found))
    };
    selection.matches_out_of_sight().find(is_meant)
}

fn wrong_namespace(selection: &Selection<'_>, found: &Selected<'_>) -> Finding {
    let namespace = found.elsewhere.unwrap_or(selection.context.namespace);
    begin(selection, found)
        .saying(|name| {
            format!("{}: {name} matches, but is in namespace {namespace}, where it does not look.", opening(selection))
        })
        .advising([format!("Add {} to spec.namespaceSelector.matchNames.", text::yaml_scalar(namespace))])
}

fn near_miss<'a>(selection: &Selection<'a>, lasting: &Selector, near: &Selected<'a>) -> Finding {
    if lasting.is_missing() {
        return begin(selection, near)
            .saying(|_| format!("{}: it has no selector.", opening(selection)))
            .advising([format!("Give it a spec.selector that matches {}.", holder(near))]);
    }
    let misses = near.misses(lasting);
    let verb = if matches!(near.selectable, Selectable::Service(..)) { "has" } else { "have" };
    begin(selection, near)
        .saying(|_| format!("{}: {} {verb} {}.", opening(selection), holder(near), text::listing(&misses)))
        .advising(fix(selection, lasting, near, &misses))
}

fn begin(selection: &Selection<'_>, meant: &Selected<'_>) -> Finding {
    let proof = Proof::Index(vec![Witnesses(vec![meant.selectable.id().into_owned()])]);
    selection.finding(&CHECK.rule, proof).involving([meant.involved()])
}

fn opening(selection: &Selection<'_>) -> String {
    let consequence = match selection.subject.purpose() {
        Purpose::Traffic => "it has no endpoints",
        Purpose::Budget => "it protects none",
        Purpose::Policy => "its rules apply to none",
        Purpose::ScrapePods | Purpose::ScrapeServices => "nothing is scraped",
    };
    format!("{} selects no {}, so {consequence}", selection.title(), selection.noun())
}

/// What has the labels that were meant.
fn holder(near: &Selected<'_>) -> String {
    match near.selectable {
        Selectable::Pods(_) | Selectable::Template(..) => format!("the pods of {}", near.source()),
        Selectable::Service(service, _) => service.id().to_string(),
    }
}

/// The changes that make the selector match what was meant, and nothing of anyone else's.
fn fix<'a>(selection: &Selection<'a>, lasting: &Selector, near: &Selected<'a>, misses: &[Miss]) -> Option<String> {
    let (mut to_change, mut to_add) = (Vec::new(), Vec::new());
    let mut changed = lasting.labels.clone();
    for Miss { term, found } in misses {
        // An expression has no one line that would mend it.
        let required = lasting.get(&term.key)?;
        match found {
            Some(found) if fix::is_lasting(&term.key) && syntax::is_value(found) => {
                changed = changed.with(&term.key, found);
                to_change.push(advice::written(selection, &term.key, found));
            }
            Some(_) => return None,
            None => to_add.push(advice::written(selection, &term.key, required)),
        }
    }
    let mended = Selecting { selector: lasting.with_labels(changed), ..selection.subject.clone() };
    let loses_its_tie = selection.tie.is_some() && Selection::unexamined(&mended, selection.context).tie.is_none();
    if loses_its_tie || selection.selected_by(&mended.selector).any(|other| other.source() != near.source()) {
        return None;
    }
    let write = format!("{} in {}", text::listing(&to_change), selection.selector_field());
    let add = format!("{} to {}", text::listing(&to_add), selection.labels_field());
    match (to_change.is_empty(), to_add.is_empty()) {
        (false, false) => Some(format!("Write {write}, and add {add}.")),
        (false, true) => Some(format!("Write {write}.")),
        (true, false) => Some(format!("Add {add}.")),
        (true, true) => None,
    }
}
