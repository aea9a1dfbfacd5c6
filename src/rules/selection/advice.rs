//! The ways out of a selector that is not scoped, as sentences.

use super::{Selection, SelectorOwner, fix::Fix};
use crate::{
    config::SelectorPolicy,
    text::{listing, yaml_scalar},
};

/// The way out that every finding about a selector that matches too much has.
pub const SHARE: &str = "If it is shared on purpose, annotate the Service `ringfence/shared: \"<reason>\"`.";

/// The fix if one is known, and then the ways to have the selector admitted as it is.
pub fn ways_out(selection: &Selection<'_>) -> Vec<String> {
    let fix = Fix::find(selection);
    let mut ways = Vec::from_iter(fix.as_ref().map(|fix| sentence(fix, &selection.owner)));
    if matches!(selection.owner, SelectorOwner::Nobody) {
        ways.push("Add a label to spec.selector that only one of them has.".into());
    }
    ways.push(SHARE.into());
    if let SelectorOwner::Object(owner, _) = selection.owner
        && selection.policy != SelectorPolicy::Warn
    {
        let can_be_repaired = matches!(fix, Some(Fix::Add { .. } | Fix::AddToBoth { .. }));
        ways.push(if !can_be_repaired {
            format!("To admit it as it is, set `{}` in `owners` in Ringfence's configuration.", owner.owners_entry("selector: warn"))
        } else if selection.policy == SelectorPolicy::Repair {
            format!(
                "Ringfence repairs only a new Service whose pods are known to carry the owner label; to admit this one \
                 as it is, set `{}` in `owners`.",
                owner.owners_entry("selector: warn")
            )
        } else {
            format!(
                "If you can't change the operator, add `{}` (or `selector: warn`) to `owners` in Ringfence's configuration.",
                owner.owners_entry("selector: repair")
            )
        });
    }
    ways
}

fn sentence(fix: &Fix, owner: &SelectorOwner<'_>) -> String {
    // A chart must work for every release, so it gets the template and not this release's name.
    let written = |key: &str, value: &str| match owner {
        SelectorOwner::Release(release) => {
            format!("`{key}: {}`", value.replacen(&*release.name, "{{ .Release.Name }}", 1))
        }
        SelectorOwner::Object(..) | SelectorOwner::Nobody => format!("`{}`", line(key, value)),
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
