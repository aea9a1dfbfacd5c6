//! Answers one review, in two parts: its patch, and then the findings on its selectors.
//!
//! The patch is worked out where the request arrives. The findings may take long, so they are worked out on another
//! thread, in the namespace's turn. If that is not done by the deadline, the patch is sent without them.

mod findings;
mod patch;

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    time::{Instant, SystemTime},
};

use arc_swap::ArcSwap;
use tokio::{
    runtime::Handle,
    task::{JoinError, spawn_blocking},
};
use tracing::warn;

use super::{
    body::HeldBody,
    fights::Fights,
    reporting::{self, MAX_LOGGED},
    turns::{Turns, namespace_in},
};
use crate::{
    admission::{self, AuditRecord, NotAReview},
    cluster::{ClusterCache, Events, Live},
    config::Config,
    engine::{Decision, Outcome, Phase},
    index::View,
    metrics::{Fault, Metrics},
    model::NamespaceSettings,
    selection::{Audience, Context, Limits, Moment, Nearby, PodPorts},
    text::one_line,
};

/// A larger body takes so long to decode that a flood of them would hold up the thread that answers all others.
const LARGE_BODY: usize = 32 << 10;
/// For findings, and as many for the patches of large bodies, which must never wait for findings.
const THREADS: usize = 4;
/// How many bytes of one namespace's reviews may wait for their findings, and of all namespaces'.
const ROOM: [usize; 2] = [4 << 20, 32 << 20];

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
    pub queues: Queues,
}

/// Where reviews wait for their namespace's turn.
pub struct Queues {
    patches: Turns,
    findings: Turns,
    waiting_room: Turns,
}

impl Default for Queues {
    fn default() -> Self {
        let [of_one, of_all] = ROOM;
        Self {
            patches: Turns::new(THREADS, 1),
            findings: Turns::new(THREADS, 1),
            waiting_room: Turns::new(of_all, of_one),
        }
    }
}

/// Why a request got no verdict.
#[derive(Debug, thiserror::Error)]
pub enum Unanswered {
    #[error(transparent)]
    NotAReview(#[from] NotAReview),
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

/// What both parts of a review go by. It owns its text, so it outlives the request's body.
#[derive(Clone)]
struct Request {
    uid: String,
    namespace: String,
    is_dry_run: bool,
    config: Arc<Config>,
    /// `None` if the Namespace can't be read.
    settings: Option<NamespaceSettings>,
    /// They were read for this review, and are not from the index.
    are_settings_live: bool,
    now: SystemTime,
}

impl Request {
    fn context<'a>(&'a self, view: View<'a>, nearby: Nearby<'a>, pod_ports: &'a PodPorts) -> Context<'a> {
        Context {
            config: &self.config,
            namespace: &self.namespace,
            settings: self.settings.as_ref(),
            view,
            before: None,
            nearby,
            limits: Limits::REVIEW,
            moment: Moment::Admission(self.now),
            pod_ports,
            audience: Audience::Tenant,
            wants_advice: true,
        }
    }
}

impl Reviewer {
    /// Gives the AdmissionReview to send back, and tells the log, the metrics and the owner.
    pub async fn review(self: &Arc<Self>, call: Call, body: HeldBody) -> Result<Vec<u8>, Unanswered> {
        let size = body.bytes.len();
        // Whether to repair a Service depends on all that it selects.
        let may_repair = call.phase == Phase::Mutate && self.config.load().repairs_any_service();
        let patch::Patched { request, mut outcome, incoming, logged } = if size > LARGE_BODY || may_repair {
            let (turn, reviewer) = (self.queues.patches.wait(&namespace_in(&body.bytes), 1).await, self.clone());
            let patch = move || (Handle::current().block_on(reviewer.patch(call, body)), turn).0;
            spawn_blocking(patch).await??
        } else {
            self.patch(call, body).await?
        };
        if let Some(incoming) = incoming {
            let findings = Box::pin(self.findings(call, request.clone(), incoming, &outcome, size)).await;
            if findings.is_none() {
                self.metrics.count(Fault::Busy);
            }
            outcome.add_findings(findings);
        }
        let record = AuditRecord::of(&outcome);
        let answer = admission::respond(&request.uid, &outcome, &record);
        self.tell(&request, &outcome);
        if let Some(logged) = logged.filter(|logged| logged.is_worth_a_line(&outcome, &record)) {
            // Over HTTP/1.1, which a `service:` reference speaks, the answer is sent before another task runs.
            tokio::spawn(async move { logged.write(&request.uid, &request.namespace, request.is_dry_run, &record) });
        }
        Ok(answer)
    }

    /// Queues the Events, and counts the decision once for each rule behind it.
    fn tell(&self, request: &Request, outcome: &Outcome) {
        if let Some(events) = self.events.as_ref().filter(|_| !request.is_dry_run) {
            reporting::event_requests(&request.namespace, outcome).into_iter().for_each(|event| events.publish(event));
        }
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

    /// The API server, unless there is none or Ringfence must stay out of the namespace's way.
    fn live_for(&self, request: &Request) -> Option<&Live> {
        self.live.as_ref().filter(|_| !request.config.is_exempt(&request.namespace))
    }

    /// Runs the rules, and survives a panic in them.
    fn guarded(&self, request: &Request, rules: impl FnOnce() -> Outcome) -> Outcome {
        catch_unwind(AssertUnwindSafe(rules))
            .unwrap_or_else(|_| self.unjudged(request, Fault::Panic, "a rule panicked"))
    }

    /// A fault of Ringfence's own is never a reason to block a write.
    fn unjudged(&self, request: &Request, fault: Fault, cause: &str) -> Outcome {
        self.metrics.count(fault);
        let (uid, namespace) = (one_line(&request.uid, MAX_LOGGED), one_line(&request.namespace, MAX_LOGGED));
        warn!(uid, namespace, cause, "allowed an object unchanged, without judging it");
        Outcome {
            warnings: vec![format!("request {uid} was allowed unchanged, without being judged: {cause}")],
            unjudged: Some((Decision::Warn, format!("not judged: {cause}"))),
            ..Outcome::default()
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
            queues: Queues::default(),
        }
    }
}

#[cfg(test)]
mod tests;
