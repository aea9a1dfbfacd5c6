//! The rows that come from `kinds` in the configuration.

use serde::Deserialize;

use super::{Effect, Entry, Kind, Kinds, Paths, SelectorAt, Syntax, row::Row};
use crate::labels::syntax;

/// Each costs a watch.
const MOST_ROWS: usize = 64;

/// One entry of `kinds`, whose fields have been checked against each other.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Fields")]
pub struct ConfiguredKind(Fields);

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "a map such as {group: example.com, kind: Fleet, resource: fleets, template: spec.template}"
)]
struct Fields {
    group: String,
    kind: String,
    resource: String,
    template: Option<String>,
    selector: Option<String>,
    selects: Option<Selects>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Selects {
    Pods,
}

impl TryFrom<Fields> for ConfiguredKind {
    type Error = String;

    fn try_from(row: Fields) -> Result<Self, String> {
        let is_a_word =
            |text: &str| !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        let is_a_step =
            |step: &str| is_a_word(step.strip_suffix("[]").filter(|_| row.selects.is_some()).unwrap_or(step));
        let is_judged_already = |kind: Kind| kind.is(&row.group, &row.kind) && !kind.is_read_by_path();
        let fault = if !row.group.contains('.') || !syntax::is_subdomain(&row.group) {
            "`group` must be a custom resource's, such as example.com"
        } else if !is_a_word(&row.kind) {
            "`kind` must be one word"
        } else if !is_a_word(&row.resource) || !syntax::is_subdomain(&row.resource) {
            "`resource` must be the kind's plural in lower case"
        } else if Kind::built_in().any(is_judged_already) {
            "it is built in"
        } else if row.template.is_some() == row.selects.is_some() {
            "give either `template` for a workload, or `selects: pods`"
        } else if row.selects.is_some() && row.selector.is_none() {
            "`selects` needs a `selector`"
        } else if !row.template.iter().chain(&row.selector).flat_map(|path| path.split('.')).all(is_a_step) {
            "a path is field names with dots between them, such as spec.template"
        } else {
            return Ok(Self(row));
        };
        Err(format!("{}.{}: {fault}", row.kind, row.group))
    }
}

impl ConfiguredKind {
    /// The table with these rows, or what is wrong with them together.
    pub fn table(rows: &[Self]) -> Result<Kinds, String> {
        if rows.len() > MOST_ROWS {
            return Err(format!("there may be {MOST_ROWS} rows at most"));
        }
        let is_the_same = |Self(one): &Self, Self(other): &Self| {
            one.group == other.group && (one.kind.eq_ignore_ascii_case(&other.kind) || one.resource == other.resource)
        };
        match rows.iter().find(|row| rows.iter().filter(|other| is_the_same(row, other)).count() > 1) {
            Some(Self(repeated)) => Err(format!("{}.{} has two rows", repeated.kind, repeated.group)),
            None => Ok(Kinds { configured: rows.iter().map(|row| Kind(Entry::Configured(row.leak()))).collect() }),
        }
    }

    /// A row is never freed, so that a [`Kind`] can be copied freely. Each reload of the file costs about 400 bytes a row.
    fn leak(&self) -> &'static Row {
        let Fields { group, kind, resource, template, selector, .. } = self.0.clone();
        let (group, resource, selector) = (group.leak(), resource.leak(), selector.map(|path| &*path.leak()));
        let row = match template {
            Some(template) => {
                let templates = vec![&*template.leak()].leak();
                Row::read_by_path(group, "v1", resource, Paths { templates, selector, ..Paths::NONE })
            }
            None => {
                let at =
                    |path| SelectorAt::new(path, Effect::Policy).written_as(Syntax::Either).defaulting_to_everything();
                Row::custom(group, "v1", resource, Vec::from_iter(selector.map(at)).leak())
            }
        };
        Box::leak(Box::new(row.named(kind.leak())))
    }
}
