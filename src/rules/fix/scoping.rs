//! Candidates for a selector that is not particular to its owner.

use super::{
    Advice, Fix, Label, SelectorChange, Step,
    choice::{self, any_pod_has, is_about_instances, is_lasting, is_product_name},
    misnaming,
    narrowing::{self, Apart},
    sentence,
};
use crate::{
    config::SelectorPolicy,
    kinds::Kind,
    labels::{LabelSet, ordinals, syntax},
    model::owner_label,
    selection::{Match, MatchSet, Relation, SelectorOwner, words},
    text,
};

/// The keys that a chart could give its release's name under, the most usual first.
const RELEASE_KEYS: [&str; 3] = ["app.kubernetes.io/instance", "release", "helm.sh/release"];

/// The fixes that would scope a selector to its owner, and the ways to keep it as it is.
pub fn advise<'a>(selection: &MatchSet<'a>) -> Advice<'a> {
    let misnamed = misnaming::misnamed_terms(selection);
    // One more label only narrows a selector, so it can't help one that misses the owner's pods.
    let lacks_only_a_label =
        misnamed.is_none() && !selection.points_elsewhere() && !misnaming::misses_the_owners_pods(selection);
    let mut advice = match (selection.instance_name(), misnamed) {
        (Some(name), Some(terms)) => renaming(selection, name, &terms),
        (Some(name), None) if lacks_only_a_label => {
            by_the_pods_name(selection).unwrap_or_else(|| adding_a_label(selection, name))
        }
        (Some(_), None) | (None, _) => Advice::default(),
    };
    let is_anothers = |selected: &&Match<'_>| matches!(selected.relation, Relation::Rival(_) | Relation::Stray);
    advice.to_drop.extend(selection.selected.iter().filter(is_anothers).cloned());
    advice.other_ways.push(sentence::share(selection.subject.kind));
    advice.other_ways.extend(owners_entry(selection, lacks_only_a_label).map(Into::into));
    advice
}

/// For a selector that names another instance. `terms` have the values that name its own.
fn renaming<'a>(selection: &MatchSet<'a>, name: &str, terms: &LabelSet) -> Advice<'a> {
    let replace = Vec::from_iter(terms.iter().map(|(key, value)| choice::label(selection, key, value)));
    let change = SelectorChange { replace, ..SelectorChange::default() };
    let mended = change.applied_to(&selection.subject.main.selector);
    let to_reach = Vec::from_iter(selection.selected_by(&mended).filter(|it| it.relation == Relation::Own));
    let is_exact = terms.iter().any(|(key, value)| value == name || owner_label::is_key(key));
    // An operator makes pods for each instance. A release may hold nothing but a Service for another's.
    let will_have_pods = matches!(selection.owner, SelectorOwner::Object(..)) && to_reach.is_empty();
    let without_a_fix = (will_have_pods && (is_exact || !selection.context.config.selectors.strict)).then(|| {
        let (labels, field) = (text::listing(&change.replace), selection.field.labels_path());
        format!("If it is for its owner's pods, which are not there yet, write {labels} in {field}.")
    });
    let candidates = vec![Step::on_selector(selection, change).into()];
    Advice { candidates, to_reach, without_a_fix, ..Advice::default() }
}

/// For a Service that one pod of a StatefulSet owns. Its controller has given that pod a label with its name.
fn by_the_pods_name<'a>(selection: &MatchSet<'a>) -> Option<Advice<'a>> {
    let pod = selection.subject.owner_id().filter(|owner| owner.built_in_kind() == Some(Kind::Pod))?;
    let stateful_set =
        selection.owner_chain.owners.get(1).filter(|it| it.built_in_kind() == Some(Kind::StatefulSet))?;
    let step = Step::adding_to_the_selector(selection, Label::fixed(ordinals::POD_NAME, &pod.name));
    let siblings = selection.selected.iter().filter(|it| it.chain.owners.first() == Some(stateful_set));
    Some(Advice { candidates: vec![step.into()], to_drop: siblings.cloned().collect(), ..Advice::default() })
}

