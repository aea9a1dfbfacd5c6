//! The list of all rules, and what the configuration may say about each.

use super::{Levels, Rule, checks, edits, settings};
use crate::config::Level;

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
