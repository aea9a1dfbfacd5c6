//! Finds the change that scopes a selector to its owner.
//!
//! Advice is a promise: the changed selector must pass, select the owner's pods, and go on doing so
//! for another instance and after an upgrade. Where no such change is known, there is none.

use std::collections::BTreeSet;

use super::{Relation, Selected, Selection, SelectorOwner, words};
use crate::{
    labels::{LabelSet, keys, syntax},
    model::{Selectable, owner_label},
};

/// A selector on a key with one of these in it would go empty after an upgrade, or when a pod moves.
const CHANGING: [&str; 5] = ["version", "revision", "chart", "generation", "topology."];
/// The keys that a chart could give its release's name under, the most usual first.
const RELEASE_KEYS: [&str; 3] = ["app.kubernetes.io/instance", "release", "helm.sh/release"];
/// The endings of the keys that usually tell the parts of an application apart, the most usual first.
const PART_KEYS: [&str; 5] = ["component", "role", "tier", "name", "app"];

/// A change to a selector.
#[derive(Debug)]
pub enum Fix {
    /// The selector names another instance. These terms have the values that name its own.
    Change(LabelSet),
    /// The owner's pods already have this label.
    Add { key: String, value: String },
    /// The pod template needs the label too. Written there, it outlives an outage or the removal of Ringfence.
    AddToBoth { key: String, value: String },
}

impl Fix {
    pub fn find(selection: &Selection<'_>) -> Option<Self> {
        let name = selection.owner.name()?;
        if let Some(terms) = misnamed_terms(selection) {
            let is_exact = terms.iter().any(|(key, value)| value == name || owner_label::is_key(key));
            return (is_exact || !selection.context.config.selectors.strict).then_some(Self::Change(terms));
        }
        // One more label only narrows a selector, so it can't help one that misses the owner's pods.
        if selection.points_elsewhere() || misses_the_owners_pods(selection) {
            return None;
        }
        if let Some((key, value)) = written_label(selection, name) {
            return Some(Self::Add { key: key.into(), value: value.into() });
        }
        match &selection.owner {
            SelectorOwner::Object(_, label) => {
                Some(Self::AddToBoth { key: label.key.clone(), value: label.value.clone() })
            }
            SelectorOwner::Release(_) => {
                let is_free = |key: &&str| {
                    let mut own = selection.with_relation(Relation::Own);
                    selection.subject.selector.get(key).is_none()
                        && own.all(|it| it.selectable.labels().get(key).is_none_or(|value| value == name))
                };
                RELEASE_KEYS
                    .into_iter()
                    .find(is_free)
                    .map(|key| Self::AddToBoth { key: key.into(), value: name.into() })
            }
            SelectorOwner::Application(_) | SelectorOwner::Nobody => None,
        }
    }
}

/// The terms in which the selector names another instance, as a copied manifest does, with their right values.
pub fn misnamed_terms(selection: &Selection<'_>) -> Option<LabelSet> {
    let (name, selector) = (selection.owner.name()?, &selection.subject.selector);
    let mut terms = LabelSet::default();
    if selection.with_relation(Relation::Own).next().is_none() {
        terms = renamed_rivals(selection, name)
            .or_else(|| terms_that_own_pods_name_it_in(selection, name))
            .unwrap_or_default();
    }
    if let SelectorOwner::Object(_, label) = &selection.owner
        && selector.get(&label.key).is_some_and(|value| value != label.value)
    {
        terms = terms.with(&label.key, &label.value);
    }
    (!terms.is_empty()).then_some(terms)
}

