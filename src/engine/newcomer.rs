//! A workload, pod or Service that is about to be stored, and the namespace as it will be then.

use std::time::SystemTime;

use crate::{
    decode::{Edit, Object, PodTemplateRef},
    kinds::{Kind, Purpose, Role},
    labels::{LabelSet, keys},
    model::{Found, ObjectId, PodGroup, Selectable, Selecting, View, Workload},
    rules::{Context, Moment, Write},
};

/// What a write brings that a selector could match.
pub enum Newcomer {
    Pod(PodGroup),
    Workload {
        workload: Workload,
        /// What it was before, on an UPDATE.
        old: Option<Box<Workload>>,
    },
    Service(Box<Selecting>),
}

impl Newcomer {
    /// Nothing arrives with a workload's own pod, or with an UPDATE that changes nothing that a check reads.
    pub fn reduce(write: Write<'_>, edits: &[Edit], context: Context<'_>) -> Option<Self> {
        let Write { kind, object, old, .. } = write;
        match kind.role() {
            Role::Pod if old.is_none() => {
                let pod = PodGroup::reduce(object, edits)?;
                Selectable::Pods(&pod).maker().is_none().then_some(Self::Pod(pod))
            }
            Role::Selecting(Purpose::Traffic) if old.is_none() => {
                Some(Self::Service(Selecting::reduce(kind, object, edits).into()))
            }
            Role::Workload { .. } if old.is_none_or(|old| !keeps_its_templates(write, old, edits)) => {
                let mut workload = Workload::reduce(kind, object, edits)?;
                workload.created_at = created_at(&workload, old, context);
                let old = old.and_then(|old| Workload::reduce(kind, old, &[])).map(Box::new);
                Some(Self::Workload { workload, old })
            }
            Role::Namespace | Role::Pod | Role::Workload { .. } | Role::Selecting(_) => None,
        }
    }

    pub fn selectables(&self) -> Vec<Selectable<'_>> {
        match self {
            Self::Pod(group) => vec![Selectable::Pods(group)],
            Self::Workload { workload, .. } => Selectable::templates_of(workload).collect(),
            Self::Service(service) => Vec::from_iter(Selectable::service(service)),
        }
    }

    /// The templates that this UPDATE replaces.
    pub fn old_selectables(&self) -> Vec<Selectable<'_>> {
        match self {
            Self::Workload { old: Some(old), .. } => Selectable::templates_of(old).collect(),
            Self::Pod(_) | Self::Workload { old: None, .. } | Self::Service(_) => Vec::new(),
        }
    }

    /// Whether a selector with this purpose can match it.
    pub fn is_visible_to(&self, purpose: Purpose) -> bool {
        matches!(self, Self::Service(_)) == (purpose == Purpose::ScrapeServices)
    }

    /// The newcomer, if it is the workload of this kind and name.
    fn as_workload(&self, kind: Kind, name: &str) -> Option<&Workload> {
        let Self::Workload { workload, .. } = self else { return None };
        (workload.kind == kind && workload.name == name).then_some(workload)
    }

    /// Whether this belongs to the stored object that the newcomer replaces.
    fn replaces(&self, selectable: Selectable<'_>) -> bool {
        match selectable {
            Selectable::Pods(_) => false,
            Selectable::Template(stored, _) => self.as_workload(stored.kind, &stored.name).is_some(),
            Selectable::Service(stored, _) => matches!(self, Self::Service(service) if service.name == stored.name),
        }
    }
}

/// A new workload is as old as the review, unless a dry run or a retry repeats the CREATE of one that is stored.
fn created_at(workload: &Workload, old: Option<&Object<'_>>, context: Context<'_>) -> Option<SystemTime> {
    if let Some(old) = old {
        return old.created_at();
    }
    match (context.view.workload(workload.kind, &workload.name), context.moment) {
        (Some(stored), _) => stored.created_at,
        (None, Moment::Admission(now)) => Some(now),
        (None, Moment::Settled | Moment::Upgrade) => None,
    }
}

/// Whether each template has the labels that it had, once the edits are made, and the same ports and placement terms.
fn keeps_its_templates(write: Write<'_>, old: &Object<'_>, edits: &[Edit]) -> bool {
    let (sent, stored) = (PodTemplateRef::all(write.kind, write.object), PodTemplateRef::all(write.kind, old));
    let keeps_its_exceptions = write.object.annotations().get(keys::IGNORE) == old.annotations().get(keys::IGNORE);
    keeps_its_exceptions
        && sent.iter().zip(&stored).all(|(sent, stored)| {
            let keeps_its_labels = sent.labels() == stored.labels()
                || sent.labels_target().after(sent.labels(), edits).iter().eq(stored.labels().iter());
            keeps_its_labels && sent.is_placed_and_reached_like(stored)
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
        self.beside(Purpose::Traffic, self.view.selectables_with(labels))
    }

    fn services_with(&self, labels: &LabelSet) -> Found<'_, Selectable<'_>> {
        self.beside(Purpose::ScrapeServices, self.view.services_with(labels))
    }

    fn selecting_within(&self, labels: &[(&str, &str)]) -> Found<'_, &Selecting> {
        self.view.selecting_within(labels)
    }

    fn selecting(&self, kind: Kind, name: &str) -> Option<&Selecting> {
        self.view.selecting(kind, name)
    }

    fn workload(&self, kind: Kind, name: &str) -> Option<&Workload> {
        self.newcomer.as_workload(kind, name).or_else(|| self.view.workload(kind, name))
    }

    fn pod(&self, name: &str) -> Option<&PodGroup> {
        self.view.pod(name)
    }

    fn other_namespaces(&self) -> Found<'_, (&str, &dyn View)> {
        self.view.other_namespaces()
    }

    fn is_known_everywhere(&self, kind: Kind) -> bool {
        self.view.is_known_everywhere(kind)
    }

    fn is_assumed(&self) -> bool {
        self.view.is_assumed()
    }
}

impl Including<'_> {
    /// The stored answer to a look-up, with the newcomer in place of what it replaces.
    fn beside<'s>(&'s self, purpose: Purpose, stored: Found<'s, Selectable<'s>>) -> Found<'s, Selectable<'s>> {
        let arriving = if self.newcomer.is_visible_to(purpose) { self.newcomer.selectables() } else { Vec::new() };
        let kept = stored.filter(|stored| !self.newcomer.replaces(*stored) && !self.is_rolled_away(*stored));
        Box::new(arriving.into_iter().chain(kept))
    }

    /// Whether these are live pods of the updated workload and the UPDATE replaces them with pods of other labels or
    /// ports.
    fn is_rolled_away(&self, stored: Selectable<'_>) -> bool {
        let Newcomer::Workload { workload, old: Some(old) } = self.newcomer else { return false };
        let (Selectable::Pods(_), Some(owner)) = (stored, stored.lineage().owner()) else { return false };
        let parent = owner.known_kind().and_then(|kind| self.view.workload(kind, owner.name.as_str())?.lineage.owner());
        let id = ObjectId::of(workload.kind, &workload.name);
        let is_of_its_replica_set =
            owner.known_kind().is_some_and(Kind::is_replicator) && parent.is_some_and(|it| it.is(&id));
        let mut templates = workload.templates.iter().zip(&old.templates);
        (owner.is(&id) || is_of_its_replica_set)
            && templates.any(|(new, old)| new.labels != old.labels || new.ports != old.ports)
    }
}
