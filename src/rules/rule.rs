//! How a rule introduces itself.

use std::fmt;

use serde::Serialize;

use super::{checks, edits, settings};
use crate::config::Level;

/// A rule's name and levels. Each rule declares its own, beside its code.
#[derive(Eq)]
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

impl Rule {
    /// Every rule: the checks, the edits, and the one about settings.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        checks::ALL.iter().map(|check| &check.rule).chain(edits::ALL.iter().copied()).chain([&settings::RULE])
    }

    /// The check of this name, or a message that lists the names. Only checks can be given a level, or be ignored.
    pub fn check_named(name: &str) -> Result<&'static Self, String> {
        let mut rules = checks::ALL.iter().map(|check| &check.rule);
        let names = Vec::from_iter(rules.clone().map(|rule| rule.name)).join(", ");
        rules.find(|rule| rule.name == name).ok_or_else(|| format!("{name:?} is not one of the rules {names}"))
    }

    /// Whether `rules` in the configuration may give this name this level.
    pub fn accepts(name: &str, level: Level) -> Result<(), String> {
        if Self::check_named(name)?.levels == Levels::WarnOnly && level == Level::Deny {
            return Err(format!("{name} can be warn or off, but not deny: its findings are never certain enough"));
        }
        Ok(())
    }

    /// What it does unless it is configured otherwise.
    pub fn default_action(&self) -> &'static str {
        match self.levels {
            _ if edits::ALL.contains(&self) => "patch",
            Levels::DenyByDefault => "deny",
            Levels::WarnByDefault | Levels::WarnOnly => "warn",
        }
    }

    /// Its place in [`Self::all`], by which findings are sorted.
    pub fn position(&self) -> Option<usize> {
        Self::all().position(|rule| rule.name == self.name)
    }
}

impl PartialEq for Rule {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl fmt::Debug for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
