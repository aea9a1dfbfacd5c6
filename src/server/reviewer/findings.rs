//! The second part of a review: judges its selectors on another thread, and confirms a denial with live reads.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use futures::future::join3;
use tokio::{task::spawn_blocking, time::timeout_at};

use super::{Call, Request, Reviewer};
use crate::{
    engine::{IncomingObject, Outcome},
    index::Index,
    kinds::Kind,
    selection::{Nearby, PodPorts},
    server::live_reads::{self, WitnessReads},
};

/// An answer that has a patch waits no longer than this for its namespace's turn.
const PATIENCE_OF_A_PATCH: Duration = Duration::from_millis(200);
/// In the waiting room, a small review counts as this many bytes.
const SMALLEST: usize = 16 << 10;

/// All that a judgement reads.
#[derive(Clone)]
struct Inputs {
    request: Request,
    incoming: Arc<IncomingObject>,
    pod_ports: PodPorts,
}

impl Reviewer {
    /// `None` if the namespace has too many reviews waiting, or the deadline comes first. `size` is that of the body.
    pub(super) async fn findings(
        self: &Arc<Self>,
        call: Call,
        request: Request,
        incoming: IncomingObject,
        patch: &Outcome,
        size: usize,
    ) -> Option<Outcome> {
        let _room = self.queues.waiting_room.take(&request.namespace, size.max(SMALLEST))?;
        let patience = Some(Instant::now() + PATIENCE_OF_A_PATCH).filter(|_| !patch.edits.is_empty());
        let start_by = patience.map_or(call.answer_by, |patience| patience.min(call.answer_by));
        let mut inputs = Inputs { request, incoming: incoming.into(), pod_ports: PodPorts::new() };
        let (mut outcome, mut index) = self.judge_in_turn(inputs.clone(), start_by, call.answer_by).await?;
        let Some(live) =
            self.live_for(&inputs.request).filter(|_| outcome.denial().is_some() || !outcome.pods_to_read.is_empty())
        else {
            return Some(outcome);
        };

        // A watch can die without a word, so the Namespace is confirmed along with the objects that a denial rests on.
        let (request, deadline) = (&inputs.request, call.answer_by.into());
        let namespace = &*request.namespace;
        let settings = async {
            if request.are_settings_live || outcome.denial().is_none() {
                return request.settings.clone();
            }
            live_reads::settings_by(deadline, live.read(Kind::Namespace, namespace, namespace)).await
        };
        let reads = join3(
            WitnessReads::fetch(live, &request.config.kinds, namespace, outcome.witnesses()),
            settings,
            live.ports(namespace, &outcome.pods_to_read),
        );
        let (witnesses, settings, pod_ports) = timeout_at(deadline, reads).await.unwrap_or_default();
        if settings != request.settings || !pod_ports.is_empty() {
            (inputs.request.settings, inputs.pod_ports) = (settings, pod_ports);
            (outcome, index) = self.judge_in_turn(inputs.clone(), call.answer_by, call.answer_by).await?;
        }
        outcome.confirm(|witness| witnesses.confirms(witness, index.view(&inputs.request.namespace)));
        Some(outcome)
    }

    /// Also gives the index that it went by. The turn is over by then, so that a live read holds up no other review.
    async fn judge_in_turn(
        self: &Arc<Self>,
        inputs: Inputs,
        start_by: Instant,
        end_by: Instant,
    ) -> Option<(Outcome, Arc<Index>)> {
        let turn =
            timeout_at(start_by.into(), self.queues.findings.wait(&inputs.request.namespace, 1)).await.ok()??;
        let reviewer = self.clone();
        let judge = move || {
            let (Inputs { request, incoming, pod_ports }, index, _turn) = (inputs, reviewer.cache.snapshot(), turn);
            let view = index.view(&request.namespace);
            (
                reviewer.guarded(&request, || incoming.judge(request.context(view, Nearby::Current(view), &pod_ports))),
                index,
            )
        };
        timeout_at(end_by.into(), spawn_blocking(judge)).await.ok()?.ok()
    }
}
