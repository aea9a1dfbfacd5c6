//! Recognises a selector that misses its owner's pods, which one more label could not mend.

use std::collections::BTreeSet;

use super::choice::{any_pod_has, is_product_name};
use crate::{
    labels::{LabelSet, keys, syntax},
    selection::{MatchSet, Relation, SelectorOwner, words},
};

/// The terms in which the selector names another instance, as a copied manifest does, with their right values.
pub fn misnamed_terms(selection: &MatchSet<'_>) -> Option<LabelSet> {
    let (name, selector) = (selection.instance_name()?, &selection.subject.main.selector);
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
fn renamed_rivals(selection: &MatchSet<'_>, name: &str) -> Option<LabelSet> {
    let rivals: BTreeSet<_> =
        selection.rivals().filter(|(_, it)| it.elsewhere.is_none()).map(|(name, _)| name).collect();
    // A value that two rivals share is no name of either.
    let [rival] = Vec::from_iter(rivals)[..] else { return None };
    let own_pods = selection.owners_pods();
    let is_constant = |key: &str, value: &str| own_pods.iter().any(|it| any_pod_has(it, (key, value)));
    let renamed: Vec<_> = (selection.subject.main.selector.labels.iter())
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
fn terms_that_own_pods_name_it_in(selection: &MatchSet<'_>, name: &str) -> Option<LabelSet> {
    let selector = &selection.subject.main.selector;
    let has_another_name = |own: &str, selected: &str| {
        own != selected
            && words::holds(own, name)
            && own
                .split_once(name)
                .is_some_and(|(before, after)| selected.starts_with(before) && selected.ends_with(after))
    };
    let own_pods = selection.owners_pods();
    let by_own_pods = own_pods.iter().map(|own| {
        let labels = own.target.labels().iter();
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
fn relations_with<'a>(selection: &MatchSet<'a>, terms: &LabelSet) -> Vec<Relation<'a>> {
    let selector = &selection.subject.main.selector;
    let selector = selector.with_labels(selector.labels.iter().chain(terms.iter()).collect());
    selection.selected_by(&selector).map(|selected| selected.relation).collect()
}

/// Whether it reaches a rival's pods alone, although its owner has pods, and no election could change that.
pub fn misses_the_owners_pods(selection: &MatchSet<'_>) -> bool {
    if selection.selected.is_empty() || selection.with_relation(Relation::Own).next().is_some() {
        return false;
    }
    let selector = &selection.subject.main.selector;
    let lasting =
        selector.with_labels(selector.labels.iter().filter(|(key, _)| !keys::is_set_at_run_time(key)).collect());
    let own_pods = selection.owners_pods();
    !own_pods.is_empty() && !own_pods.iter().any(|own| own.target.is_selected_by(&lasting))
}
