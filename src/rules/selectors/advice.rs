//! The ways out of a selector that is not scoped.

use super::{Case, Party, Relation, Tie};
use crate::{
    config::SelectorPolicy,
    model::{LabelSet, keys, owner_label, syntax},
};

pub const SHARE: &str = "If it is shared on purpose, annotate the Service `ringfence/shared: \"<reason>\"`.";

/// A selector on such a label would go empty at the next upgrade.
const CHANGING: [&str; 4] = ["version", "revision", "chart", "generation"];

pub fn ways_out(case: &Case<'_>) -> Vec<String> {
    let mut ways = vec![fix(case), SHARE.into()];
    if let Party::Owner(owner, _) = case.party
        && case.policy != SelectorPolicy::Warn
    {
        ways.push(match case.policy {
            SelectorPolicy::Repair => format!(
                "Ringfence repairs only a new Service whose pods are known to carry the owner label; to admit this one \
                 as it is, set `{}` in `owners`.",
                owner.entry("selector: warn")
            ),
            _ => format!(
                "If you can't change the operator, add `{}` (or `selector: warn`) to `owners` in Ringfence's configuration.",
                owner.entry("selector: repair")
            ),
        });
    }
    ways
}

fn fix(case: &Case<'_>) -> String {
    let selector = &case.service.selector;
    let (key, value) = match &case.party {
        Party::Owner(_, label) if selector.get(&label.key).is_some() => {
            return format!("Change that label to `{}` in spec.selector.", line(&label.key, &label.value));
        }
        Party::Owner(_, label) => (label.key.as_str(), label.value.as_str()),
        Party::Release(release) => {
            let instance = "app.kubernetes.io/instance";
            (if selector.get(instance).is_some() { "release" } else { instance }, release.name.as_str())
        }
        Party::Nobody => return "Add a label to spec.selector that only one of them has.".into(),
    };
    match written_label(case) {
        Some((key, value)) => {
            format!("Add `{}` to spec.selector; its own pods already carry that label.", line(key, value))
        }
        // On the template too, so that the fix outlives an outage or the removal of Ringfence.
        None => format!("Add `{}` to both spec.selector and the pod template's labels.", line(key, value)),
    }
}

/// A label that all the owner's selected pods have and no rival's has, and that would pass.
fn written_label<'a>(case: &Case<'a>) -> Option<(&'a str, &'a str)> {
    let name = case.party.name().filter(|_| !case.is_partial)?;
    let weakest = if case.context.config.selectors.strict { Tie::ExactName } else { Tie::TruncatedName };
    let candidates = case.with_relation(Relation::Own).next()?.member.labels().iter().filter(|(key, value)| {
        let is_lasting = !CHANGING.iter().any(|word| key.contains(word))
            && !keys::is_volatile(key)
            && !owner_label::is_key(key)
            && syntax::is_value(value);
        is_lasting
            && case.service.selector.get(key).is_none()
            && case.with_relation(Relation::Own).all(|own| own.member.labels().get(key) == Some(value))
            && case.rivals().all(|(_, rival)| rival.member.labels().get(key) != Some(value))
    });
    let already_tied = case.tie.is_some_and(|tie| tie < Tie::FixedName);
    let ranked = candidates.filter_map(|label| {
        let tie =
            Tie::by_value(&LabelSet::from_iter([label]), name, &case.service.owner_uid).filter(|tie| *tie <= weakest);
        // People can write a name into a manifest, but not a UID.
        (tie.is_some() || already_tied).then_some((tie.is_none(), tie == Some(Tie::Uid), tie, label.0.len(), label))
    });
    ranked.min().map(|(.., label)| label)
}

/// `key: value` in YAML, with quotes if the value could be read as a number or a boolean.
pub fn line(key: &str, value: &str) -> String {
    let is_keyword =
        ["y", "n", "yes", "no", "on", "off", "true", "false", "null"].iter().any(|it| it.eq_ignore_ascii_case(value));
    if is_keyword || !value.starts_with(|c: char| c.is_ascii_alphabetic()) {
        format!("{key}: \"{value}\"")
    } else {
        format!("{key}: {value}")
    }
}
