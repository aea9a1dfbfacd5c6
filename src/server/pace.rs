//! Keeps long reviews off the thread that answers the ordinary ones, and answers each before its caller gives up.
//!
//! A review only reads until it has its answer, so it can be given up and made again. It has up to three tries:
//!
//! 1. Where it arrives, with a small work budget. Nearly all end here.
//! 2. On another thread, for its patch alone. An object that was only too large for the first try gets a whole one there
//!    before that, with the same work budget.
//! 3. In full, once it is its namespace's turn. If that takes too long, the answer of the second try is sent.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use tokio::{runtime::Handle, task::spawn_blocking, time::timeout_at};

use super::{
    body::Held,
    first_tries::FirstTries,
    reviewer::{Answer, Call, Reviewer, Unanswered},
    turns::{Turn, Turns, namespace_in},
};
use crate::{index::WorkBudget, rules::Write};

/// A larger body takes longer to decode than an ordinary review does in all.
const BRIEF_BYTES: usize = 128 << 10;
const BRIEF_REPLICATED_JOBS: usize = 16;
/// Templates, groups of pods and selectors together.
const BRIEF_OBJECTS: usize = 256;
/// For the second tries, and as many for the third.
const THREADS: usize = 4;
/// An answer that has a patch waits no longer than this for the turn of its third try.
const PATIENCE_OF_A_PATCH: Duration = Duration::from_millis(200);

/// Which try it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    /// Other reviews are waiting for this thread.
    Brief,
    /// The same work budget, but for an object of any size.
    Bounded,
    /// No work budget, and no finding.
    PatchOnly,
    Unhurried,
}

/// Why a try was given up.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum TooLong {
    #[error("the review is too large for a brief try")]
    LargeObject,
    #[error("the review needs more time")]
    MuchWork,
}

/// The threads for each try. Patches have their own, so that they never wait for findings.
pub struct Pacer {
    first_tries: FirstTries,
    patches: Turns,
    findings: Turns,
}

impl Default for Pacer {
    fn default() -> Self {
        Self { first_tries: FirstTries::default(), patches: Turns::of(THREADS), findings: Turns::of(THREADS) }
    }
}

impl Pacer {
    pub async fn review(&self, reviewer: &Arc<Reviewer>, call: Call, body: Held) -> Result<Answer, Unanswered> {
        let first_try = || reviewer.review(call, &body.bytes, Pace::Brief);
        let second_try: &[Pace] = match self.first_tries.make(|| namespace_in(&body.bytes), first_try).await {
            Err(Unanswered::TooLong(TooLong::LargeObject)) => &[Pace::Bounded, Pace::PatchOnly],
            Err(Unanswered::TooLong(TooLong::MuchWork)) => &[Pace::PatchOnly],
            answer => return answer,
        };
        Box::pin(self.review_apart(reviewer, call, Arc::new(body), second_try)).await
    }

    async fn review_apart(
        &self,
        reviewer: &Arc<Reviewer>,
        call: Call,
        body: Arc<Held>,
        second_try: &'static [Pace],
    ) -> Result<Answer, Unanswered> {
        let namespace = namespace_in(&body.bytes);
        let on_a_thread = |turn: Turn, paces: &'static [Pace]| {
            let (reviewer, body) = (reviewer.clone(), body.clone());
            let tries = spawn_blocking(move || {
                let _turn = turn;
                let mut answers =
                    paces.iter().map(|pace| Handle::current().block_on(reviewer.review(call, &body.bytes, *pace)));
                let finished = answers.find(|answer| !matches!(answer, Err(Unanswered::TooLong(_))));
                finished.unwrap_or(Err(TooLong::MuchWork.into()))
            });
            async { tries.await? }
        };
        let turn = self.patches.wait(&namespace).await.ok_or(TooLong::MuchWork)?;
        let so_far = on_a_thread(turn, second_try).await?;
        if so_far.decided.is_whole {
            return Ok(so_far);
        }

        let start_by = if so_far.decided.has_a_patch() {
            call.answer_by.min(Instant::now() + PATIENCE_OF_A_PATCH)
        } else {
            call.answer_by
        };
        let turn = self.findings.wait_if_there_is_room(&namespace, body.bytes.len());
        let Ok(Some(turn)) = timeout_at(start_by.into(), turn).await else { return Ok(so_far) };
        if call.answer_by <= Instant::now() {
            return Ok(so_far);
        }
        timeout_at(call.answer_by.into(), on_a_thread(turn, &[Pace::Unhurried])).await.unwrap_or(Ok(so_far))
    }
}

impl Pace {
    pub fn allows_body(self, body: &[u8]) -> Result<(), TooLong> {
        self.allows(body.len() <= BRIEF_BYTES)
    }

