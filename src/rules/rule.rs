//! How a rule introduces itself.

use std::{cmp::Ordering, fmt};

use serde::Serialize;

use super::{checks, edits};

/// A rule's name and level. Each rule declares its own, beside its code.
#[derive(Debug, PartialEq, Eq)]
pub struct Rule {
    /// The name is public: it appears in audit annotations, metrics and JSON output.
    pub name: &'static str,
    /// What a finding of this rule means, for SARIF.
    pub summary: &'static str,
    /// The most that comes of its findings.
    pub level: Action,
}

/// What comes of a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Warn,
    Deny,
}

impl Rule {
    /// Every rule: the checks, and then the edits.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        checks::ALL.iter().map(|check| &check.rule).chain(edits::ALL.iter().copied())
    }

    fn position(&self) -> Option<usize> {
        Self::all().position(|rule| rule.name == self.name)
    }
}

/// Rules sort in the order of their lists.
impl Ord for Rule {
    fn cmp(&self, other: &Self) -> Ordering {
        self.position().cmp(&other.position())
    }
}

impl PartialOrd for Rule {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
