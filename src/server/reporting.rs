//! Turns an outcome into a log line, and into requests for Events.

use k8s_openapi::api::core::v1::ObjectReference;
use tracing::{info, warn};

use super::fights;
use crate::{
    admission::AuditRecord,
    cluster::EventRequest,
    engine::{
        Decision, Outcome, Phase,
        levels::{Leniency, Verdict},
    },
    kinds::Kind,
    model::Reference,
    rules::{Rule, Write},
    text::one_line,
};

/// Names in the log are cut here. Kubernetes allows 253 characters.
pub const MAX_LOGGED: usize = 512;

/// What a decision's line in the log says about the request. None of it is from the object's body.
pub struct Logged {
    phase: &'static str,
    operation: &'static str,
    kind: Kind,
    name: String,
}

impl Logged {
    pub fn of(phase: Phase, write: Write<'_>) -> Self {
        let operation = if write.old.is_some() { "UPDATE" } else { "CREATE" };
        Self {
            phase: phase.name(),
            operation,
            kind: write.kind,
            name: one_line(write.object.display_name(), MAX_LOGGED),
        }
    }

    /// Only a decision that did something gets a line.
    pub fn is_worth_a_line(&self, outcome: &Outcome, record: &AuditRecord) -> bool {
        record.rule.is_some() && (outcome.decision() != Decision::Skip || self.kind == Kind::JobSet)
    }

    pub fn write(&self, uid: &str, namespace: &str, dry_run: bool, record: &AuditRecord) {
        let (Self { phase, operation, name, .. }, AuditRecord { decision, would, rule, owner, reason }) =
            (self, record);
        let (uid, namespace, kind) = (one_line(uid, MAX_LOGGED), one_line(namespace, MAX_LOGGED), self.kind.name());
        info!(uid, phase, operation, kind, namespace, name, dry_run, decision, would, rule, owner, reason, "decided");
    }
}

/// A denial is one Event, even as a second instance changes the rule behind it.
pub fn event_requests(namespace: &str, outcome: &Outcome) -> Vec<EventRequest> {
    let requests = outcome.denial().map_or(outcome.told(), std::slice::from_ref).iter().map(|judged| {
        let finding = &judged.finding;
        let (result, topic) = if judged.is_denial() { ("Denied", "denied") } else { ("Allowed", finding.rule.name) };
        let in_enforce_mode =
            if judged.verdict() == Verdict::Warn(Leniency::Mode) { ", but enforce mode would deny it" } else { "" };
        EventRequest {
            on: reference(&judged.recipient, namespace),
            topic: format!("{topic} {}", finding.subject.name),
            reason: camel_case(finding.rule),
            message: format!("{result} ({}){in_enforce_mode}: {}", finding.rule, finding.message()),
        }
    });
    requests.collect()
}

/// Logs a fight, and returns its Event.
pub fn fight(write: Write<'_>, namespace: &str) -> EventRequest {
    let (Write { kind, object, .. }, message) = (write, fights::describe(write));
    warn!(namespace, advice = one_line(&message, 2 * MAX_LOGGED), "something keeps writing labels away");
    let topic = format!("fight {kind} {}", object.name());
    EventRequest { on: reference(&write.recipient(), namespace), topic, reason: "LabelFight".into(), message }
}

pub fn reference(target: &Reference, namespace: &str) -> ObjectReference {
    ObjectReference {
        api_version: Some(target.api_version()),
        kind: Some(target.id.kind.to_string()),
        namespace: Some(namespace.into()),
        name: Some(target.id.name.to_string()),
        uid: Some(target.uid.to_string()).filter(|uid| !uid.is_empty()),
        ..ObjectReference::default()
    }
}

/// An Event's reason: `CrossesOwners`.
pub fn camel_case(rule: &Rule) -> String {
    rule.name.split('-').map(|word| word[..1].to_ascii_uppercase() + &word[1..]).collect()
}
