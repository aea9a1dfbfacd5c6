//! Answers one review: gathers what the rules need, runs them, and tells the log and the owner.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    time::Instant,
};

use arc_swap::ArcSwap;
use futures::future::join_all;
use k8s_openapi::api::core::v1::ObjectReference;
use tracing::{info, warn};

use super::fights::{self, Fights};
use crate::{
    admission::{self, Content, Decision, NotAReview, Outcome, Phase, Record, Review, Target},
    cluster::{Events, Live, Mirror, Notice, Read},
    config::Config,
    index::{NamespaceView, Reduced},
    metrics::{Fault, Metrics},
    model::{Kind, NamespaceSettings, Rule, text::one_line},
    rules::{Context, Subject},
};

/// Names in the log are cut here. Kubernetes allows 253 characters.
const MAX_LOGGED: usize = 512;

pub struct Reviewer {
    pub config: Arc<ArcSwap<Config>>,
    pub mirror: Arc<Mirror>,
    /// Both are `None` when there is no cluster.
    pub live: Option<Live>,
    pub events: Option<Events>,
    pub fights: Fights,
    pub metrics: Arc<Metrics>,
}

impl Reviewer {
    pub async fn review(&self, phase: Phase, body: &[u8]) -> Result<Vec<u8>, NotAReview> {
        let started = Instant::now();
        let review = Review::decode(body)?;
        let outcome = match (review.subject(), &review.content) {
            (Some(subject), _) => self.decide(phase, subject, &review).await,
            (None, Content::Unreadable(cause)) => self.unjudged(&review, Fault::UnreadableObject, cause),
            (None, _) => Outcome::default(),
        };
        let record = outcome.record();
        let response = admission::respond(&review.uid, &outcome, &record);
        if let Some(subject) = review.subject() {
            log(phase, subject, &review, &outcome, &record);
            if !review.dry_run {
                self.tell_owner(subject, &review.namespace, &outcome);
            }
        }
        let rules = outcome.rules();
        for rule in rules.iter().map(|rule| rule.name()).chain(rules.is_empty().then_some("none")) {
            self.metrics.decisions.get_or_create(&[("decision", record.decision), ("rule", rule)]).inc();
        }
        self.metrics.latency.get_or_create(&[("phase", phase.name())]).observe(started.elapsed().as_secs_f64());
        Ok(response)
    }

    async fn decide(&self, phase: Phase, subject: Subject<'_>, review: &Review<'_>) -> Outcome {
        let namespace = &*review.namespace;
        let config = self.config.load_full();
        let settings = self.settings(namespace, &config).await;
        let evaluate = |view: &NamespaceView<'_>| {
            let context = Context { config: &config, namespace: settings.as_ref(), view };
            self.guarded(review, || admission::evaluate(phase, subject, namespace, context))
        };
        let outcome = evaluate(&self.mirror.read().view(namespace));
        let witnesses = outcome.witnesses();
        let Some(live) = self.live.as_ref().filter(|_| !witnesses.is_empty()) else { return outcome };

