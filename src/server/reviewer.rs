//! Answers one review: gathers what the rules need, runs them, and tells the log and the owner.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    time::{Instant, SystemTime},
};

use arc_swap::ArcSwap;
use futures::future::join3;
use tracing::warn;

use super::{
    fights::{self, Fights},
    live_reads::{self, NearbySource, WitnessReads},
    logging::Lines,
    pace::{Pace, TooLong},
    reporting::{self, MAX_LOGGED},
};
use crate::{
    admission::{self, AuditRecord, Content, NotAReview, Review},
    cluster::{Events, Live, Mirror},
    config::{Config, SelectorPolicy},
    engine::{self, Decision, Outcome, Phase},
    index::{Index, Ration},
    kinds::Kind,
    metrics::{Fault, Metrics},
    model::{NamespaceSettings, View},
    rules::{
        Audience, Context, Limits, Moment, Nearby, PodPorts, Write,
        edits::{self, Question},
    },
    text::one_line,
};

/// All that the server needs to answer a review.
pub struct Reviewer {
    pub config: Arc<ArcSwap<Config>>,
    /// The index, which the watches keep up to date.
    pub mirror: Arc<Mirror>,
    /// Reads single objects from the API server. `None` when there is no cluster.
    pub live: Option<Live>,
    /// `None` when there is no cluster.
    pub events: Option<Events>,
    pub fights: Fights,
    pub metrics: Arc<Metrics>,
    pub log: Lines,
    /// Some findings wait until an object has a certain age.
    pub clock: fn() -> SystemTime,
}

/// Why a request got no verdict.
#[derive(Debug, thiserror::Error)]
pub enum Unanswered {
    #[error(transparent)]
    NotAReview(#[from] NotAReview),
    #[error(transparent)]
    TooLong(#[from] TooLong),
}

/// What has been gathered for one review, besides the index.
struct Inputs<'a> {
    phase: Phase,
    write: Write<'a>,
    namespace: &'a str,
    config: &'a Config,
    settings: Option<NamespaceSettings>,
    nearby: NearbySource,
    pod_ports: PodPorts,
    now: SystemTime,
}

impl Inputs<'_> {
    fn judge(&self, index: &Index, ration: Option<&Ration>) -> Outcome {
        let (last_known, current);
        let nearby = match &self.nearby {
            NearbySource::Watches => {
                last_known = index.last_known(self.namespace).rationed(ration);
                Nearby::LastKnown(&last_known)
            }
            NearbySource::Live(sample) => {
                current = sample.view(self.namespace);
                Nearby::Current(&current)
            }
            NearbySource::Nowhere => Nearby::Unknown,
        };
        let context = Context {
            config: self.config,
            namespace: self.namespace,
            settings: self.settings.as_ref(),
            view: &index.view(self.namespace).rationed(ration),
            nearby,
            limits: Limits::REVIEW,
            moment: Moment::Admission(self.now),
            pod_ports: &self.pod_ports,
            audience: Audience::Tenant,
        };
        engine::judge_write(self.phase, self.write, context)
    }
}

impl Reviewer {
    /// Turns the body of a request into the body of its response.
    pub async fn review(
        &self,
        phase: Phase,
        body: &[u8],
        pace: Pace,
        received: Instant,
    ) -> Result<Vec<u8>, Unanswered> {
        pace.allows_body(body)?;
        let review = Review::decode(body)?;
        let outcome = match (review.write(), &review.content) {
            (Some(write), _) => self.judge_and_confirm(phase, write, &review, pace).await?,
            (None, Content::Unreadable(cause)) => self.unjudged(&review, Fault::UnreadableObject, cause),
            (None, _) => Outcome::default(),
        };
        let record = AuditRecord::of(&outcome);
        let response = admission::respond(&review.uid, &outcome, &record);
        if let Some(write) = review.write() {
            reporting::log(&self.log, phase, write, &review, &outcome, &record);
            if !review.dry_run {
                self.tell_owner(write, &review.namespace, &outcome);
            }
        }
        self.count(&outcome);
        self.metrics.latency.get_or_create(&[("phase", phase.name())]).observe(received.elapsed().as_secs_f64());
        Ok(response)
    }

