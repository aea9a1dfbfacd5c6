//! Answers one review: gathers what the rules need, runs them, and tells the log and the owner.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    time::Instant,
};

use arc_swap::ArcSwap;
use futures::future::{join, join_all};
use tracing::warn;

use super::{
    fights::{self, Fights},
    reporting::{self, MAX_LOGGED},
};
use crate::{
    admission::{self, Content, Decision, NotAReview, Outcome, Phase, Review},
    cluster::{Events, Live, Mirror, Read},
    config::{Config, SelectorPolicy},
    index::{Index, Reduced},
    metrics::{Fault, Metrics},
    model::{Kind, Map, NamespaceSettings, Owner, Rule, View, text::one_line},
    rules::{Context, Limits, Nearby, Subject, edits::Question},
};

pub struct Reviewer {
    pub config: Arc<ArcSwap<Config>>,
    pub mirror: Arc<Mirror>,
    /// Both are `None` when there is no cluster.
    pub live: Option<Live>,
    pub events: Option<Events>,
    pub fights: Fights,
    pub metrics: Arc<Metrics>,
}

/// What came of asking the API server about the objects around a new workload.
enum Answer {
    /// There was no need to ask, or no answer, so the index decides.
    NotAsked,
    Current(Box<Index>),
    /// There was no answer, and the index has nothing to go by.
    NeverKnown,
}

impl Answer {
    fn index(&self) -> Option<&Index> {
        if let Self::Current(index) = self { Some(index) } else { None }
    }
}

