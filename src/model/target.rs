//! Live pods, pod templates and Services, as the one thing that a selector can match.

use super::{ObjectId, Ownership, PodGroup, SelectorObject, Template, Workload, owner_label};
use crate::{
    decode::{ServiceFields, Timestamp},
    kinds::{Kind, Kinds},
    labels::{LabelSet, Miss, Selector, ordinals::Wanted},
};

/// Something that a selector can match.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target<'a> {
    /// Live pods that have the same labels and owner.
    Pods(&'a PodGroup),
    /// The pods that a workload will make from one of its templates.
    Template(&'a Workload, &'a Template),
    /// A Service, which only a ServiceMonitor selects.
    Service(&'a SelectorObject, &'a ServiceFields),
}

impl<'a> Target<'a> {
    pub fn templates_of(workload: &'a Workload) -> impl Iterator<Item = Self> {
        workload.templates.iter().map(move |template| Self::Template(workload, template))
    }

    /// The object as something to select, if it is a Service.
    pub fn service(object: &'a SelectorObject) -> Option<Self> {
        object.as_service().map(|details| Self::Service(object, details))
    }

    /// The labels that all of these pods have. Some values may be placeholders.
    pub fn labels(self) -> &'a LabelSet {
        match self {
            Self::Pods(group) => &group.shape.labels,
            Self::Template(_, template) => &template.labels,
            Self::Service(_, service) => &service.labels,
        }
    }

    /// What owns the pods, or the template's workload. A Service keeps its owner itself.
    pub fn ownership(self) -> &'a Ownership {
        match self {
            Self::Pods(group) => &group.shape.ownership,
            Self::Template(workload, _) => &workload.ownership,
            Self::Service(..) => &Ownership::None,
        }
    }

    /// The template's workload, the first of the pods, or the Service.
    pub fn id(self) -> ObjectId<&'a str> {
        match self {
            Self::Pods(group) => ObjectId::of(Kind::Pod, group.pods().next().map_or("", |pod| pod.name)),
            Self::Template(workload, _) => ObjectId::of(workload.kind, &workload.name),
            Self::Service(service, _) => service.id(),
        }
    }

    /// Which of its workload's templates it is, if it is one.
    pub fn template_position(self) -> Option<usize> {
        let Self::Template(workload, template) = self else { return None };
        workload.templates.element_offset(template)
    }

    pub fn is_selected_by(self, selector: &Selector) -> bool {
        self.would_be_selected_by(selector, self.labels())
    }

    /// Whether the selector would match one of these pods, if they had these labels.
    pub fn would_be_selected_by(self, selector: &Selector, labels: &LabelSet) -> bool {
        selector.select(labels).is_some_and(|wanted| self.has_any(wanted))
    }

    /// Whether one and the same pod is matched by both selectors.
    pub fn is_selected_by_both(self, one: &Selector, other: &Selector) -> bool {
        let wanted = one.select(self.labels()).and_then(|wanted| other.select_among(self.labels(), wanted));
        wanted.is_some_and(|wanted| self.has_any(wanted))
    }

    /// Whether these pods differ in a label that the selector uses, so that it may match only some of them.
    pub fn may_be_parted_by(self, selector: &Selector) -> bool {
        matches!(self, Self::Pods(group) if group.own_keys().any(|key| selector.uses(key)))
    }

    /// How many different sets of labels the selector matches here, up to `most`. Replicas count as one.
    pub fn count_unlike(self, selector: &Selector, most: usize) -> usize {
        match self {
            Self::Pods(group) if group.is_a_crowd() => group.selected_by(selector).take(most).count(),
            Self::Pods(_) | Self::Template(..) | Self::Service(..) => 1,
        }
    }

    /// The terms that it fails. For a crowd, they are those of the pod that comes closest.
    pub fn fewest_misses(self, selector: &Selector) -> Vec<Miss> {
        match self {
            Self::Pods(group) if self.may_be_parted_by(selector) => {
                let each = (0..group.pods().len()).map(|position| selector.misses(&group.shape_at(position).labels));
                each.min_by_key(Vec::len).unwrap_or_default()
            }
            Self::Pods(_) | Self::Template(..) | Self::Service(..) => selector.misses(self.labels()),
        }
    }

    /// Each label that at least one of these pods has.
    pub fn labels_of_any(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let own = match self {
            Self::Pods(group) => Some(group.own_labels()),
            Self::Template(..) | Self::Service(..) => None,
        };
        self.labels().iter().chain(own.into_iter().flatten())
    }

    fn has_any(self, wanted: Wanted) -> bool {
        match self {
            Self::Pods(group) => group.wanted(wanted).next().is_some(),
            Self::Template(_, template) => template.makes(&wanted),
            Self::Service(..) => true,
        }
    }

    /// Labels that someone may expect here in vain: the workload's own, and the owner labels that are due.
    pub fn absent_labels(self) -> LabelSet {
        let (kind, name, own) = match self {
            Self::Pods(_) => (Kind::Pod, "", None),
            Self::Template(workload, _) => (workload.kind, workload.name.as_str(), Some(&workload.unpropagated)),
            Self::Service(..) => return LabelSet::default(),
        };
        let due = owner_label::due(kind, name, self.ownership().owner());
        let due = due.iter().map(|label| (label.key.as_str(), label.value.as_str()));
        let expected = own.into_iter().flat_map(LabelSet::iter).chain(due);
        expected.filter(|(key, value)| self.labels().get(key) != Some(value)).collect()
    }

    /// The kind of workload that makes these pods, if Ringfence knows it.
    pub fn maker(self, kinds: &Kinds) -> Option<Kind> {
        match self {
            Self::Pods(group) => group.shape.ownership.owner()?.kind_in(kinds).filter(|kind| kind.is_workload()),
            Self::Template(workload, _) => Some(workload.kind),
            Self::Service(..) => None,
        }
    }

    /// When the workload or the Service was stored, if that is known. The index does not keep the age of pods.
    pub fn created_at(self) -> Option<Timestamp> {
        match self {
            Self::Pods(_) => None,
            Self::Template(workload, _) => workload.created_at,
            Self::Service(_, service) => service.created_at,
        }
    }

    /// The objects in the API that this stands for: the workload, or those of the pods that the selector matches.
    pub fn objects(self, selector: &Selector) -> Box<dyn Iterator<Item = ObjectId<&'a str>> + 'a> {
        match self {
            Self::Pods(group) => Box::new(group.selected_by(selector).map(|pod| ObjectId::of(Kind::Pod, pod.name))),
            Self::Template(..) | Self::Service(..) => Box::new(std::iter::once(self.id())),
        }
    }
}
