//! Judges what is stored, as the server may tell it to tenants.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use crate::{
    cluster::Live,
    config::Config,
    engine::{Engine, Outcome},
    index::Index,
    metrics::{Fault, Metrics},
    model::ObjectId,
    selection::PodPorts,
};

/// Each round reads the ports of up to 8 pods for a Service. Those of the rest stay unknown.
const MOST_ROUNDS: usize = 8;

/// What the scan needs for a verdict, besides the index.
pub struct Judge {
    pub live: Live,
    pub metrics: Arc<Metrics>,
}

/// Some objects of one namespace that are to be judged.
pub struct Batch<'a> {
    pub config: &'a Config,
    pub index: &'a Index,
    pub namespace: &'a str,
    pub subjects: &'a [ObjectId],
    /// The writer asks for this, for one object at a time.
    pub wants_advice: bool,
}

impl Judge {
    /// The outcome for each subject, and whether every read succeeded that they asked for.
    ///
    /// The index has no ports for pods, and an injected sidecar has some that no template shows. So where they could
    /// make or undo a finding, this reads them and judges again.
    pub async fn outcomes(&self, batch: &Batch<'_>) -> (Vec<Outcome>, bool) {
        let mut pod_ports = PodPorts::new();
        let mut outcomes = self.guarded(batch, batch.subjects, &pod_ports);
        for _ in 0..MOST_ROUNDS {
            let asking = Vec::from_iter((0..outcomes.len()).filter(|it| !outcomes[*it].pods_to_read.is_empty()));
            if asking.is_empty() {
                break;
            }
            let mut has_read_all = true;
            for pods in asking.iter().map(|it| &outcomes[*it].pods_to_read) {
                let read = self.live.ports(batch.namespace, pods).await;
                has_read_all = read.len() == pods.len();
                pod_ports.extend(read);
                // Each further read might wait for its whole deadline.
                if !has_read_all {
                    break;
                }
            }
            let subjects = Vec::from_iter(asking.iter().map(|it| batch.subjects[*it].clone()));
            for (position, outcome) in asking.into_iter().zip(self.guarded(batch, &subjects, &pod_ports)) {
                outcomes[position] = outcome;
            }
            if !has_read_all {
                return (outcomes, false);
            }
        }
        (outcomes, true)
    }

    /// If a rule panics, these objects have no findings, and the others are still judged.
    fn guarded(&self, batch: &Batch<'_>, subjects: &[ObjectId], pod_ports: &PodPorts) -> Vec<Outcome> {
        let engine = Engine::new(batch.config, batch.index).for_tenants(pod_ports).advising(batch.wants_advice);
        let engine = engine.with_directory(!batch.wants_advice);
        catch_unwind(AssertUnwindSafe(|| engine.judge_stored(batch.namespace, subjects))).unwrap_or_else(|_| {
            self.metrics.count(Fault::Panic);
            subjects.iter().map(|_| Outcome::default()).collect()
        })
    }
}