    /// Judges a write by the index. If that would deny, repair or set a TTL, or needs some pods' ports, reads live and
    /// judges again.
    async fn judge_and_confirm(
        &self,
        phase: Phase,
        write: Write<'_>,
        review: &Review<'_>,
        pace: Pace,
    ) -> Result<Outcome, TooLong> {
        pace.allows_write(write)?;
        let namespace = &*review.namespace;
        let config = self.config.load_full();
        let live = if config.is_exempt(namespace) { None } else { self.live.as_ref() };
        let (settings, are_settings_live) = self.settings(live, namespace).await;
        let (nearby, pod_ports) = (NearbySource::Watches, PodPorts::new());
        let mut inputs =
            Inputs { phase, write, namespace, config: &config, settings, nearby, pod_ports, now: (self.clock)() };
        let judge = |inputs: &Inputs<'_>, index: &Index| {
            pace.with_ration(|ration| self.guarded(review, || inputs.judge(index, ration)))
        };
        let question =
            |ration: Option<&Ration>| Question::about(write, &self.mirror.read().view(namespace).rationed(ration));
        if phase == Phase::Mutate
            && let Some(live) = live
            && let Some(question) = pace.with_ration(question)?
        {
            // A review that proves too long must do so before it has waited for a list, or it would wait twice.
            judge(&inputs, &self.mirror.read())?;
            inputs.nearby = live_reads::nearby(live, &self.mirror, question, namespace).await;
        }
        let outcome = judge(&inputs, &self.mirror.read())?;
        let Some(live) = live else { return Ok(outcome) };
        if !outcome.needs_confirming(write) && outcome.pods_to_read.is_empty() {
            return Ok(outcome);
        }

        // A watch can die without a word, so the Namespace is confirmed along with the witnesses.
        let settings = async {
            if are_settings_live || !outcome.needs_confirming(write) {
                inputs.settings.clone()
            } else if outcome.sets_a_ttl(write) {
                live_reads::settings_in(live.read_afresh(Kind::Namespace, namespace, namespace).await)
            } else {
                live_reads::settings_in(live.read(Kind::Namespace, namespace, namespace).await)
            }
        };
        let reads = WitnessReads::fetch(live, namespace, outcome.witnesses());
        let pod_ports = live.ports(namespace, &outcome.pods_to_read);
        let (reads, settings, pod_ports) = Box::pin(join3(reads, settings, pod_ports)).await;
        (inputs.settings, inputs.pod_ports) = (settings, pod_ports);

