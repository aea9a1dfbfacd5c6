//! A namespace as it would be after a change.

use std::{collections::HashSet, ptr};

use super::{Foreign, Found, ObjectId, Ownership, PodGroup, Selectable, Selecting, View, Workload};
use crate::{
    kinds::{Kind, Purpose},
    labels::LabelSet,
};

/// A view in which a few objects are new, or stand in for the stored ones of their names.
pub struct Overlay<'a> {
    stored: &'a dyn View,
    workloads: &'a [Workload],
    selecting: &'a [Selecting],
    pods: &'a [PodGroup],
    /// Stored groups of pods that are left out. A group has no name, so these are their addresses.
    gone: HashSet<*const PodGroup>,
}

impl<'a> Overlay<'a> {
    pub fn new(
        stored: &'a dyn View,
        workloads: &'a [Workload],
        selecting: &'a [Selecting],
        pods: &'a [PodGroup],
    ) -> Self {
        Self { stored, workloads, selecting, pods, gone: HashSet::new() }
    }

    /// The same, less these stored pods.
    pub fn without(self, gone: &[&PodGroup]) -> Self {
        Self { gone: gone.iter().map(|group| ptr::from_ref(*group)).collect(), ..self }
    }

    fn new_workload(&self, kind: Kind, name: &str) -> Option<&'a Workload> {
        self.workloads.iter().find(|workload| workload.kind == kind && workload.name == name)
    }

    fn new_selecting(&self, kind: Kind, name: &str) -> Option<&'a Selecting> {
        self.selecting.iter().find(|object| object.kind == kind && object.name == name)
    }

    /// The new objects that select, which may be among any answer, and the stored ones that none stands in for.
    fn with_the_new<'s>(&'s self, stored: Found<'s, &'s Selecting>) -> Found<'s, &'s Selecting> {
        Box::new(self.selecting.iter().chain(stored.filter(|it| self.new_selecting(it.kind, &it.name).is_none())))
    }

    fn keeps(&self, stored: Selectable<'_>) -> bool {
        match stored {
            Selectable::Pods(group) => !self.gone.contains(&ptr::from_ref(group)),
            Selectable::Template(workload, _) => self.new_workload(workload.kind, &workload.name).is_none(),
            Selectable::Service(service, _) => self.new_selecting(service.kind, &service.name).is_none(),
        }
    }
}

impl View for Overlay<'_> {
    fn is_known(&self, kind: Kind) -> bool {
        self.stored.is_known(kind)
    }

    fn unknown_kinds(&self) -> Found<'_, Kind> {
        self.stored.unknown_kinds()
    }

    fn selectables_with(&self, labels: &LabelSet) -> Found<'_, Selectable<'_>> {
        let new =
            self.workloads.iter().flat_map(Selectable::templates_of).chain(self.pods.iter().map(Selectable::Pods));
        Box::new(new.chain(self.stored.selectables_with(labels).filter(|stored| self.keeps(*stored))))
    }

    fn finished_pods_with(&self, labels: &LabelSet) -> Found<'_, &PodGroup> {
        self.stored.finished_pods_with(labels)
    }

    fn services_with(&self, labels: &LabelSet) -> Found<'_, Selectable<'_>> {
        let new = self.selecting.iter().filter_map(Selectable::service);
        Box::new(new.chain(self.stored.services_with(labels).filter(|stored| self.keeps(*stored))))
    }

    fn selecting_within(&self, labels: &[(&str, &str)]) -> Found<'_, &Selecting> {
        self.with_the_new(self.stored.selecting_within(labels))
    }

    fn autoscalers_named(&self, target: &str) -> Found<'_, &Selecting> {
        let all = self.with_the_new(self.stored.autoscalers_named(target));
        Box::new(Vec::from_iter(all.filter(|it| it.target().is_some_and(|it| it.name == target))).into_iter())
    }

    fn autoscalers_over(&self, labels: &[(&str, &str)]) -> Found<'_, &Selecting> {
        Box::new(self.with_the_new(self.stored.autoscalers_over(labels)).filter(|it| it.target().is_some()))
    }

    fn policies_with_a_peer_within(&self, labels: &[(&str, &str)]) -> Found<'_, &Selecting> {
        self.with_the_new(self.stored.policies_with_a_peer_within(labels))
    }

    fn prometheuses(&self) -> Found<'_, (&str, &Selecting)> {
        self.stored.prometheuses()
    }

    fn foreign(&self) -> Found<'_, &Foreign> {
        self.stored.foreign()
    }

    fn other_namespace(&self, name: &str) -> Option<(&str, &dyn View)> {
        self.stored.other_namespace(name)
    }

    fn namespace_labels(&self) -> Option<&LabelSet> {
        self.stored.namespace_labels()
    }

    fn selecting(&self, kind: Kind, name: &str) -> Option<&Selecting> {
        self.new_selecting(kind, name).or_else(|| self.stored.selecting(kind, name))
    }

    fn workload(&self, kind: Kind, name: &str) -> Option<&Workload> {
        self.new_workload(kind, name).or_else(|| self.stored.workload(kind, name))
    }

    fn pod(&self, name: &str) -> Option<&PodGroup> {
        self.stored.pod(name)
    }

    fn pods_owned_by<'s>(&'s self, owner: &'s Workload) -> Found<'s, &'s PodGroup> {
        let new = self.pods.iter().filter(|group| group.shape.ownership.is_under(owner.id()));
        Box::new(new.chain(self.stored.pods_owned_by(owner).filter(|stored| self.keeps(Selectable::Pods(stored)))))
    }

    fn workloads_owned_by<'s>(&'s self, owner: &'s Workload) -> Found<'s, &'s Workload> {
        self.stored.workloads_owned_by(owner)
    }

    fn borrower_of(&self, workload: &Workload) -> Option<&Workload> {
        self.stored.borrower_of(workload)
    }

    fn rollout_naming(&self, service: &str) -> Option<&Workload> {
        self.stored.rollout_naming(service)
    }

    fn monitors(&self) -> Found<'_, &Selecting> {
        Box::new(self.with_the_new(self.stored.monitors()).filter(|it| it.as_monitor().is_some()))
    }

    fn ownership_of_foreign(&self, id: ObjectId<&str>) -> Option<&Ownership> {
        self.stored.ownership_of_foreign(id)
    }

    fn labels_with_placeholders(&self, purpose: Purpose) -> Found<'_, &LabelSet> {
        self.stored.labels_with_placeholders(purpose)
    }

    fn other_namespaces(&self) -> Found<'_, (&str, &dyn View)> {
        self.stored.other_namespaces()
    }

    fn is_known_everywhere(&self, kind: Kind) -> bool {
        self.stored.is_known_everywhere(kind)
    }

    fn is_assumed(&self) -> bool {
        self.stored.is_assumed()
    }

    fn is_spent(&self) -> bool {
        self.stored.is_spent()
    }
}
