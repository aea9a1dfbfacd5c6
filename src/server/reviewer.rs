//! Answers one review: gathers what the rules need, runs them, and tells the log and the owner.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    time::{Instant, SystemTime},
};

use arc_swap::ArcSwap;
use futures::future::join3;
use tokio::{task::JoinError, time::timeout_at};
use tracing::warn;

use super::{
    fights::{self, Fights},
    live_reads::{self, NearbySource, WitnessReads},
    pace::{Pace, TooLong},
    reporting::{self, Logged, MAX_LOGGED},
};
use crate::{
    admission::{self, AuditRecord, Content, NotAReview, Review},
    cluster::{ClusterCache, EventRequest, Events, Live},
    config::{Config, SelectorPolicy},
    engine::{self, Decision, Outcome, Phase},
    index::{Index, WorkBudget},
    kinds::Kind,
    metrics::{Fault, Metrics},
    model::{NamespaceSettings, View},
    rules::{
        Write,
        edits::{self, Question},
    },
    selection::{Audience, Context, Limits, Moment, Nearby, PodPorts},
    text::one_line,
};

/// All that the server needs to answer a review.
pub struct Reviewer {
    pub config: Arc<ArcSwap<Config>>,
    /// The index, which the watches keep up to date.
    pub cache: Arc<ClusterCache>,
    /// Reads single objects from the API server. `None` when there is no cluster.
    pub live: Option<Live>,
    /// `None` when there is no cluster.
    pub events: Option<Events>,
    pub fights: Fights,
    pub metrics: Arc<Metrics>,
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
    #[error(transparent)]
    Panic(#[from] JoinError),
}

/// One call from the API server.
#[derive(Clone, Copy)]
pub struct Call {
    pub phase: Phase,
    /// A later answer might come after the API server has given up.
    pub answer_by: Instant,
}

/// What a try has made of a review.
pub struct Answer {
    /// The AdmissionReview to send back.
    pub body: Vec<u8>,
    pub decided: Decided,
}

/// What is to be told of an answer. Nobody hears of it until [`Reviewer::tell`] is given it.
pub struct Decided {
    /// Unless it is whole, it has the patch and no findings.
    pub is_whole: bool,
    outcome: Outcome,
    record: AuditRecord,
    logged: Option<Logged>,
    events: Vec<EventRequest>,
}

impl Decided {
    pub fn has_a_patch(&self) -> bool {
        !self.outcome.edits.is_empty()
    }

    pub fn has_a_log_line(&self) -> bool {
        self.logged.is_some()
    }
}

/// What has been gathered for one review, besides the index.
struct Inputs<'a> {
    phase: Phase,
    pace: Pace,
    write: Write<'a>,
    namespace: &'a str,
    config: &'a Config,
    settings: Option<NamespaceSettings>,
    nearby: NearbySource,
    pod_ports: PodPorts,
    now: SystemTime,
}

impl Inputs<'_> {
    fn judge(&self, index: &Index, work_budget: Option<&WorkBudget>) -> Outcome {
        let (last_known, current);
        let nearby = match &self.nearby {
            NearbySource::Watches => {
                last_known = index.last_known(self.namespace).within(work_budget);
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
            view: &index.view(self.namespace).within(work_budget),
            nearby,
            limits: Limits::REVIEW,
            moment: Moment::Admission(self.now),
            pod_ports: &self.pod_ports,
            audience: Audience::Tenant,
            wants_advice: true,
        };
        if self.pace == Pace::PatchOnly {
            engine::patch_unjudged(self.phase, self.write, context)
        } else {
            engine::judge_write(self.phase, self.write, context)
        }
    }
}

impl Reviewer {
    /// Makes one try at a request's body.
    pub async fn review(&self, call: Call, body: &[u8], pace: Pace) -> Result<Answer, Unanswered> {
        pace.allows_body(body)?;
        let review = Review::decode(body)?;
        let outcome = match (review.write(), &review.content) {
            (Some(write), _) => self.judge_and_confirm(call, write, &review, pace).await?,
            (None, Content::Unreadable(cause)) => self.unjudged(&review, Fault::UnreadableObject, cause),
            (None, _) => Outcome::default(),
        };
        let record = AuditRecord::of(&outcome);
        let mut events = Vec::new();
        if let Some(write) = review.write().filter(|_| !review.dry_run) {
            events = reporting::event_requests(&review.namespace, &outcome);
            // An unhurried try repeats the patch of the one before it.
            if pace != Pace::Unhurried {
                self.look_for_a_fight(write, &review.namespace, &outcome);
            }
        }
        let body = admission::respond(&review.uid, &outcome, &record);
        let logged = Logged::of(call.phase, &review, &outcome, &record);
        Ok(Answer { body, decided: Decided { is_whole: pace != Pace::PatchOnly, outcome, record, logged, events } })
    }