        // The index may have moved on meanwhile, so judge again by the one that the reads are compared with.
        let index = self.mirror.read();
        let mut outcome = judge(&inputs, &index)?;
        outcome.confirm(|witness| reads.confirms(witness, &index.view(namespace)));
        Ok(outcome)
    }

    /// The Namespace's settings, or `None` if they are unknown, and whether they were read just now.
    async fn settings(&self, live: Option<&Live>, namespace: &str) -> (Option<NamespaceSettings>, bool) {
        let Some(live) = live else { return (Some(NamespaceSettings::default()), true) };
        if let Some(cached) = self.mirror.read().view(namespace).settings() {
            return (Some(cached.clone()), false);
        }
        (live_reads::settings_in(Box::pin(live.read(Kind::Namespace, namespace, namespace)).await), true)
    }

    /// Runs the rules, and survives a panic in them.
    fn guarded(&self, review: &Review<'_>, rules: impl FnOnce() -> Outcome) -> Outcome {
        catch_unwind(AssertUnwindSafe(rules)).unwrap_or_else(|_| self.unjudged(review, Fault::Panic, "a rule panicked"))
    }

    /// A fault of Ringfence's own is never a reason to block a write.
    fn unjudged(&self, review: &Review<'_>, fault: Fault, cause: &str) -> Outcome {
        self.metrics.count(fault);
        let (uid, namespace) = (one_line(&review.uid, MAX_LOGGED), one_line(&review.namespace, MAX_LOGGED));
        warn!(uid, namespace, cause, "allowed an object unchanged, without judging it");
        Outcome {
            warnings: vec![format!("request {uid} was allowed unchanged, without being judged: {cause}")],
            unjudged: Some((Decision::Warn, format!("not judged: {cause}"))),
            ..Outcome::default()
        }
    }

    /// Counts the decision once for each rule behind it.
    fn count(&self, outcome: &Outcome) {
        let count = |decision: Decision, rule| {
            self.metrics.decisions.get_or_create(&[("decision", decision.name()), ("rule", rule)]).inc();
        };
        let rules = outcome.rules();
        if rules.is_empty() {
            count(outcome.decision(), "none");
        }
        for rule in rules {
            count(outcome.decision_of(rule), rule.name);
        }
    }

    /// Whether this patch is the one that shows something to be writing the labels away.
    fn is_fight(&self, write: Write<'_>, namespace: &str, outcome: &Outcome) -> bool {
        let Write { kind, object, old, .. } = write;
        let relabelled = outcome.decision_if_enforced.is_none() && outcome.has_patched(&edits::OWNER_LABELS);
        // A repair needs the labels whatever the operator does, so there is no entry to advise.
        let is_repaired = || write.owner_settings(&self.config.load(), namespace).selector == SelectorPolicy::Repair;
        // Some operators try a CREATE on each pass, and are content that the object exists.
        let will_fail = || old.is_none() && self.mirror.read().view(namespace).workload(kind, object.name()).is_some();
        relabelled
            && !fights::is_ordinary(write)
            && !will_fail()
            && self.fights.count((namespace, kind, object.name()), Instant::now())
            && !is_repaired()
    }

    /// Queues the Events that an outcome calls for.
    fn tell_owner(&self, write: Write<'_>, namespace: &str, outcome: &Outcome) {
        let mut requests = reporting::event_requests(namespace, outcome);
        if self.is_fight(write, namespace, outcome) {
            self.metrics.fights.inc();
            requests.push(reporting::fight(write, namespace));
        }
        if let Some(events) = &self.events {
            requests.into_iter().for_each(|request| events.publish(request));
        }
    }
}

#[cfg(test)]
impl Reviewer {
    /// One that writes no Events and no log.
    pub fn quiet(config: Config, mirror: Arc<Mirror>, client: Option<kube::Client>, clock: fn() -> SystemTime) -> Self {
        let metrics = Arc::new(Metrics::default());
        Self {
            config: Arc::new(ArcSwap::from_pointee(config)),
            mirror,
            live: client.map(|client| Live::new(client, metrics.clone())),
            events: None,
            fights: Fights::default(),
            metrics,
            log: Lines(tracing_appender::non_blocking(std::io::sink()).0),
            clock,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_in_a_rule_allows_the_object_with_a_warning() {
        let reviewer = Reviewer::quiet(Config::default(), Mirror::detached(Arc::default()), None, SystemTime::now);
        let review =
            Review::decode(include_bytes!("../../tests/data/reviews/deployment-create-mutating.json")).unwrap();

        let outcome = reviewer.guarded(&review, || panic!("a bug"));

        let response: serde_json::Value =
            serde_json::from_slice(&admission::respond(&review.uid, &outcome, &AuditRecord::of(&outcome))).unwrap();
        let response = &response["response"];
        assert_eq!((&response["uid"], &response["allowed"]), (&(*review.uid).into(), &true.into()));
        assert!(response["warnings"][0].as_str().unwrap().contains(&*review.uid));
        assert!(response.get("patch").is_none());
        assert!(reviewer.metrics.encode().contains("ringfence_errors_total{cause=\"panic\"} 1"));
    }
}
