//! Candidates for a selector that matches too much of one owner's, or of nobody's.

use super::{
    Advice, Fix, Step,
    choice::{self, any_pod_has, is_lasting},
};
use crate::{
    labels::{keys, syntax},
    model::Target,
    selection::{Match, MatchSet},
};

/// The endings of the keys that usually tell the parts of an application apart, the most usual first.
const PART_KEYS: [&str; 5] = ["component", "role", "tier", "name", "app"];

/// What the matches to keep are, beside the others. That decides the key of a new label.
#[derive(Clone, Copy)]
pub enum Apart {
    /// One part of an application, such as its server beside its Jobs.
    Part,
    /// An application, or a copy of one.
    Application,
}

/// Advice to leave out the matches that fail the test: by a label that the others have, or else by a new one.
pub fn keeping<'a>(selection: &MatchSet<'a>, apart: Apart, is_wanted: impl Fn(&Match<'a>) -> bool) -> Advice<'a> {
    let (wanted, unwanted): (Vec<_>, Vec<_>) = selection.selected.iter().partition(|selected| is_wanted(selected));
    keeping_only(selection, apart, &wanted, &unwanted)
}

pub fn keeping_only<'a>(
    selection: &MatchSet<'a>,
    apart: Apart,
    wanted: &[&Match<'a>],
    unwanted: &[&Match<'a>],
) -> Advice<'a> {
    let by_a_label = by_a_label(selection, wanted, unwanted).map(Fix::from);
    Advice {
        candidates: by_a_label.into_iter().chain(by_a_new_label(selection, apart, wanted)).collect(),
        to_drop: unwanted.iter().copied().cloned().collect(),
        ..Advice::default()
    }
}

/// Adds a label that all the `wanted` matches have and none of the `unwanted`, and that an upgrade will not change.
pub fn by_a_label<'a>(selection: &MatchSet<'a>, wanted: &[&Match<'a>], unwanted: &[&Match<'a>]) -> Option<Step> {
    // A label such as `role: primary` lasts only if a template has it. On a pod it may move at the next election.
    let has_a_template = wanted.iter().any(|selected| matches!(selected.target, Target::Template(..)));
    let candidates = wanted.first()?.target.labels().iter().filter(|(key, value)| {
        let has_it = |selected: &&Match<'_>| selected.target.labels().get(key) == Some(value);
        let will_stay = is_lasting(key) && (has_a_template || !keys::is_set_at_run_time(key));
        will_stay
            && syntax::is_value(value)
            && !["job-name", "managed-by", "heritage"].iter().any(|ending| key.ends_with(ending))
            && wanted.iter().all(has_it)
            && !unwanted.iter().any(|selected| any_pod_has(selected, (key, value)))
    });
    let rank = |key: &str| PART_KEYS.iter().position(|usual| key.ends_with(usual)).unwrap_or(PART_KEYS.len());
    let (key, value) = candidates.min_by_key(|(key, _)| (rank(key), key.len()))?;
    Some(Step::adding_to_the_selector(selection, choice::label(selection, key, value)))
}

/// Labels the `wanted` matches with the name of the first, and then selects by that.
pub fn by_a_new_label(selection: &MatchSet<'_>, apart: Apart, wanted: &[&Match<'_>]) -> Option<Fix> {
    let keys = match apart {
        Apart::Part => ["app.kubernetes.io/component", "component", "workload"],
        Apart::Application => ["app.kubernetes.io/instance", "app.kubernetes.io/name", "workload"],
    };
    let is_free = |key: &&str| {
        !selection.subject.main.selector.uses(key) && wanted.iter().all(|it| it.target.labels().get(key).is_none())
    };
    let name = wanted.first()?.source().name;
    // The label must be the same for the next instance, or else be made from that one's name.
    let value = match (apart, selection.instance_name()) {
        (Apart::Part, Some(instance)) if name == instance => "server",
        (Apart::Part, Some(instance)) => {
            name.strip_prefix(instance).and_then(|it| it.strip_prefix('-')).unwrap_or(name)
        }
        (Apart::Part, None) | (Apart::Application, _) => name,
    };
    let label = choice::label(selection, keys.into_iter().find(is_free)?, value);
    let mut steps = choice::labelling_steps(wanted, std::slice::from_ref(&label))?;
    steps.push(Step::adding_to_the_selector(selection, label));
    Some(Fix::from_iter(steps))
}
