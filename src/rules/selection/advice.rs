//! The ways out of a finding, as sentences.

use super::{
    Selected, Selection, SelectorOwner,
    fix::{self, Fix},
};
use crate::{
    config::SelectorPolicy,
    text::{listing, yaml_scalar},
};

/// The way out that every finding about a selector that matches too much has.
pub fn share(selection: &Selection<'_>) -> String {
    format!("If it is shared on purpose, annotate the {} `ringfence/shared: \"<reason>\"`.", selection.subject.kind)
}

/// For a selector that is not scoped to its owner: the fix if one is known, and then the ways to keep it as it is.
pub fn ways_out(selection: &Selection<'_>) -> Vec<String> {
    let fix = Fix::find(selection);
    let mut ways = Vec::from_iter(fix.as_ref().map(|fix| sentence(fix, selection)));
    if selection.owner.name().is_none() {
        ways.push(format!("Add a label to {} that only one of them has.", selection.selector_field()));
    }
    ways.push(share(selection));
    if let SelectorOwner::Object(owner, _) = selection.owner
        && selection.subject.as_service().is_some()
        && selection.policy != SelectorPolicy::Warn
    {
        let can_be_repaired = matches!(fix, Some(Fix::Add { .. } | Fix::AddToBoth { .. }));
        ways.push(if !can_be_repaired {
            let entry = owner.owners_entry("selector: warn");
            format!("To admit it as it is, set `{entry}` in `owners` in Ringfence's configuration.")
        } else if selection.policy == SelectorPolicy::Repair {
            format!(
                "Ringfence repairs only a new Service whose pods are known to carry the owner label; to admit this one \
                 as it is, set `{}` in `owners`.",
                owner.owners_entry("selector: warn")
            )
        } else {
            format!(
                "If you can't change the operator, add `{}` (or `selector: warn`) to `owners` in Ringfence's \
                 configuration.",
                owner.owners_entry("selector: repair")
            )
        });
    }
    ways
}

/// For a selector that matches too much: the label that would keep just the `wanted` matches, if there is one.
pub fn narrowing<'a>(
    selection: &Selection<'a>,
    wanted: &[&Selected<'a>],
    unwanted: &[&Selected<'a>],
) -> Option<String> {
    let (key, value) = fix::separating_label(selection, wanted, unwanted)?;
    Some(format!("Add {} to {}.", written(selection, key, value), selection.selector_field()))
}

fn sentence(fix: &Fix, selection: &Selection<'_>) -> String {
    let (field, noun) = (selection.selector_field(), selection.noun());
    match fix {
        Fix::Change(terms) => {
            let lines = Vec::from_iter(terms.iter().map(|(key, value)| written(selection, key, value)));
            let what = if lines.len() == 1 { "that value" } else { "those values" };
            format!("Change {what} to {} in {field}.", listing(lines))
        }
        Fix::Add { key, value } => {
            format!("Add {} to {field}; its own {noun}s already carry that label.", written(selection, key, value))
        }
        Fix::AddToBoth { key, value } => {
            format!("Add {} to both {field} and {}.", written(selection, key, value), selection.labels_field())
        }
    }
}

/// A label as its author should write it. A chart must work for every release, so it gets a template for the name.
pub fn written(selection: &Selection<'_>, key: &str, value: &str) -> String {
    match selection.owner {
        SelectorOwner::Release(release) if fix::holds_the_name(selection, &release.name, key, value) => {
            format!("`{key}: {}`", value.replacen(&*release.name, "{{ .Release.Name }}", 1))
        }
        SelectorOwner::Object(..)
        | SelectorOwner::Release(_)
        | SelectorOwner::Application(_)
        | SelectorOwner::Nobody => {
            format!("`{}`", line(key, value))
        }
    }
}

/// `key: value` in YAML.
pub fn line(key: &str, value: &str) -> String {
    format!("{key}: {}", yaml_scalar(value))
}
