//! `invalid-setting`: one of Ringfence's own labels or annotations is written so that it does nothing.

use super::{Finding, Levels, Rule};
use crate::{
    config::Ttl,
    decode::FieldPath,
    kinds::Kind,
    labels::keys,
    model::{Ignore, NamespaceSettings, ObjectId},
};

pub static RULE: Rule = Rule {
    name: "invalid-setting",
    summary: "A label or annotation of Ringfence's is written so that it does nothing",
    levels: Levels::WarnOnly,
    page: include_str!("settings.md"),
};

/// Whether the annotation is valid and names this rule. One that is wrong in any part silences nothing.
pub fn silences(ignore: Option<&Ignore>, rule: &Rule) -> bool {
    ignore.is_some_and(|ignore| ignore.rules.iter().any(|name| name == rule.name) && mistake_in(ignore).is_none())
}

/// The finding on an object whose `ringfence/ignore` is not valid.
pub fn judge_ignore(subject: ObjectId<&str>, ignore: Option<&Ignore>) -> Option<Finding> {
    let mistake = mistake_in(ignore?)?;
    let summary =
        format!("{} \"{}\" has a {} that silences nothing: {mistake}.", subject.kind, subject.name, keys::IGNORE);
    Some(finding(subject, summary).advising([format!("Write it as `{}: \"<rule>, <rule>: <reason>\"`.", keys::IGNORE)]))
}

fn mistake_in(ignore: &Ignore) -> Option<String> {
    if ignore.reason.is_empty() {
        return Some("it gives no reason".into());
    }
    ignore.rules.iter().find_map(|name| Rule::check_named(name).err())
}

/// The findings on a Namespace.
pub fn judge_namespace(name: &str, settings: &NamespaceSettings) -> Vec<Finding> {
    let mut mistakes = Vec::new();
    if let Some(Err(label)) = &settings.mode {
        mistakes.push(format!(
            "denies nothing, because its {} is {label:?} and not enforce, warn, audit or off",
            keys::MODE
        ));
    }
    if let Some(Err(cause)) = settings.jobset_ttl.as_deref().map(str::parse::<Ttl>) {
        mistakes.push(format!("gives JobSets no TTL, because its {} is wrong: {cause}", keys::JOBSET_TTL));
    } else if let Some(key) = settings.misplaced
        && settings.jobset_ttl.is_none()
    {
        mistakes
            .push(format!("gives JobSets no TTL, because it has {key} and not the annotation {}", keys::JOBSET_TTL));
    }
    let subject = ObjectId::of(Kind::Namespace, name);
    mistakes.iter().map(|mistake| finding(subject, format!("Namespace \"{name}\" {mistake}."))).collect()
}

fn finding(subject: ObjectId<&str>, summary: String) -> Finding {
    Finding::new(&RULE, subject, FieldPath::METADATA).saying(|_| summary)
}
