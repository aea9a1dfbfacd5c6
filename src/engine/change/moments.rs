//! The pods that run before a change, where files don't show them, and after its rollouts.

use super::Change;
use crate::{
    index::{Reduced, Rollout, imagined_pods},
    kinds::Kind,
    model::Workload,
};

impl Change<'_> {
    /// Gives each Rollout that has a `workloadRef` the template that it makes its pods from.
    pub(super) fn lend_templates(&mut self) {
        for namespace in &self.namespaces {
            for index in [&mut self.before, &mut self.written] {
                let view = index.view(namespace);
                let borrowers = view.all_workloads().filter(|it| it.templates.is_empty() && it.kind != Kind::Canary);
                let lent = borrowers
                    .filter_map(|it| Some(Workload { templates: view.target_of(it)?.templates.clone(), ..it.clone() }));
                for workload in Vec::from_iter(lent) {
                    index.put(workload.kind, namespace, "", Some(Reduced::Workload(workload)));
                }
            }
        }
    }

    /// Gives pods to each old server that has none, both before the change and just after its writes.
    pub(super) fn imagine_the_old_pods(&mut self) {
        let (before, written) = (self.before.clone(), self.written.clone());
        for namespace in &self.namespaces {
            let (old, new) = (before.view(namespace), written.view(namespace));
            let runs = |it: &&Workload| it.kind.is_long_running() && it.replicas != Some(0);
            for workload in old.all_workloads().filter(runs).filter(|it| old.pods_of(it).next().is_none()) {
                let stays = new.workload(workload.kind, &workload.name).is_some();
                for pod in imagined_pods(workload) {
                    if stays {
                        self.written.put(Kind::Pod, namespace, "", Some(Reduced::Pod(pod.clone())));
                    }
                    self.before.put(Kind::Pod, namespace, "", Some(Reduced::Pod(pod)));
                }
            }
        }
    }

    /// Fills `after`, and stops at once the pods of what is scaled to zero.
    pub(super) fn rolled_out(mut self) -> Self {
        let written = self.written.clone();
        self.after = written.clone();
        for namespace in &self.namespaces {
            let (before, view) = (self.before.view(namespace), written.view(namespace));
            for new in view.all_workloads() {
                let Some(old) = before.workload(new.kind, &new.name).filter(|old| *old != new) else { continue };
                let rollout = Rollout::of(view, old, new);
                rollout.apply_to_index(&mut self.after, namespace);
                if new.is_scaled_to_zero_from(old) {
                    rollout.apply_to_index(&mut self.written, namespace);
                }
            }
        }
        self
    }
}