/// The terms that hold the name of the one rival that is selected, with the owner's name in its place.
fn renamed_rivals(selection: &Selection<'_>, name: &str) -> Option<LabelSet> {
    let rivals: BTreeSet<_> = selection.rivals().map(|(rival, _)| rival).collect();
    // A value that two rivals share is no name of either.
    let [rival] = Vec::from_iter(rivals)[..] else { return None };
    let own_pods = selection.owners_pods();
    let is_constant = |key: &str, value: &str| own_pods.iter().any(|it| any_pod_has(it, (key, value)));
    let renamed: Vec<_> = (selection.subject.selector.labels.iter())
        .filter(|(key, value)| words::holds(value, rival) && !is_constant(key, value))
        .map(|(key, value)| (key, value.replacen(rival, name, 1)))
        .collect();
    let terms: LabelSet = renamed.iter().map(|(key, value)| (*key, value.as_str())).collect();
    let relations = relations_with(selection, &terms);
    let is_proven = relations.contains(&Relation::Own);
    let is_likely = own_pods.is_empty() && !is_product_name(selection, rival);
    let is_usable = terms.values().all(syntax::is_value) && !relations.iter().any(|it| it.rival().is_some());
    (!terms.is_empty() && is_usable && (is_proven || is_likely)).then_some(terms)
}

/// The terms in which the owner's pods have its name and the selector has another in the same place.
fn terms_that_own_pods_name_it_in(selection: &Selection<'_>, name: &str) -> Option<LabelSet> {
    let selector = &selection.subject.selector;
    let has_another_name = |own: &str, selected: &str| {
        own != selected
            && words::holds(own, name)
            && own
                .split_once(name)
                .is_some_and(|(before, after)| selected.starts_with(before) && selected.ends_with(after))
    };
    let own_pods = selection.owners_pods();
    let by_own_pods = own_pods.iter().map(|own| {
        let labels = own.selectable.labels().iter();
        labels.filter(|(key, own)| selector.get(key).is_some_and(|selected| has_another_name(own, selected))).collect()
    });
    // A release's pods can't be listed, but each term can be tried with its name.
    let by_trying = selector.labels.iter().map(|(key, _)| LabelSet::from_iter([(key, name)]));
    let candidates: BTreeSet<LabelSet> =
        by_own_pods.chain(by_trying).filter(|terms: &LabelSet| !terms.is_empty()).collect();
    candidates.into_iter().find(|terms| {
        let relations = relations_with(selection, terms);
        relations.contains(&Relation::Own) && !relations.iter().any(|it| it.rival().is_some())
    })
}

/// Whose pods the selector would match with these terms changed.
fn relations_with<'a>(selection: &Selection<'a>, terms: &LabelSet) -> Vec<Relation<'a>> {
    let selector = &selection.subject.selector;
    let selector = selector.with_labels(selector.labels.iter().chain(terms.iter()).collect());
    selection.selected_by(&selector).map(|selected| selected.relation).collect()
}

/// Whether it reaches a rival's pods alone, although its owner has pods, and no election could change that.
fn misses_the_owners_pods(selection: &Selection<'_>) -> bool {
    if selection.selected.is_empty() || selection.with_relation(Relation::Own).next().is_some() {
        return false;
    }
    let selector = &selection.subject.selector;
    let lasting =
        selector.with_labels(selector.labels.iter().filter(|(key, _)| !keys::is_set_at_run_time(key)).collect());
    let own_pods = selection.owners_pods();
    !own_pods.is_empty() && !own_pods.iter().any(|own| own.selectable.is_selected_by(&lasting))
}

/// A label that names the owner, that all its selected pods have, and that no rival's has.
fn written_label<'a>(selection: &Selection<'a>, name: &str) -> Option<(&'a str, &'a str)> {
    if selection.is_partial || selection.has_more_own {
        return None;
    }
    let labels = selection.with_relation(Relation::Own).next()?.selectable.labels().iter();
    let candidates = labels.filter(|(key, value)| {
        is_lasting(key)
            && names_the_owner(selection, name, key, value)
            && selection.subject.selector.get(key).is_none()
            && selection.with_relation(Relation::Own).all(|own| own.selectable.labels().get(key) == Some(value))
            && !selection.rivals().any(|(_, rival)| any_pod_has(rival, (key, value)))
    });
    let uid = selection.subject.owner_uid();
    candidates.min_by_key(|(key, value)| Drawbacks {
        is_not_the_name: *value != name,
        is_a_uid: *value == uid,
        key_length: key.len(),
    })
}