fn settings_of(read: Read) -> Option<NamespaceSettings> {
    match read {
        Read::Found(object) => {
            let Reduced::Namespace(settings) = &*object else { return None };
            Some(settings.clone())
        }
        Read::Gone => Some(NamespaceSettings::default()),
        Read::Unknown => None,
    }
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
            reporting::log(phase, subject, &review, &outcome, &record);
            if !review.dry_run {
                self.tell_owner(subject, &review.namespace, &outcome);
            }
        }
        let rules = outcome.rules();
        let by_rule = rules.iter().map(|rule| (outcome.decision_of(*rule).name(), rule.name()));
        for (decision, rule) in by_rule.chain(rules.is_empty().then_some((record.decision, "none"))) {
            self.metrics.decisions.get_or_create(&[("decision", decision), ("rule", rule)]).inc();
        }
        self.metrics.latency.get_or_create(&[("phase", phase.name())]).observe(started.elapsed().as_secs_f64());
        Ok(response)
    }

    async fn decide(&self, phase: Phase, subject: Subject<'_>, review: &Review<'_>) -> Outcome {
        let namespace = &*review.namespace;
        let config = self.config.load_full();
        let live = self.live.as_ref().filter(|_| !config.is_exempt(namespace));
        let (settings, is_settings_live) = self.settings(live, namespace).await;
        let answer = match live.filter(|_| phase == Phase::Mutate) {
            Some(live) => self.ask_about_nearby(live, subject, namespace).await,
            None => Answer::NotAsked,
        };
        let evaluate = |index: &Index, settings: Option<&NamespaceSettings>| {
            let (view, last_known) = (index.view(namespace), index.last_known(namespace));
            let current = answer.index().map(|index| index.view(namespace));
            let nearby = match (&current, &answer) {
                (Some(current), _) => Nearby::Current(current),
                (None, Answer::NeverKnown) => Nearby::Unknown,
                (None, _) => Nearby::LastKnown(&last_known),
            };
            let context = Context { config: &config, namespace: settings, view: &view, nearby, limits: Limits::REVIEW };
            self.guarded(review, || admission::evaluate(phase, subject, namespace, context))
        };
        let outcome = evaluate(&self.mirror.read(), settings.as_ref());
        let sets_ttl = subject.old.is_none() && outcome.has_patched(Rule::Ttl);
        let is_drastic =
            sets_ttl || outcome.denial().is_some() || (subject.old.is_none() && outcome.has_patched(Rule::Repair));
        let Some(live) = live.filter(|_| is_drastic) else { return outcome };

        // A watch can die without a word, so the Namespace is confirmed along with the evidence.
        let witnesses = outcome.witnesses();
        let reads = join_all(witnesses.iter().map(|(kind, name)| Box::pin(live.read(*kind, namespace, name))));
        let confirmed = async {
            if is_settings_live {
                settings.clone()
            } else if sets_ttl {
                settings_of(live.read_afresh(Kind::Namespace, namespace, namespace).await)
            } else {
                settings_of(live.read(Kind::Namespace, namespace, namespace).await)
            }
        };
        let (reads, settings) = Box::pin(join(reads, confirmed)).await;
        // The index may have moved on meanwhile, so judge again by the one that the reads are compared with.
        let index = self.mirror.read();
        let view = index.view(namespace);
        let mut outcome = evaluate(&index, settings.as_ref());
        outcome.confirm(|kind, name| {
            let mut reads = witnesses.iter().zip(&reads).filter(|(witness, _)| witness.0 == kind && witness.1 == name);
            reads.any(|(_, read)| matches!(read, Read::Found(object) if view.has(object)))
        });
        outcome
    }

    /// The Namespace's settings, or `None` if they are unknown, and whether they were read just now.
    async fn settings(&self, live: Option<&Live>, namespace: &str) -> (Option<NamespaceSettings>, bool) {
        let Some(live) = live else { return (Some(NamespaceSettings::default()), true) };
        if let Some(cached) = self.mirror.read().view(namespace).settings() {
            return (Some(cached.clone()), false);
        }
        (settings_of(Box::pin(live.read(Kind::Namespace, namespace, namespace)).await), true)
    }

    async fn ask_about_nearby(&self, live: &Live, subject: Subject<'_>, namespace: &str) -> Answer {
        let Some(question) = Question::about(subject, &self.mirror.read().view(namespace)) else {
            return Answer::NotAsked;
        };
        let index = match &question {
            Question::Orphans(kinds, labels) => Box::pin(live.sample(kinds, namespace, labels)).await,
            Question::Parent(kind, name) => {
                let mut index = Index::default();
                match Box::pin(live.read(*kind, namespace, name)).await {
                    Read::Found(parent) => index.put(*kind, namespace, name, Some((*parent).clone())),
                    Read::Gone => {}
                    Read::Unknown => return Answer::NeverKnown,
                }
                Some(index)
            }
        };
        match index {
            Some(index) => Answer::Current(Box::new(index)),
            None if question.kinds().iter().all(|kind| self.mirror.has_synced(*kind)) => Answer::NotAsked,
            None => Answer::NeverKnown,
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

    /// Whether this patch is the one that shows something to be writing the labels away.
    fn is_fight(&self, subject: Subject<'_>, namespace: &str, outcome: &Outcome) -> bool {
        let Subject { kind, object, old, .. } = subject;
        let relabelled = outcome.would.is_none() && outcome.has_patched(Rule::OwnerLabels);
        // A repair needs the labels whatever the operator does, so there is no entry to advise.
        let is_repaired = || {
            self.config.load().treatment(object.owner().map(Owner::from).as_ref(), Map::EMPTY).selector
                == SelectorPolicy::Repair
        };
        // Some operators try a CREATE on each pass, and are content that the object exists.
        let will_fail = || old.is_none() && self.mirror.read().view(namespace).workload(kind, object.name()).is_some();
        relabelled
            && !fights::is_ordinary(subject)
            && !is_repaired()
            && !will_fail()
            && self.fights.count((namespace, kind, object.name()), Instant::now())
    }

    fn tell_owner(&self, subject: Subject<'_>, namespace: &str, outcome: &Outcome) {
        let mut notices = reporting::findings(namespace, outcome);
        if self.is_fight(subject, namespace, outcome) {
            self.metrics.fights.inc();
            notices.push(reporting::fight(subject, namespace));
        }
        if let Some(events) = &self.events {
            notices.into_iter().for_each(|notice| events.publish(notice));
        }
    }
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
