//! A few objects that stand in for stored ones, so that a review can try a write without copying its namespace.

use std::{collections::HashSet, ptr, sync::Arc};

use super::{Reduced, View};
use crate::{
    kinds::Kind,
    model::{PodGroup, SelectorObject, Workload},
};

/// The new objects. They are in the answer to every lookup, so a caller must check its candidates.
#[derive(Clone, Default)]
pub struct Overlay {
    workloads: Vec<Arc<Workload>>,
    selecting: Vec<Arc<SelectorObject>>,
    pods: Vec<Arc<PodGroup>>,
    /// The groups of pods that are left out. A group has no name, so these are their addresses.
    stopped: HashSet<usize>,
}

impl Overlay {
    pub fn put(&mut self, object: Reduced) {
        match object {
            Reduced::Workload(workload) => {
                self.workloads.retain(|it| it.id() != workload.id());
                self.workloads.push(workload.into());
            }
            Reduced::SelectorObject(object) => {
                self.selecting.retain(|it| it.id() != object.id());
                self.selecting.push(object.into());
            }
            Reduced::Pod(group) => self.pods.push(group.into()),
            Reduced::Namespace(_) | Reduced::FinishedPod(_) => {}
        }
    }

    pub fn stop(&mut self, group: &PodGroup) {
        self.stopped.insert(ptr::from_ref(group).addr());
    }

    pub(super) fn workload(&self, kind: Kind, name: &str) -> Option<&Workload> {
        self.workloads.iter().map(Arc::as_ref).find(|it| it.kind == kind && it.name == name)
    }

    pub(super) fn selecting(&self, kind: Kind, name: &str) -> Option<&SelectorObject> {
        self.selecting.iter().map(Arc::as_ref).find(|it| it.kind == kind && it.name == name)
    }

    pub(super) fn with_its_workloads<'a>(
        &'a self,
        stored: impl Iterator<Item = &'a Workload>,
    ) -> impl Iterator<Item = &'a Workload> {
        self.workloads.iter().map(Arc::as_ref).chain(stored.filter(|it| self.workload(it.kind, &it.name).is_none()))
    }

    pub(super) fn with_its_selecting<'a>(
        &'a self,
        stored: impl Iterator<Item = &'a SelectorObject>,
    ) -> impl Iterator<Item = &'a SelectorObject> {
        self.selecting.iter().map(Arc::as_ref).chain(stored.filter(|it| self.selecting(it.kind, &it.name).is_none()))
    }

    pub(super) fn with_its_pods<'a>(
        &'a self,
        stored: impl Iterator<Item = &'a PodGroup>,
    ) -> impl Iterator<Item = &'a PodGroup> {
        let is_running = |group: &&PodGroup| !self.stopped.contains(&ptr::from_ref(*group).addr());
        self.pods.iter().map(Arc::as_ref).chain(stored).filter(is_running)
    }
}

impl<'a> View<'a> {
    /// A copy of its overlay, to add further writes to.
    pub fn overlay(self) -> Overlay {
        self.overlay.clone()
    }

    pub fn with(self, overlay: &'a Overlay) -> Self {
        Self { overlay, ..self }
    }
}