fn any_pod_has(selected: &Selected<'_>, label: (&str, &str)) -> bool {
    selected.selectable.labels_of_any().any(|other| other == label)
}

/// What makes one label worse advice than another, the weightiest first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Drawbacks {
    is_not_the_name: bool,
    /// People can write a name into a manifest, but not a UID.
    is_a_uid: bool,
    key_length: usize,
}

/// A label that all the `wanted` matches have and none of the `unwanted`, and that an upgrade will not change.
pub fn separating_label<'a>(
    selection: &Selection<'a>,
    wanted: &[&Selected<'a>],
    unwanted: &[&Selected<'a>],
) -> Option<(&'a str, &'a str)> {
    if selection.is_partial || selection.has_more_own {
        return None;
    }
    // A label such as `role: primary` lasts only if a template has it. On a pod it may move at the next election.
    let has_a_template = wanted.iter().any(|selected| matches!(selected.selectable, Selectable::Template(..)));
    let candidates = wanted.first()?.selectable.labels().iter().filter(|(key, value)| {
        let has_it = |selected: &&Selected<'_>| selected.selectable.labels().get(key) == Some(value);
        let will_stay = is_lasting(key) && (has_a_template || !keys::is_set_at_run_time(key));
        will_stay
            && syntax::is_value(value)
            && wanted.iter().all(has_it)
            && !unwanted.iter().any(|selected| any_pod_has(selected, (key, value)))
    });
    let rank = |key: &str| PART_KEYS.iter().position(|usual| key.ends_with(usual)).unwrap_or(PART_KEYS.len());
    candidates.min_by_key(|(key, _)| (rank(key), key.len()))
}

/// Whether a label's value was made from this name of the owner's, and does not just happen to hold it.
pub fn holds_the_name(selection: &Selection<'_>, name: &str, key: &str, value: &str) -> bool {
    words::holds(value, name)
        && (is_about_instances(key) || (!is_product_name(selection, name) && !key.ends_with("component")))
}

fn is_about_instances(key: &str) -> bool {
    ["instance", "release", "cluster", "job-name"].iter().any(|word| key.ends_with(word))
}

/// Whether a label with this key is written by its author, and keeps its value through upgrades and moves.
pub fn is_lasting(key: &str) -> bool {
    !CHANGING.iter().any(|word| key.contains(word)) && !keys::is_volatile(key) && !owner_label::is_key(key)
}

/// Whether another instance's pods would have that instance's name in this label, and nothing that changes.
fn names_the_owner(selection: &Selection<'_>, name: &str, key: &str, value: &str) -> bool {
    if !syntax::is_value(value) || (is_product_name(selection, name) && !is_about_instances(key)) {
        return false;
    }
    if value == name || (!value.is_empty() && value == selection.subject.owner_uid()) {
        return true;
    }
    // Charts shorten a longer value in ways of their own, and strict mode would not take one.
    let may_be_longer =
        matches!(selection.owner, SelectorOwner::Object(..)) && !selection.context.config.selectors.strict;
    let has_a_number = value.replacen(name, "", 1).contains(|c: char| c.is_ascii_digit());
    may_be_longer && words::holds(value, name) && !has_a_number
}

/// Whether an instance is named after its product or chart, so that a constant label may hold its name by chance.
fn is_product_name(selection: &Selection<'_>, name: &str) -> bool {
    let of_chart =
        selection.subject.release.as_ref().and_then(|it| it.chart.as_ref()).is_some_and(|it| words::holds(it, name));
    of_chart
        || selection.subject.owner_id().is_some_and(|owner| words::is_product_name(name, &owner.kind, &owner.group))
}
