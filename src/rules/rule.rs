//! How a rule introduces itself.

use serde::Serialize;

/// A rule's name and levels. Each rule declares its own, beside its code.
#[derive(Eq, derive_more::Display, derive_more::Debug)]
#[display("{name}")]
#[debug("{name}")]
pub struct Rule {
    /// The name is public: it appears in audit annotations, metrics and JSON output.
    pub name: &'static str,
    /// What it finds or does, in one line.
    pub summary: &'static str,
    pub levels: Levels,
    /// Its entry in the manual, in Markdown, from the file beside its code.
    pub page: &'static str,
}

/// What comes of a rule's findings, and what `rules` in the configuration may make of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Levels {
    DenyByDefault,
    /// Its findings have witnesses that can be confirmed, so it may be raised to `deny`.
    WarnByDefault,
    WarnOnly,
}

/// What comes of a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Warn,
    Deny,
}

impl PartialEq for Rule {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}
