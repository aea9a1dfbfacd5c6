//! The first part of a review: decodes it, and works out its patch.

use std::time::Instant;

use tokio::time::timeout_at;

use super::{Call, Request, Reviewer};
use crate::{
    admission::{Content, NotAReview, Review},
    config::SelectorPolicy,
    engine::{self, IncomingObject, Outcome, Phase},
    kinds::Kind,
    metrics::Fault,
    model::NamespaceSettings,
    rules::{
        Write,
        edits::{self, Question},
    },
    selection::{Nearby, PodPorts},
    server::{
        body::HeldBody,
        fights,
        live_reads::{self, NearbySource},
        reporting::{self, Logged},
    },
};

pub(super) struct Patched {
    pub request: Request,
    pub outcome: Outcome,
    /// The object whose selectors are still to be judged, if there are any.
    pub incoming: Option<IncomingObject>,
    pub logged: Option<Logged>,
}

impl Reviewer {
    pub(super) async fn patch(&self, call: Call, body: HeldBody) -> Result<Patched, NotAReview> {
        let review = Review::decode(&body.bytes)?;
        let mut request = Request {
            uid: (*review.uid).into(),
            namespace: (*review.namespace).into(),
            is_dry_run: review.dry_run,
            config: self.config.load_full(),
            settings: Some(NamespaceSettings::default()),
            are_settings_live: true,
            now: (self.clock)(),
        };
        let (outcome, incoming) = match (review.write(), &review.content) {
            (Some(write), _) => self.patch_and_confirm(call, write, &mut request).await,
            (None, Content::Unreadable(cause)) => (self.unjudged(&request, Fault::UnreadableObject, cause), None),
            (None, _) => (Outcome::default(), None),
        };
        if let Some(write) = review.write().filter(|write| !review.dry_run && self.is_fight(*write, &request, &outcome))
        {
            self.metrics.fights.inc();
            self.events.iter().for_each(|events| events.publish(reporting::fight(write, &request.namespace)));
        }
        Ok(Patched { request, outcome, incoming, logged: review.write().map(|write| Logged::of(call.phase, write)) })
    }

    async fn patch_and_confirm(
        &self,
        call: Call,
        write: Write<'_>,
        request: &mut Request,
    ) -> (Outcome, Option<IncomingObject>) {
        let Some(live) = self.live_for(request) else {
            return self.patch_by_the_index(call.phase, write, request, &NearbySource::Watches);
        };
        let (namespace, deadline) = (&*request.namespace, call.answer_by.into());
        let (cached, question) = {
            let index = self.cache.read();
            let view = index.view(namespace);
            (view.settings().cloned(), (call.phase == Phase::Mutate).then(|| Question::about(write, view)).flatten())
        };
        request.are_settings_live = cached.is_none();
        request.settings = match cached {
            Some(settings) => Some(settings),
            None => live_reads::settings_by(deadline, live.read(Kind::Namespace, namespace, namespace)).await,
        };
        let mut nearby = NearbySource::Watches;
        if let Some(question) = question {
            let asked = Box::pin(timeout_at(deadline, live_reads::nearby(live, &self.cache, question, namespace)));
            nearby = asked.await.unwrap_or(NearbySource::Nowhere);
        }
        let (outcome, incoming) = self.patch_by_the_index(call.phase, write, request, &nearby);
        if request.are_settings_live || !outcome.needs_confirming(write) {
            return (outcome, incoming);
        }
        // A watch can die without a word, so a TTL or a repair waits for the Namespace as it is now.
        let settings = if outcome.sets_a_ttl(write) {
            live_reads::settings_by(deadline, live.read_afresh(Kind::Namespace, namespace, namespace)).await
        } else {
            live_reads::settings_by(deadline, live.read(Kind::Namespace, namespace, namespace)).await
        };
        request.are_settings_live = true;
        if std::mem::replace(&mut request.settings, settings) == request.settings {
            return (outcome, incoming);
        }
        self.patch_by_the_index(call.phase, write, request, &nearby)
    }

    fn patch_by_the_index(
        &self,
        phase: Phase,
        write: Write<'_>,
        request: &Request,
        nearby: &NearbySource,
    ) -> (Outcome, Option<IncomingObject>) {
        let (index, no_ports, mut incoming) = (self.cache.snapshot(), PodPorts::new(), None);
        let nearby = match nearby {
            NearbySource::Watches => Nearby::LastKnown(index.last_known(&request.namespace)),
            NearbySource::Live(sample) => Nearby::Current(sample.view(&request.namespace)),
            NearbySource::Nowhere => Nearby::Unknown,
        };
        let outcome = self.guarded(request, || {
            let (outcome, to_judge) =
                engine::patch(phase, write, request.context(index.view(&request.namespace), nearby, &no_ports));
            incoming = to_judge;
            outcome
        });
        (outcome, incoming)
    }

    /// Whether this patch is the one that shows something to be writing the labels away.
    fn is_fight(&self, write: Write<'_>, request: &Request, outcome: &Outcome) -> bool {
        let (Write { kind, object, old, .. }, namespace) = (write, &*request.namespace);
        let relabelled = outcome.decision_if_enforced.is_none() && outcome.has_patched(&edits::OWNER_LABELS);
        // A repair needs the labels whatever the operator does, so there is no entry to advise.
        let is_repaired = || write.owner_settings(&request.config, namespace).selector == SelectorPolicy::Repair;
        // Some operators try a CREATE on each pass, and are content that the object exists.
        let will_fail = || old.is_none() && self.cache.read().view(namespace).workload(kind, object.name()).is_some();
        relabelled
            && !fights::is_ordinary(write)
            && !will_fail()
            && self.fights.count((namespace, kind, object.name()), Instant::now())
            && !is_repaired()
    }
}
