//! A decision as a log line, and as Events.

use k8s_openapi::api::core::v1::ObjectReference;
use tracing::{info, warn};

use super::fights;
use crate::{
    admission::{Decision, Outcome, Phase, Record, Review, Target},
    cluster::Notice,
    model::{Kind, Rule, text::one_line},
    rules::Subject,
};

/// Names in the log are cut here. Kubernetes allows 253 characters.
pub const MAX_LOGGED: usize = 512;

/// One line for each decision that did something, and never any of the object's body.
pub fn log(phase: Phase, subject: Subject<'_>, review: &Review<'_>, outcome: &Outcome, record: &Record) {
    if record.rule.is_none() || (outcome.decision() == Decision::Skip && subject.kind != Kind::JobSet) {
        return;
    }
    info!(
        uid = one_line(&review.uid, MAX_LOGGED),
        phase = phase.name(),
        operation = if subject.old.is_some() { "UPDATE" } else { "CREATE" },
        kind = subject.kind.name(),
        namespace = one_line(&review.namespace, MAX_LOGGED),
        name = one_line(subject.object.display_name(), MAX_LOGGED),
        dry_run = review.dry_run,
        decision = record.decision,
        would = record.would,
        rule = record.rule,
        owner = record.owner,
        reason = record.reason,
        "decided"
    );
}

/// A denial is one Event, even as a second instance changes the rule behind it.
pub fn findings(namespace: &str, outcome: &Outcome) -> Vec<Notice> {
    let notices = outcome.denial().map_or(outcome.told(), std::slice::from_ref).iter().map(|report| {
        let finding = &report.finding;
        let (verdict, topic) =
            if finding.is_denial() { ("Denied", "denied") } else { ("Allowed", finding.rule.name()) };
        let in_enforce_mode = if report.softened { ", but enforce mode would deny it" } else { "" };
        Notice {
            on: reference(&report.target, namespace),
            topic: format!("{topic} {}", report.about),
            reason: camel_case(finding.rule),
            message: format!("{verdict} ({}){in_enforce_mode}: {}", finding.rule, finding.message()),
        }
    });
    notices.collect()
}

/// Logs a fight, and returns its Event.
pub fn fight(subject: Subject<'_>, namespace: &str) -> Notice {
    let (Subject { kind, object, .. }, message) = (subject, fights::describe(subject));
    warn!(namespace, advice = one_line(&message, 2 * MAX_LOGGED), "something keeps writing labels away");
    let topic = format!("fight {kind} {}", object.name());
    Notice { on: reference(&Target::of(kind, object), namespace), topic, reason: "LabelFight".into(), message }
}

fn reference(target: &Target, namespace: &str) -> ObjectReference {
    ObjectReference {
        api_version: Some(target.api_version.clone()),
        kind: Some(target.kind.clone()),
        namespace: Some(namespace.into()),
        name: Some(target.name.clone()),
        uid: Some(target.uid.clone()).filter(|uid| !uid.is_empty()),
        ..ObjectReference::default()
    }
}

/// An Event's reason: `CrossesOwners`.
fn camel_case(rule: Rule) -> String {
    rule.name().split('-').map(|word| word[..1].to_ascii_uppercase() + &word[1..]).collect()
}