        let reads = join_all(witnesses.iter().map(|(kind, name)| Box::pin(live.read(*kind, namespace, name)))).await;
        // The index may have moved on meanwhile, so judge again by the one that the reads are compared with.
        let index = self.mirror.read();
        let view = index.view(namespace);
        let mut outcome = evaluate(&view);
        outcome.confirm(|kind, name| {
            let mut reads = witnesses.iter().zip(&reads).filter(|(witness, _)| witness.0 == kind && witness.1 == name);
            reads.any(|(_, read)| matches!(read, Read::Found(object) if view.has(object)))
        });
        outcome
    }

    /// `None` if they are unknown. With no cluster there are none to know.
    async fn settings(&self, namespace: &str, config: &Config) -> Option<NamespaceSettings> {
        let Some(live) = self.live.as_ref().filter(|_| !config.is_exempt(namespace)) else {
            return Some(NamespaceSettings::default());
        };
        if let Some(cached) = self.mirror.read().view(namespace).settings() {
            return Some(cached.clone());
        }
        match Box::pin(live.read(Kind::Namespace, namespace, namespace)).await {
            Read::Found(object) => {
                if let Reduced::Namespace(settings) = &*object {
                    Some(settings.clone())
                } else {
                    None
                }
            }
            Read::Gone => Some(NamespaceSettings::default()),
            Read::Unknown => None,
        }
    }

    fn guarded(&self, review: &Review<'_>, rules: impl FnOnce() -> Outcome) -> Outcome {
        catch_unwind(AssertUnwindSafe(rules)).unwrap_or_else(|_| self.unjudged(review, Fault::Panic, "a rule panicked"))
    }

    /// A fault of Ringfence's own is never a reason to block a write.
    fn unjudged(&self, review: &Review<'_>, fault: Fault, cause: &str) -> Outcome {
        self.metrics.count(fault);
        let (uid, namespace) = (one_line(&review.uid, MAX_LOGGED), one_line(&review.namespace, MAX_LOGGED));
        warn!(uid, namespace, cause, "allowed an object unchanged, without judging it");
        Outcome {
            notices: vec![format!("request {uid} was allowed unchanged, without being judged: {cause}")],
            passed: Some((Decision::Warn, format!("not judged: {cause}"))),
            ..Outcome::default()
        }
    }

    fn tell_owner(&self, subject: Subject<'_>, namespace: &str, outcome: &Outcome) {
        let publish = |target: &Target, topic: String, reason: &str, message: String| {
            if let Some(events) = &self.events {
                events.publish(Notice { on: reference(target, namespace), topic, reason: reason.into(), message });
            }
        };
        // A denial is one Event, even as a second instance changes the rule behind it.
        for report in outcome.denial().map_or(outcome.told(), std::slice::from_ref) {
            let finding = &report.finding;
            let (verdict, topic) =
                if finding.is_denial() { ("Denied", "denied") } else { ("Allowed", finding.rule.name()) };
            let message = format!("{verdict} ({}): {}", finding.rule, finding.message());
            publish(&report.target, format!("{topic} {}", report.about), &camel_case(finding.rule), message);
        }

        let Subject { kind, object, .. } = subject;
        let relabelled =
            outcome.would.is_none() && outcome.notes.iter().any(|it| it.rule == Rule::OwnerLabels && !it.skipped);
        if relabelled
            && !object.name().is_empty()
            && self.fights.count((namespace, kind, object.name()), Instant::now())
        {
            self.metrics.fights.inc();
            let message = fights::describe(subject);
            warn!(namespace, advice = one_line(&message, 2 * MAX_LOGGED), "something keeps writing labels away");
            publish(&Target::of(kind, object), format!("fight {kind} {}", object.name()), "LabelFight", message);
        }
    }
}

/// One line for each decision that did something, and never any of the object's body.
fn log(phase: Phase, subject: Subject<'_>, review: &Review<'_>, outcome: &Outcome, record: &Record) {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_in_a_rule_allows_the_object_with_a_warning() {
        let metrics = Arc::new(Metrics::default());
        let mirror = Mirror::detached(metrics.clone());
        let reviewer =
            Reviewer { config: Arc::default(), mirror, live: None, events: None, fights: Fights::default(), metrics };
        let review =
            Review::decode(include_bytes!("../../tests/data/reviews/deployment-create-mutating.json")).unwrap();

        let outcome = reviewer.guarded(&review, || panic!("a bug"));

        let response: serde_json::Value =
            serde_json::from_slice(&admission::respond(&review.uid, &outcome, &outcome.record())).unwrap();
        let response = &response["response"];
        assert_eq!((&response["uid"], &response["allowed"]), (&(*review.uid).into(), &true.into()));
        assert!(response["warnings"][0].as_str().unwrap().contains(&*review.uid));
        assert!(response.get("patch").is_none());
        assert!(reviewer.metrics.encode().contains("ringfence_errors_total{cause=\"panic\"} 1"));
    }
}