    /// Tells the log, the metrics and the owner of the answer that was sent.
    pub fn tell(&self, decided: Decided) {
        if let Some(logged) = decided.logged {
            logged.write(&decided.record);
        }
        decided.events.into_iter().for_each(|request| self.publish(request));
        self.count(&decided.outcome);
        if !decided.is_whole {
            self.metrics.count(Fault::Busy);
        }
    }

    /// Judges a write by the index. If that would deny, repair or set a TTL, or needs some pods' ports, reads live and
    /// judges again.
    async fn judge_and_confirm(
        &self,
        call: Call,
        write: Write<'_>,
        review: &Review<'_>,
        pace: Pace,
    ) -> Result<Outcome, TooLong> {
        pace.allows_write(write)?;
        let (namespace, phase, deadline) = (&*review.namespace, call.phase, call.answer_by.into());
        let config = self.config.load_full();
        let live = if config.is_exempt(namespace) { None } else { self.live.as_ref() };
        let (settings, are_settings_live) = self.settings(live, namespace, call).await;
        let (nearby, pod_ports) = (NearbySource::Watches, PodPorts::new());
        let mut inputs =
            Inputs { phase, pace, write, namespace, config: &config, settings, nearby, pod_ports, now: (self.clock)() };
        let judge = |inputs: &Inputs<'_>, index: &Index| {
            pace.with_work_budget(|work_budget| self.guarded(review, || inputs.judge(index, work_budget)))
        };
        let question =
            |index: &Index| pace.with_work_budget(|it| Question::about(write, &index.view(namespace).within(it)));
        if phase == Phase::Mutate
            && let Some(live) = live
            && let Some(question) = self.with_index(pace, question)?
        {
            // A review that proves too long must do so before it has waited for a list, or it would wait twice.
            self.with_index(pace, |index| judge(&inputs, index))?;
            let asked = Box::pin(timeout_at(deadline, live_reads::nearby(live, &self.cache, question, namespace)));
            inputs.nearby = asked.await.unwrap_or(NearbySource::Nowhere);
        }
        let outcome = self.with_index(pace, |index| judge(&inputs, index))?;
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
        let (reads, settings, pod_ports) =
            Box::pin(timeout_at(deadline, join3(reads, settings, pod_ports))).await.unwrap_or_default();
        (inputs.settings, inputs.pod_ports) = (settings, pod_ports);

        // The index may have moved on meanwhile, so judge again by the one that the reads are compared with.
        self.with_index(pace, |index| {
            let mut outcome = judge(&inputs, index)?;
            outcome.confirm(|witness| reads.confirms(witness, &index.view(namespace)));
            Ok(outcome)
        })
    }

    /// The watches wait only for a brief review. A snapshot for each of those would make them copy all the time.
    fn with_index<T>(&self, pace: Pace, look: impl FnOnce(&Index) -> T) -> T {
        if pace == Pace::Brief { look(&self.cache.read()) } else { look(&self.cache.snapshot()) }
    }

    /// The Namespace's settings, or `None` if they are unknown, and whether they were read just now.
    async fn settings(&self, live: Option<&Live>, namespace: &str, call: Call) -> (Option<NamespaceSettings>, bool) {
        let Some(live) = live else { return (Some(NamespaceSettings::default()), true) };
        if let Some(cached) = self.cache.read().view(namespace).settings() {
            return (Some(cached.clone()), false);
        }
        let read = Box::pin(timeout_at(call.answer_by.into(), live.read(Kind::Namespace, namespace, namespace))).await;
        (read.ok().and_then(live_reads::settings_in), true)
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
        let will_fail = || old.is_none() && self.cache.read().view(namespace).workload(kind, object.name()).is_some();
        relabelled
            && !fights::is_ordinary(write)
            && !will_fail()
            && self.fights.count((namespace, kind, object.name()), Instant::now())
            && !is_repaired()
    }

    fn look_for_a_fight(&self, write: Write<'_>, namespace: &str, outcome: &Outcome) {
        if self.is_fight(write, namespace, outcome) {
            self.metrics.fights.inc();
            self.publish(reporting::fight(write, namespace));
        }
    }

    fn publish(&self, request: EventRequest) {
        if let Some(events) = &self.events {
            events.publish(request);
        }
    }
}

#[cfg(test)]
impl Reviewer {
    /// One that writes no Events.
    pub fn quiet(
        config: Config,
        cache: Arc<ClusterCache>,
        client: Option<kube::Client>,
        clock: fn() -> SystemTime,
    ) -> Self {
        let metrics = Arc::new(Metrics::default());
        Self {
            config: Arc::new(ArcSwap::from_pointee(config)),
            cache,
            live: client.map(|client| Live::new(client, metrics.clone())),
            events: None,
            fights: Fights::new(),
            metrics,
            clock,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_in_a_rule_allows_the_object_with_a_warning() {
        let reviewer =
            Reviewer::quiet(Config::default(), ClusterCache::detached(Arc::default()), None, SystemTime::now);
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