    pub fn allows_write(self, write: Write<'_>) -> Result<(), TooLong> {
        let mut specs = [write.object].into_iter().chain(write.old).filter_map(|object| object.spec.as_ref());
        self.allows(specs.all(|spec| spec.replicated_jobs.len() <= BRIEF_REPLICATED_JOBS))
    }

    /// Lends a try its work budget, if it has one. What was made of one that ran out is thrown away.
    pub fn with_work_budget<T>(self, look: impl FnOnce(Option<&WorkBudget>) -> T) -> Result<T, TooLong> {
        let work_budget = WorkBudget::of(BRIEF_OBJECTS);
        let seen = look(matches!(self, Self::Brief | Self::Bounded).then_some(&work_budget));
        if work_budget.is_spent() { Err(TooLong::MuchWork) } else { Ok(seen) }
    }

    fn allows(self, is_small: bool) -> Result<(), TooLong> {
        if is_small || self != Self::Brief { Ok(()) } else { Err(TooLong::LargeObject) }
    }
}

#[cfg(test)]
mod tests {
    use ringfence_test_support::objects::{Build, cache, review, service, workload};
    use serde_json::{Value, json};

    use super::*;
    use crate::{cluster::ClusterCache, config::Config, engine::Phase, index::Reduced, kinds::Kind};

    /// The namespace `busy` has more instances under one leaky Service than a work budget allows.
    fn reviewer() -> Arc<Reviewer> {
        let cache = ClusterCache::detached(Arc::default());
        let instances = (0..BRIEF_OBJECTS + 1).map(|number| (Kind::StatefulSet, instance(&format!("cache-{number}"))));
        for (kind, object) in instances.chain([(Kind::Service, leak())]) {
            let (name, json) = (object["metadata"]["name"].as_str().unwrap(), object.to_string());
            cache.put(kind, "busy", name, Reduced::new(kind, &serde_json::from_str(&json).unwrap(), &[]));
        }
        Arc::new(Reviewer::quiet(Config::default(), cache, None, std::time::SystemTime::now))
    }

    fn instance(name: &str) -> Value {
        workload("StatefulSet", name, json!({"app": "cache", "instance": name})).owned_by(&cache(name))
    }

    fn leak() -> Value {
        service("cache-0", json!({"app": "cache"})).owned_by(&cache("cache-0"))
    }

    async fn ask(pacer: &Pacer, phase: Phase, review: Value, timeout: Duration) -> Value {
        let (reviewer, call) = (reviewer(), Call { phase, answer_by: Instant::now() + timeout });
        let answer = pacer.review(&reviewer, call, Held::unbudgeted(review.to_string().into())).await.unwrap();
        serde_json::from_slice::<Value>(&answer.body).unwrap()["response"].take()
    }

    const NO_HURRY: Duration = Duration::from_secs(3600);

    #[tokio::test]
    async fn a_patch_is_sent_without_its_findings_while_its_namespace_is_busy_and_says_so() {
        let (pacer, create) = (Pacer::default(), review("busy", &instance("new"), None));
        let at_rest = ask(&pacer, Phase::Mutate, create.clone(), NO_HURRY).await;
        assert!(at_rest["warnings"][0].as_str().unwrap().contains("crosses-owners"), "{at_rest}");

        let _another_review = pacer.findings.wait("busy").await;
        let meanwhile = ask(&pacer, Phase::Mutate, create, NO_HURRY).await;
        assert!(meanwhile["patch"].is_string() && meanwhile["patch"] == at_rest["patch"]);
        assert!(meanwhile["warnings"][0].as_str().unwrap().contains("no selector was judged"), "{meanwhile}");
    }

    #[tokio::test]
    async fn a_verdict_waits_for_its_turn_only_as_long_as_its_caller_does() {
        let (pacer, create) = (Pacer::default(), review("busy", &leak(), None));
        assert_eq!(ask(&pacer, Phase::Validate, create.clone(), NO_HURRY).await["allowed"], false);

        let _another_review = pacer.findings.wait("busy").await;
        let late = ask(&pacer, Phase::Validate, create, Duration::from_millis(10)).await;
        assert_eq!(late["allowed"], true);
        assert!(late["auditAnnotations"]["reason"].as_str().unwrap().contains("no selector was judged"), "{late}");
    }

    #[tokio::test]
    async fn a_large_restore_needs_none_of_the_threads_that_look_for_findings() {
        let pacer = Pacer { findings: Turns::of(0), ..Pacer::default() };
        let plain = workload("Deployment", "web", json!({"app": "web"})).annotated("note", &"x".repeat(BRIEF_BYTES));
        let stored =
            plain.clone().annotated("ringfence/injected", "team").with("/spec/template/metadata/labels/team", "a");
        let answer = ask(&pacer, Phase::Mutate, review("quiet", &plain, Some(&stored)), NO_HURRY).await;
        assert!(answer["patch"].is_string() && answer["warnings"].is_null(), "{answer}");
    }
}
