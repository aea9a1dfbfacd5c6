//! Live pods and pod templates, as the one thing that a selector can match.

use super::{Found, Lineage, ObjectId, PodGroup, Template, Workload, owner_label};
use crate::{
    kinds::Kind,
    labels::{LabelSet, Selector},
};

/// Something that a selector can match.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Selectable<'a> {
    /// Live pods that have the same labels and owner.
    Pods(&'a PodGroup),
    /// The pods that a workload will make from one of its templates.
    Template(&'a Workload, &'a Template),
}

impl<'a> Selectable<'a> {
    pub fn templates_of(workload: &'a Workload) -> impl Iterator<Item = Self> {
        workload.templates.iter().map(move |template| Self::Template(workload, template))
    }

    pub fn labels(self) -> &'a LabelSet {
        match self {
            Self::Pods(group) => &group.shape.labels,
            Self::Template(_, template) => &template.labels,
        }
    }

    /// What owns the pods, or the template's workload.
    pub fn lineage(self) -> &'a Lineage {
        match self {
            Self::Pods(group) => &group.shape.lineage,
            Self::Template(workload, _) => &workload.lineage,
        }
    }

    /// The template's workload, or the first of the pods.
    pub fn id(self) -> ObjectId<&'a str> {
        match self {
            Self::Pods(group) => ObjectId::of(Kind::Pod, group.pods.first().map_or("", |pod| &pod.name)),
            Self::Template(workload, _) => ObjectId::of(workload.kind, &workload.name),
        }
    }

    pub fn is_selected_by(self, selector: &Selector) -> bool {
        self.would_be_selected_by(selector, self.labels())
    }

    /// Whether the selector would match one of these pods, if they had these labels.
    pub fn would_be_selected_by(self, selector: &Selector, labels: &LabelSet) -> bool {
        selector.select(labels).is_some_and(|wanted| match self {
            Self::Pods(group) => group.pods.iter().any(|pod| wanted.pod.has(pod.number)),
            Self::Template(_, template) => template.makes(&wanted),
        })
    }

    /// Labels that someone may expect here in vain: the workload's own, and the owner labels that are due.
    pub fn absent_labels(self) -> LabelSet {
        let (kind, name, own) = match self {
            Self::Pods(_) => (Kind::Pod, "", None),
            Self::Template(workload, _) => (workload.kind, workload.name.as_str(), Some(&workload.unpropagated)),
        };
        let due = owner_label::due(kind, name, self.lineage().owner());
        let due = due.iter().map(|label| (label.key.as_str(), label.value.as_str()));
        let expected = own.into_iter().flat_map(LabelSet::iter).chain(due);
        expected.filter(|(key, value)| self.labels().get(key) != Some(value)).collect()
    }

    /// The kind of workload that makes these pods, if Ringfence knows it.
    pub fn maker(self) -> Option<Kind> {
        match self {
            Self::Pods(group) => group.shape.lineage.owner()?.known_kind().filter(|kind| kind.is_workload()),
            Self::Template(workload, _) => Some(workload.kind),
        }
    }

    /// The objects in the API that this stands for: the workload, or those of the pods that the selector matches.
    pub fn objects(self, selector: &Selector) -> Found<'a, ObjectId<&'a str>> {
        match self {
            Self::Pods(group) => Box::new(group.selected_by(selector).map(|pod| ObjectId::of(Kind::Pod, &pod.name))),
            Self::Template(..) => Box::new(std::iter::once(self.id())),
        }
    }
}