fn adding_a_label<'a>(selection: &MatchSet<'a>, name: &str) -> Advice<'a> {
    // Beside a server, a Job or a chart's test is no endpoint that anyone wants, and its template can't be changed.
    let (mut own, mut one_off): (Vec<_>, Vec<_>) =
        selection.with_relation(Relation::Own).partition(|it| it.is_a_server());
    if own.is_empty() {
        std::mem::swap(&mut own, &mut one_off);
    }
    let new_label = new_label(selection, name, &own);
    let in_one_step = written_label(selection, name, &own).map(|it| Step::adding_to_the_selector(selection, it).into());
    let in_two_steps = new_label.as_ref().and_then(|label| {
        let mut steps = choice::labelling_steps(&own, std::slice::from_ref(label))?;
        steps.push(Step::adding_to_the_selector(selection, label.clone()));
        Some(Fix::from_iter(steps))
    });
    let by_its_workload = new_label.is_none().then(|| narrowing::by_a_new_label(selection, Apart::Application, &own));
    let is_out_of_view = own.is_empty() || selection.is_partial || selection.has_more_own;
    let without_a_fix = new_label.filter(|_| is_out_of_view && matches!(selection.owner, SelectorOwner::Object(..)));
    let (noun, field) = (selection.noun(), selection.field.labels_path());
    Advice {
        candidates: in_one_step.into_iter().chain(in_two_steps).chain(by_its_workload.flatten()).collect(),
        to_drop: one_off.into_iter().cloned().collect(),
        without_a_fix: without_a_fix
            .map(|label| format!("Give its {noun}s the label {label}, and only when all have it, add it to {field}.")),
        ..Advice::default()
    }
}

/// The label to give pods that have none with their owner's name. Written in a template, an owner label outlives an
/// outage or the removal of Ringfence.
fn new_label(selection: &MatchSet<'_>, name: &str, own: &[&Match<'_>]) -> Option<Label> {
    if let SelectorOwner::Object(_, label) = &selection.owner {
        return (!has_a_version(name)).then(|| choice::label(selection, &label.key, &label.value));
    }
    let is_free = |key: &&str| {
        selection.subject.main.selector.get(key).is_none()
            && own.iter().all(|it| it.target.labels().get(key).is_none_or(|value| value == name))
    };
    RELEASE_KEYS.into_iter().find(is_free).map(|key| choice::label(selection, key, name))
}

/// An owner such as OLM's `runner-operator.v1.9.0` is replaced at each upgrade by one of another name.
fn has_a_version(name: &str) -> bool {
    name.as_bytes().windows(3).any(|part| matches!(part, [b'0'..=b'9', b'.', b'0'..=b'9']))
}

/// A label that names the owner, that all these pods have, and that no rival's has.
fn written_label(selection: &MatchSet<'_>, name: &str, own: &[&Match<'_>]) -> Option<Label> {
    let candidates = own.first()?.target.labels().iter().filter(|(key, value)| {
        is_lasting(key)
            && names_the_owner(selection, name, key, value)
            && selection.subject.main.selector.get(key).is_none()
            && own.iter().all(|it| it.target.labels().get(key) == Some(value))
            && !selection.rivals().any(|(_, rival)| any_pod_has(rival, (key, value)))
    });
    let uid = selection.subject.owner_uid();
    // The very name is best. Next is any value but the UID, which people can't write into a manifest. Then a short key.
    let (key, value) = candidates.min_by_key(|(key, value)| (*value != name, *value == uid, key.len()))?;
    Some(choice::label(selection, key, value))
}

/// Whether another instance's pods would have that instance's name in this label, and nothing that changes.
fn names_the_owner(selection: &MatchSet<'_>, name: &str, key: &str, value: &str) -> bool {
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

/// The entry that admits or repairs an operator's Service, unless it has one.
fn owners_entry(selection: &MatchSet<'_>, can_be_repaired: bool) -> Option<String> {
    let SelectorOwner::Object(owner, _) = selection.owner else { return None };
    if selection.subject.as_service().is_none() || selection.policy == SelectorPolicy::Warn {
        return None;
    }
    // An entry for a kind of Kubernetes' own would be for every Pod or StatefulSet, whoever has made it.
    if !owner.is_custom() {
        let entry = owner.narrow_owners_entry(selection.context.namespace, "selector: warn");
        return Some(format!("To admit it as it is, set `{entry}` in `owners` in Ringfence's configuration."));
    }
    Some(if can_be_repaired && selection.policy != SelectorPolicy::Repair {
        let entry = owner.owners_entry("selector: repair");
        format!(
            "If you can't change the operator, add `{entry}` (or `selector: warn`) to `owners` in Ringfence's configuration."
        )
    } else {
        let entry = owner.owners_entry("selector: warn");
        format!("To admit it as it is, set `{entry}` in `owners` in Ringfence's configuration.")
    })
}
