//! What rules may ask about the other objects of a namespace.

use super::{Kind, LabelSet, Lineage, PodGroup, Service, Template, Workload, numbered, owner_label};

pub type Found<'a, T> = Box<dyn Iterator<Item = T> + 'a>;

/// Look-ups by label return candidates, a few of which may not match.
pub trait View {
    /// Whether a kind is up to date. Objects of a kind that is not are left out of every answer.
    fn is_known(&self, kind: Kind) -> bool;

    fn is_complete(&self) -> bool {
        Kind::ALL.into_iter().all(|kind| self.is_known(kind))
    }

    /// The pods and templates that have these labels, or would with their workload's own labels
    /// and its owner labels.
    fn members_with(&self, labels: &LabelSet) -> Found<'_, Member<'_>>;

    /// The Services whose selector is within these labels, or would be without its owner labels.
    fn services_within(&self, labels: &[(&str, &str)]) -> Found<'_, &Service>;

    fn workload(&self, kind: Kind, name: &str) -> Option<&Workload>;

    /// The group that holds this live pod.
    fn pod(&self, name: &str) -> Option<&PodGroup>;
}

/// Something that a Service can select.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Member<'a> {
    Pods(&'a PodGroup),
    Template(&'a Workload, &'a Template),
}

impl<'a> Member<'a> {
    pub fn templates_of(workload: &'a Workload) -> impl Iterator<Item = Self> {
        workload.templates.iter().map(move |template| Self::Template(workload, template))
    }

    pub fn labels(self) -> &'a LabelSet {
        match self {
            Self::Pods(group) => &group.shape.labels,
            Self::Template(_, template) => &template.labels,
        }
    }

    pub fn lineage(self) -> &'a Lineage {
        match self {
            Self::Pods(group) => &group.shape.lineage,
            Self::Template(workload, _) => &workload.lineage,
        }
    }

    pub fn is_selected_by(self, selector: &LabelSet) -> bool {
        self.would_be_selected_by(selector, self.labels())
    }

    /// Whether the selector would match one of these pods, if they had these labels.
    pub fn would_be_selected_by(self, selector: &LabelSet, labels: &LabelSet) -> bool {
        numbered::matches(selector, labels).is_some_and(|wanted| match self {
            Self::Pods(group) => group.pods.iter().any(|pod| wanted.accepts(pod.number)),
            Self::Template(_, template) => template.makes(wanted),
        })
    }

    /// Labels that someone may expect here in vain: the workload's own, and the owner labels due.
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

    /// The workload that makes these pods, if it is of a kind that Ringfence knows.
    pub fn maker(self) -> Option<Kind> {
        match self {
            Self::Pods(group) => group.shape.lineage.owner()?.known_kind().filter(|kind| kind.is_workload()),
            Self::Template(workload, _) => Some(workload.kind),
        }
    }

    /// The objects in the API that this stands for, of those that the selector matches.
    pub fn objects(self, selector: &LabelSet) -> Found<'a, (Kind, &'a str)> {
        match self {
            Self::Pods(group) => Box::new(group.selected_by(selector).map(|pod| (Kind::Pod, &*pod.name))),
            Self::Template(workload, _) => Box::new(std::iter::once((workload.kind, workload.name.as_str()))),
        }
    }
}
