//! Judges what is stored, as the server may tell it to tenants.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use crate::{
    cluster::{Live, Mirror},
    config::Config,
    engine::{Engine, Outcome},
    metrics::{Fault, Metrics},
    model::ObjectId,
    rules::PodPorts,
};

/// For one Service, the ports of this many pods are read at most. Those of the rest stay unknown.
const MOST_PODS_READ: usize = 64;

/// What the scan needs for a verdict.
pub struct Judge {
    pub mirror: Arc<Mirror>,
    pub live: Live,
    pub metrics: Arc<Metrics>,
}

impl Judge {
    /// The outcome for each object of a namespace that has findings.
    pub async fn namespace(&self, config: &Config, namespace: &str) -> Vec<Outcome> {
        let mut subjects = Engine::new(config, &self.mirror.read()).subjects(namespace);
        subjects.sort();
        let mut outcomes = Vec::new();
        for subject in &subjects {
            outcomes.extend(self.object(config, namespace, subject).await.filter(|it| !it.findings.is_empty()));
        }
        outcomes
    }

    /// The index has no ports for pods, and an injected sidecar has some that no template shows. So where they could
    /// make or undo a finding, this reads them and judges again.
    async fn object(&self, config: &Config, namespace: &str, subject: &ObjectId) -> Option<Outcome> {
        let mut pod_ports = PodPorts::new();
        loop {
            let judge = || {
                self.mirror.read_in_turn(|index| {
                    Engine::new(config, index).for_tenants(&pod_ports).judge_stored(namespace, subject)
                })
            };
            let outcome =
                catch_unwind(AssertUnwindSafe(judge)).inspect_err(|_| self.metrics.count(Fault::Panic)).ok()??;
            let known = pod_ports.len();
            if known < MOST_PODS_READ {
                pod_ports.extend(self.live.ports(namespace, &outcome.pods_to_read).await);
            }
            if pod_ports.len() == known {
                return Some(outcome);
            }
        }
    }
}
