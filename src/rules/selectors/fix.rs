//! Finds the change that scopes a selector to its owner.
//!
//! Advice is a promise: the changed selector must pass, select the owner's pods, and go on doing so
//! for another instance and after an upgrade. Where no such change is known, there is none.

use std::collections::BTreeSet;

use super::{Case, Party, Relation, words};
use crate::model::{LabelSet, keys, owner_label, syntax};

/// A selector on a key with one of these in it would go empty after an upgrade, or when a pod moves.
const CHANGING: [&str; 5] = ["version", "revision", "chart", "generation", "topology."];
/// The keys that a chart could give its release's name under, the most usual first.
const RELEASE_KEYS: [&str; 3] = ["app.kubernetes.io/instance", "release", "helm.sh/release"];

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
    pub fn find(case: &Case<'_>) -> Option<Self> {
        let name = case.party.name()?;
        if let Some(terms) = misnamed_terms(case) {
            let is_exact = terms.iter().any(|(key, value)| value == name || owner_label::is_key(key));
            return (is_exact || !case.context.config.selectors.strict).then_some(Self::Change(terms));
        }
        // One more label only narrows a selector, so it can't help one that misses the owner's pods.
        if case.points_elsewhere() || misses_the_owners_pods(case) {
            return None;
        }
        if let Some((key, value)) = written_label(case, name) {
            return Some(Self::Add { key: key.into(), value: value.into() });
        }
        match &case.party {
            Party::Owner(_, label) => Some(Self::AddToBoth { key: label.key.clone(), value: label.value.clone() }),
            Party::Release(_) => {
                let is_free = |key: &&str| {
                    let mut own = case.with_relation(Relation::Own);
                    case.service.selector.get(key).is_none()
                        && own.all(|it| it.member.labels().get(key).is_none_or(|value| value == name))
                };
                RELEASE_KEYS
                    .into_iter()
                    .find(is_free)
                    .map(|key| Self::AddToBoth { key: key.into(), value: name.into() })
            }
            Party::Nobody => None,
        }
    }
}

/// The terms in which the selector names another instance, as a copied manifest does, with their right values.
pub fn misnamed_terms(case: &Case<'_>) -> Option<LabelSet> {
    let (name, selector) = (case.party.name()?, &case.service.selector);
    let mut terms = LabelSet::default();
    if case.with_relation(Relation::Own).next().is_none() {
        terms = renamed_rivals(case, name).or_else(|| terms_that_own_pods_name_it_in(case, name)).unwrap_or_default();
    }
    if let Party::Owner(_, label) = &case.party
        && selector.get(&label.key).is_some_and(|value| value != label.value)
    {
        terms = terms.with(&label.key, &label.value);
    }
    (!terms.is_empty()).then_some(terms)
}

/// The terms that hold the name of the one rival that is selected, with the owner's name in its place.
fn renamed_rivals(case: &Case<'_>, name: &str) -> Option<LabelSet> {
    let rivals: BTreeSet<_> = case.rivals().map(|(rival, _)| rival).collect();
    // A value that two rivals share is no name of either.
    let [rival] = Vec::from_iter(rivals)[..] else { return None };
    let own_pods = case.owners_pods();
    let is_constant = |key: &str, value: &str| own_pods.iter().any(|it| it.member.labels().get(key) == Some(value));
    let renamed: Vec<_> = (case.service.selector.iter())
        .filter(|(key, value)| words::holds(value, rival) && !is_constant(key, value))
        .map(|(key, value)| (key, value.replacen(rival, name, 1)))
        .collect();
    let terms: LabelSet = renamed.iter().map(|(key, value)| (*key, value.as_str())).collect();
    let relations = relations_with(case, &terms);
    let is_proven = relations.contains(&Relation::Own);
    let is_likely = own_pods.is_empty() && !is_product_name(case, rival);
    let is_usable =
        terms.values().all(syntax::is_value) && !relations.iter().any(|it| matches!(it, Relation::Rival(_)));
    (!terms.is_empty() && is_usable && (is_proven || is_likely)).then_some(terms)
}

