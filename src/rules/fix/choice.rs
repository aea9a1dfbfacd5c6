//! Which labels are fit to select by, and the steps that put one on pods.

use super::{Label, Operation, SelectorChange, Step};
use crate::{
    kinds::Kind,
    labels::{keys, syntax},
    model::{Target, owner_label},
    selection::{Match, MatchSet, SelectorOwner, words},
};

/// A selector on a key with one of these in it would go empty after an upgrade, or when a pod moves.
const CHANGING: [&str; 5] = ["version", "revision", "chart", "generation", "topology."];
/// The endings of the keys whose values many applications have in common, as in `tier: web`.
const SORTS: [&str; 8] = ["component", "tier", "role", "managed-by", "heritage", "env", "environment", "team"];
/// Nobody would follow a fix that labels more objects than this, one by one.
const MOST_LABELLED: usize = 16;

/// Whether a label with this key is written by its author, and keeps its value through upgrades and moves.
pub fn is_lasting(key: &str) -> bool {
    !CHANGING.iter().any(|word| key.contains(word)) && !keys::is_volatile(key) && !owner_label::is_key(key)
}

/// A label as the subject's author should write it. A chart must work for every release.
pub fn label(selection: &MatchSet<'_>, key: &str, value: &str) -> Label {
    let release = selection.instance_name().filter(|_| matches!(selection.owner, SelectorOwner::Release(_)));
    let holds_it = |name: &&str| {
        words::holds(value, name)
            && (is_about_instances(key) || (!is_product_name(selection, name) && !key.ends_with("component")))
    };
    Label { key: key.into(), value: value.into(), release_name: release.filter(holds_it).map(Into::into) }
}

/// The steps that give labels to all these matches, or `None` if some can't be given them for good.
pub fn labelling_steps(matches: &[&Match<'_>], labels: &[Label]) -> Option<Vec<Step>> {
    let mut steps = Vec::new();
    let change = || Operation::OwnLabels(labels.to_vec());
    let on =
        |kind, name: &str| Step { kind, name: name.into(), field: super::step::OWN_LABELS.into(), change: change() };
    for selected in matches {
        if selected.elsewhere.is_some() || steps.len() > MOST_LABELLED {
            return None;
        }
        match selected.target {
            Target::Template(workload, _) => {
                steps.push(Step::on_template(workload, selected.target.template_position()?, labels.to_vec(), false));
            }
            Target::Service(service, _) => steps.push(on(service.kind, &service.name)),
            // These get the labels from their template. If that is not among the matches, the trial finds them lost.
            Target::Pods(_) if selected.maker().is_some() => {}
            Target::Pods(group) => {
                // An operator's next pod would lack a label that was added by hand, unless Ringfence adds it.
                let due = owner_label::due(Kind::Pod, "", group.shape.ownership.owner());
                let will_last = |label: &Label| due.iter().any(|due| (&*due.key, &*due.value) == label.pair());
                if !group.shape.ownership.references().is_empty() && !labels.iter().all(will_last) {
                    return None;
                }
                steps.extend(group.pods().take(MOST_LABELLED + 1).map(|pod| on(Kind::Pod, pod.name)));
            }
        }
    }
    let are_valid = labels.iter().all(|label| syntax::is_key(&label.key) && syntax::is_value(&label.value));
    (are_valid && (1..=MOST_LABELLED).contains(&steps.len())).then_some(steps)
}

/// Whether what this change leaves of the subject's selector would not also match the next instance that is installed.
pub fn stays_particular(selection: &MatchSet<'_>, change: &SelectorChange) -> bool {
    // A version never told instances apart, since two may well have the same.
    let dropped = Vec::from_iter(change.remove.iter().filter(|key| !keys::is_version(key)));
    if dropped.is_empty() {
        return true;
    }
    let left = change.applied_to(&selection.subject.main.selector);
    let names_an_instance = |key: &str| is_about_instances(key) || owner_label::is_key(key);
    let has_an_instance = left.labels.iter().any(|(key, _)| names_an_instance(key));
    match selection.instance_name() {
        Some(name) => has_an_instance || left.labels.values().any(|value| words::holds(value, name)),
        None if dropped.iter().any(|key| names_an_instance(key)) => has_an_instance,
        // Such keys alone say what sort of pod it is, and not whose.
        None => left.labels.iter().any(|(key, _)| !SORTS.iter().any(|sort| key.ends_with(sort))),
    }
}

pub fn any_pod_has(selected: &Match<'_>, label: (&str, &str)) -> bool {
    selected.target.labels_of_any().any(|other| other == label)
}

pub fn is_about_instances(key: &str) -> bool {
    ["instance", "release", "cluster", "job-name"].iter().any(|word| key.ends_with(word))
}

/// Whether an instance is named after its product or chart, so that a constant label may hold its name by chance.
pub fn is_product_name(selection: &MatchSet<'_>, name: &str) -> bool {
    let of_chart =
        selection.subject.release.as_ref().and_then(|it| it.chart.as_ref()).is_some_and(|it| words::holds(it, name));
    of_chart
        || selection.subject.owner_id().is_some_and(|owner| words::is_product_name(name, &owner.kind, &owner.group))
}
