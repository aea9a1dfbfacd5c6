//! A workload, pod or Service that is about to be stored, and the namespace as it will be then.

use std::slice;

use crate::{
    decode::{Edit, Object, PodTemplateRef, Timestamp},
    kinds::{Purpose, Role},
    labels::keys,
    model::{Overlay, PodGroup, Selectable, Selecting, View, Workload},
    rules::Write,
    selection::{Context, Moment},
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
        match self {
            Self::Service(_) => purpose == Purpose::ScrapeServices,
            // No check looks at a bare pod under an autoscaler.
            Self::Pod(_) => !matches!(purpose, Purpose::ScrapeServices | Purpose::Scale),
            Self::Workload { .. } => purpose != Purpose::ScrapeServices,
        }
    }

    /// The namespace as it will be once the newcomer is stored, and its rollout has ended.
    pub fn included_in<'a>(&'a self, view: &'a dyn View) -> Overlay<'a> {
        match self {
            Self::Pod(group) => Overlay::new(view, &[], &[], slice::from_ref(group)),
            Self::Service(service) => Overlay::new(view, &[], slice::from_ref(service), &[]),
            Self::Workload { workload, .. } => {
                Overlay::new(view, slice::from_ref(workload), &[], &[]).without(&self.rolled_away(view))
            }
        }
    }

    /// The live pods that this UPDATE replaces with pods of other labels or ports.
    pub fn rolled_away<'a>(&'a self, view: &'a dyn View) -> Vec<&'a PodGroup> {
        let Self::Workload { workload, old: Some(old) } = self else { return Vec::new() };
        let mut templates = workload.templates.iter().zip(&old.templates);
        if templates.any(|(new, old)| new.labels != old.labels || new.ports != old.ports) {
            view.pods_of(workload).collect()
        } else {
            Vec::new()
        }
    }
}

/// A new workload is as old as the review, unless a dry run or a retry repeats the CREATE of one that is stored.
fn created_at(workload: &Workload, old: Option<&Object<'_>>, context: Context<'_>) -> Option<Timestamp> {
    if let Some(old) = old {
        return old.created_at();
    }
    match (context.view.workload(workload.kind, &workload.name), context.moment) {
        (Some(stored), _) => stored.created_at,
        (None, Moment::Admission(now)) => Timestamp::of(now),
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
