//! A workload or pod that is about to be stored, and the namespace as it will be then.

use crate::{
    decode::{Edit, Object, PodTemplateRef},
    kinds::Kind,
    labels::LabelSet,
    model::{Found, PodGroup, Selectable, Selecting, View, Workload},
    rules::Write,
};

/// What a write brings that a selector could match.
pub enum Newcomer {
    Pod(PodGroup),
    Workload(Workload),
}

impl Newcomer {
    /// Nothing arrives with a workload's own pod, or with an UPDATE that leaves the labels alone.
    pub fn reduce(write: Write<'_>, edits: &[Edit]) -> Option<Self> {
        if write.kind == Kind::Pod {
            if write.old.is_some() {
                return None;
            }
            let pod = PodGroup::reduce(write.object, edits)?;
            return Selectable::Pods(&pod).maker().is_none().then_some(Self::Pod(pod));
        }
        if write.old.is_some_and(|old| keeps_its_labels(write, old, edits)) {
            return None;
        }
        Workload::reduce(write.kind, write.object, edits).map(Self::Workload)
    }

    pub fn selectables(&self) -> Vec<Selectable<'_>> {
        match self {
            Self::Pod(group) => vec![Selectable::Pods(group)],
            Self::Workload(workload) => Selectable::templates_of(workload).collect(),
        }
    }

    /// The newcomer, if it is the workload of this kind and name.
    fn as_workload(&self, kind: Kind, name: &str) -> Option<&Workload> {
        let Self::Workload(workload) = self else { return None };
        (workload.kind == kind && workload.name == name).then_some(workload)
    }

    /// Whether this is a template of the stored workload that the newcomer replaces.
    fn replaces(&self, selectable: Selectable<'_>) -> bool {
        matches!(selectable, Selectable::Template(stored, _) if self.as_workload(stored.kind, &stored.name).is_some())
    }
}

/// Whether each template has the labels that it had, as it was sent or once the edits are made.
fn keeps_its_labels(write: Write<'_>, old: &Object<'_>, edits: &[Edit]) -> bool {
    let (sent, stored) = (PodTemplateRef::all(write.kind, write.object), PodTemplateRef::all(write.kind, old));
    sent.iter().zip(&stored).all(|(sent, stored)| {
        sent.labels() == stored.labels()
            || sent.labels_target().after(sent.labels(), edits).iter().eq(stored.labels().iter())
    })
}

/// The namespace as it will be once the newcomer is stored.
pub struct Including<'a> {
    pub view: &'a dyn View,
    pub newcomer: &'a Newcomer,
}

impl View for Including<'_> {
    fn is_known(&self, kind: Kind) -> bool {
        self.view.is_known(kind)
    }

    fn selectables_with(&self, labels: &LabelSet) -> Found<'_, Selectable<'_>> {
        let stored = self.view.selectables_with(labels).filter(|stored| !self.newcomer.replaces(*stored));
        Box::new(self.newcomer.selectables().into_iter().chain(stored))
    }

    fn selecting_within(&self, labels: &[(&str, &str)]) -> Found<'_, &Selecting> {
        self.view.selecting_within(labels)
    }

    fn workload(&self, kind: Kind, name: &str) -> Option<&Workload> {
        self.newcomer.as_workload(kind, name).or_else(|| self.view.workload(kind, name))
    }

    fn pod(&self, name: &str) -> Option<&PodGroup> {
        self.view.pod(name)
    }
}