/// The terms in which the owner's pods have its name and the selector has another in the same place.
fn terms_that_own_pods_name_it_in(case: &Case<'_>, name: &str) -> Option<LabelSet> {
    let selector = &case.service.selector;
    let has_another_name = |own: &str, selected: &str| {
        own != selected
            && words::holds(own, name)
            && own
                .split_once(name)
                .is_some_and(|(before, after)| selected.starts_with(before) && selected.ends_with(after))
    };
    let own_pods = case.owners_pods();
    let by_own_pods = own_pods.iter().map(|own| {
        let labels = own.member.labels().iter();
        labels.filter(|(key, own)| selector.get(key).is_some_and(|selected| has_another_name(own, selected))).collect()
    });
    // A release's pods can't be listed, but each term can be tried with its name.
    let by_trying = selector.iter().map(|(key, _)| LabelSet::from_iter([(key, name)]));
    let candidates: BTreeSet<LabelSet> =
        by_own_pods.chain(by_trying).filter(|terms: &LabelSet| !terms.is_empty()).collect();
    candidates.into_iter().find(|terms| {
        let relations = relations_with(case, terms);
        relations.contains(&Relation::Own) && !relations.iter().any(|it| matches!(it, Relation::Rival(_)))
    })
}

/// Whose pods the selector would match with these terms changed.
fn relations_with<'a>(case: &Case<'a>, terms: &LabelSet) -> Vec<Relation<'a>> {
    let selector = case.service.selector.iter().chain(terms.iter()).collect();
    case.selected_by(&selector).map(|selected| selected.relation).collect()
}

/// Whether it reaches a rival's pods alone, although its owner has pods, and no election could change that.
fn misses_the_owners_pods(case: &Case<'_>) -> bool {
    if case.selected.is_empty() || case.with_relation(Relation::Own).next().is_some() {
        return false;
    }
    let lasting: LabelSet = case.service.selector.iter().filter(|(key, _)| !keys::is_set_at_run_time(key)).collect();
    let own_pods = case.owners_pods();
    !own_pods.is_empty() && !own_pods.iter().any(|own| own.member.is_selected_by(&lasting))
}

/// A label that names the owner, that all its selected pods have, and that no rival's has.
fn written_label<'a>(case: &Case<'a>, name: &str) -> Option<(&'a str, &'a str)> {
    if case.is_partial || case.has_more_own {
        return None;
    }
    let labels = case.with_relation(Relation::Own).next()?.member.labels().iter();
    let candidates = labels.filter(|(key, value)| {
        is_lasting(key)
            && names_the_owner(case, name, key, value)
            && case.service.selector.get(key).is_none()
            && case.with_relation(Relation::Own).all(|own| own.member.labels().get(key) == Some(value))
            && case.rivals().all(|(_, rival)| rival.member.labels().get(key) != Some(value))
    });
    // The plain name is best. People can write a name into a manifest, but not a UID.
    candidates.min_by_key(|(key, value)| (*value != name, *value == case.service.owner_uid, key.len()))
}

fn is_lasting(key: &str) -> bool {
    !CHANGING.iter().any(|word| key.contains(word)) && !keys::is_volatile(key) && !owner_label::is_key(key)
}

/// Whether another instance's pods would have that instance's name in this label, and nothing that changes.
fn names_the_owner(case: &Case<'_>, name: &str, key: &str, value: &str) -> bool {
    let is_about_instances = ["instance", "release", "cluster", "job-name"].iter().any(|word| key.ends_with(word));
    if !syntax::is_value(value) || (is_product_name(case, name) && !is_about_instances) {
        return false;
    }
    if value == name || (!value.is_empty() && value == case.service.owner_uid) {
        return true;
    }
    // Charts shorten a longer value in ways of their own, and strict mode would not take one.
    let may_be_longer = matches!(case.party, Party::Owner(..)) && !case.context.config.selectors.strict;
    let has_a_number = value.replacen(name, "", 1).contains(|c: char| c.is_ascii_digit());
    may_be_longer && words::holds(value, name) && !has_a_number
}

/// Whether an instance is named after its product or chart, so that a constant label may hold its name by chance.
fn is_product_name(case: &Case<'_>, name: &str) -> bool {
    let of_chart =
        case.service.release.as_ref().and_then(|it| it.chart.as_ref()).is_some_and(|it| words::holds(it, name));
    of_chart || case.service.owner.as_ref().is_some_and(|owner| words::is_product_name(name, &owner.kind, &owner.group))
}
