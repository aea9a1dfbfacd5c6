//! Candidates for a selector that misses what it was meant for.

use super::{
    Advice, Change, Fix, Label, SelectorChange, Step,
    choice::{self, is_about_instances, is_lasting},
};
use crate::{
    labels::{Miss, Selector, keys, syntax},
    model::{Selectable, owner_label},
    selection::{Selected, Selection, words},
};

/// These keys, with or without `app.kubernetes.io/`, are spelt as people mean them.
const USUAL_KEYS: [&str; 7] = ["app", "name", "instance", "release", "component", "tier", "part-of"];

/// The fixes that make `selector`, which is the subject's or a part of it, match `meant`.
pub fn advise<'a>(selection: &Selection<'a>, selector: &Selector, meant: &Selected<'a>) -> Advice<'a> {
    let mut advice = Advice { to_reach: vec![meant.clone()], ..Advice::default() };
    let Some((change, absent)) = sort_misses(selection, selector, meant) else { return advice };

    let mut by_the_selector = change.clone();
    by_the_selector.remove.extend(absent.iter().map(|label| label.key.clone()));
    if !by_the_selector.remove.is_empty() || selector.is_missing() {
        add_the_workloads_own_terms(selection, meant, &mut by_the_selector);
    }
    advice.candidates.push(Step::on(selection.subject, Change::Selector(by_the_selector)).into());

    let are_meant = !absent.is_empty() && absent.iter().all(|label| is_no_slip(selection, meant, label));
    if are_meant && let Some(mut steps) = choice::labelling_steps(&[meant], &absent) {
        if change != SelectorChange::default() {
            steps.push(Step::on(selection.subject, Change::Selector(change)));
        }
        // A label on a Service restarts nothing, and a Service has no selector of its own to borrow terms from.
        let position = if matches!(meant.selectable, Selectable::Service(..)) { 0 } else { 1 };
        advice.candidates.insert(position, Fix { steps });
    }
    advice
}

/// What can only be mended in the selector, and the labels that could instead be added to `meant`. `None` if some term
/// has no one line that would mend it.
fn sort_misses(
    selection: &Selection<'_>,
    selector: &Selector,
    meant: &Selected<'_>,
) -> Option<(SelectorChange, Vec<Label>)> {
    let (mut change, mut absent) = (SelectorChange::default(), Vec::new());
    for Miss { term, found } in meant.misses(selector) {
        let (key, required) = (term.key.as_str(), selector.get(&term.key)?);
        match found {
            _ if !is_lasting(key) && !owner_label::is_key(key) => change.remove.push(key.into()),
            Some(_) if may_be_overwritten(meant, key) => return None,
            Some(found) if syntax::is_value(&found) => change.replace.push(choice::label(selection, key, &found)),
            Some(_) => return None,
            None => match key_that_has(meant, selector, required) {
                Some(right) if !owner_label::is_key(key) && !is_about_instances(key) => {
                    change.remove.push(key.into());
                    change.add.push(choice::label(selection, right, required));
                }
                Some(_) | None => absent.push(choice::label(selection, key, required)),
            },
        }
    }
    // A version that matches today would not after the next upgrade.
    let versions = selector.labels.iter().map(|(key, _)| key).filter(|key| keys::is_version(key) && *key != "version");
    change.remove.extend(versions.map(Into::into));
    change.remove.sort();
    change.remove.dedup();
    change.add.dedup();
    Some((change, absent))
}

/// Argo CD writes its application's name into a Service's own instance label, so no expression in a chart gives that.
fn may_be_overwritten(meant: &Selected<'_>, key: &str) -> bool {
    matches!(meant.selectable, Selectable::Service(..))
        && key == "app.kubernetes.io/instance"
        && meant.chain.release.is_some_and(|release| release.is_named_by_a_label())
}

/// The key under which `meant` has the value that the selector looks for under another.
pub fn key_that_has<'a>(meant: &Selected<'a>, selector: &Selector, value: &str) -> Option<&'a str> {
    let having = meant.selectable.labels().iter().filter(|(_, own)| *own == value).map(|(key, _)| key);
    having.filter(|key| is_lasting(key) && !selector.uses(key)).min_by_key(|key| (is_about_instances(key), key.len()))
}

/// What is left of a selector may match the next workload too. A workload's own selector is made not to.
fn add_the_workloads_own_terms(selection: &Selection<'_>, meant: &Selected<'_>, change: &mut SelectorChange) {
    let Selectable::Template(workload, _) = meant.selectable else { return };
    let left = change.applied_to(&selection.subject.selector);
    let missing = workload.selector.labels.iter().filter(|(key, _)| is_lasting(key) && !left.uses(key));
    change.add.extend(missing.map(|(key, value)| choice::label(selection, key, value)));
}

/// Whether something other than the selector shows that `meant` should have this label. A typo must not spread.
fn is_no_slip(selection: &Selection<'_>, meant: &Selected<'_>, label: &Label) -> bool {
    let (key, value) = label.pair();
    let is_expected = match meant.selectable {
        Selectable::Service(service, _) => service.selector.get(key) == Some(value),
        Selectable::Pods(_) | Selectable::Template(..) => meant.selectable.absent_labels().get(key) == Some(value),
    };
    let is_owners = selection
        .subject
        .owner_id()
        .map(|owner| owner.label())
        .is_some_and(|it| (&*it.key, &*it.value) == (key, value));
    let is_usual = USUAL_KEYS.contains(&key.strip_prefix("app.kubernetes.io/").unwrap_or(key));
    let is_a_name = words::holds(meant.source().name, value) || selection.instance_name() == Some(value);
    is_expected || is_owners || (is_usual && is_a_name)
}
