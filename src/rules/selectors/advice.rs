//! The ways out of a selector that is not scoped, as sentences.

use super::{Case, Party, fix::Fix};
use crate::{
    config::SelectorPolicy,
    model::text::{listing, yaml_scalar},
};

pub const SHARE: &str = "If it is shared on purpose, annotate the Service `ringfence/shared: \"<reason>\"`.";

pub fn ways_out(case: &Case<'_>) -> Vec<String> {
    let fix = Fix::find(case);
    let mut ways = Vec::from_iter(fix.as_ref().map(|fix| sentence(fix, &case.party)));
    if matches!(case.party, Party::Nobody) {
        ways.push("Add a label to spec.selector that only one of them has.".into());
    }
    ways.push(SHARE.into());
    if let Party::Owner(owner, _) = case.party
        && case.policy != SelectorPolicy::Warn
    {
        let can_be_repaired = matches!(fix, Some(Fix::Add { .. } | Fix::AddToBoth { .. }));
        ways.push(if !can_be_repaired {
            format!("To admit it as it is, set `{}` in `owners` in Ringfence's configuration.", owner.entry("selector: warn"))
        } else if case.policy == SelectorPolicy::Repair {
            format!(
                "Ringfence repairs only a new Service whose pods are known to carry the owner label; to admit this one \
                 as it is, set `{}` in `owners`.",
                owner.entry("selector: warn")
            )
        } else {
            format!(
                "If you can't change the operator, add `{}` (or `selector: warn`) to `owners` in Ringfence's configuration.",
                owner.entry("selector: repair")
            )
        });
    }
    ways
}

fn sentence(fix: &Fix, party: &Party<'_>) -> String {
    // A chart must work for every release, so it gets the template and not this release's name.
    let written = |key: &str, value: &str| match party {
        Party::Release(release) => format!("`{key}: {}`", value.replacen(&*release.name, "{{ .Release.Name }}", 1)),
        Party::Owner(..) | Party::Nobody => format!("`{}`", line(key, value)),
    };
    match fix {
        Fix::Change(terms) => {
            let lines = Vec::from_iter(terms.iter().map(|(key, value)| written(key, value)));
            let what = if lines.len() == 1 { "that value" } else { "those values" };
            format!("Change {what} to {} in spec.selector.", listing(lines))
        }
        Fix::Add { key, value } => {
            format!("Add {} to spec.selector; its own pods already carry that label.", written(key, value))
        }
        Fix::AddToBoth { key, value } => {
            format!("Add {} to both spec.selector and the pod template's labels.", written(key, value))
        }
    }
}

/// `key: value` in YAML.
pub fn line(key: &str, value: &str) -> String {
    format!("{key}: {}", yaml_scalar(value))
}
