//! Live pods, reduced to what a selector can see of them.

use std::ops::Range;

use compact_str::CompactString;

use super::Lineage;
use crate::{
    decode::{Edit, Map, Object, PodTemplateRef, Port},
    labels::{
        LabelSet, Selector,
        ordinals::{self, Wanted},
        own,
    },
};

/// What the replicas of one workload have in common.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PodShape {
    /// With a placeholder for the pod's number, and one for each value that is the pod's own.
    pub labels: LabelSet,
    /// How many values each pod has of its own. With any, the group is a crowd.
    pub own_slots: u8,
    pub lineage: Lineage,
    /// `None` if only the pods' metadata was read, as the server's watch does.
    pub ports: Option<Box<[Port]>>,
    /// They are a chart's tests, which run only during `helm test`.
    pub is_test: bool,
}

/// What sets one live pod apart from the others of its group.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pod {
    pub name: Box<str>,
    /// What the placeholder in its shape's labels stands for.
    pub number: u32,
    /// The relist that last returned this pod. Pods from older ones are swept.
    pub relist: u16,
    /// A few bits of its UID, to tell it from an earlier pod of the same name. The whole would double its size.
    pub uid_bits: u16,
}

/// Live pods that have the same labels and owner, but for their numbers and their own values.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PodGroup {
    pub shape: PodShape,
    /// Sorted by name.
    pub pods: Vec<Pod>,
    /// The values of the first pod, then those of the second, and so on.
    own_values: Vec<CompactString>,
}

impl PodGroup {
    /// A group of this one pod, unless it has finished or is terminating.
    pub fn reduce(object: &Object<'_>, edits: &[Edit]) -> Option<Self> {
        if object.is_terminating() || object.is_finished_pod() {
            return None;
        }
        let template = PodTemplateRef::of_pod(object);
        let (labels, number) = ordinals::fold(template.labels_target().after(template.labels(), edits));
        let is_test = object.annotations().get("helm.sh/hook").is_some_and(|hooks| hooks.contains("test"));
        let lineage = Lineage::of(object, Map::EMPTY);
        let shape = PodShape { labels, own_slots: 0, lineage, ports: template.ports(), is_test };
        // A UID is random, and ends in hex digits.
        let uid_bits =
            object.uid().get(object.uid().len().saturating_sub(4)..).and_then(|hex| u16::from_str_radix(hex, 16).ok());
        let pod = Pod { name: object.display_name().into(), number, relist: 0, uid_bits: uid_bits.unwrap_or(0) };
        Some(Self { pods: vec![pod], ..Self::empty(shape) })
    }

    pub fn empty(shape: PodShape) -> Self {
        Self { shape, pods: Vec::new(), own_values: Vec::new() }
    }

    /// Whether its pods each have some label value of their own.
    pub fn is_a_crowd(&self) -> bool {
        self.shape.own_slots > 0
    }

    /// Adds a pod whose name is new, with one value for each slot.
    pub fn insert(&mut self, pod: Pod, values: Vec<CompactString>) {
        let position = self.position(&pod.name).unwrap_or_else(|position| position);
        // Most groups are small, and doubling would waste a quarter of the memory for pods.
        if self.pods.len() == self.pods.capacity() {
            let room = 1 + self.pods.len() / 4;
            self.pods.reserve_exact(room);
            self.own_values.reserve_exact(room * values.len());
        }
        self.pods.insert(position, pod);
        let start = self.slots_at(position).start;
        self.own_values.splice(start..start, values);
    }

    pub fn remove(&mut self, position: usize) {
        self.own_values.drain(self.slots_at(position));
        self.pods.remove(position);
    }

    /// Where the pod of this name is in `pods`, or else where it would go.
    pub fn position(&self, name: &str) -> Result<usize, usize> {
        self.pods.binary_search_by(|pod| (*pod.name).cmp(name))
    }

    /// Those of its pods that the selector matches.
    pub fn selected_by<'a>(&'a self, selector: &Selector) -> impl Iterator<Item = &'a Pod> + use<'a> {
        selector.select(&self.shape.labels).into_iter().flat_map(|wanted| self.wanted(wanted))
    }

    /// Those of its pods that fit what a selector asks of the placeholders.
    pub(super) fn wanted(&self, wanted: Wanted) -> impl Iterator<Item = &Pod> {
        let fits = move |(position, pod): &(usize, &Pod)| {
            let values = &self.own_values[self.slots_at(*position)];
            wanted.pod.has(pod.number) && wanted.own.iter().all(|condition| condition.holds(values))
        };
        self.pods.iter().enumerate().filter(fits).map(|(_, pod)| pod)
    }

    /// The keys under which each pod has a value of its own, in the order of their slots.
    pub fn own_keys(&self) -> impl Iterator<Item = &str> {
        let placeholders = self.shape.labels.iter().filter(|(_, value)| own::slot(value).is_some());
        placeholders.map(|(key, _)| key).take(self.shape.own_slots.into())
    }

    /// The labels that only the pod at this position has.
    pub fn own_labels_at(&self, position: usize) -> impl Iterator<Item = (&str, &str)> {
        self.own_keys().zip(self.own_values[self.slots_at(position)].iter().map(CompactString::as_str))
    }

    /// The labels that only one pod has, for all the pods.
    pub fn own_labels(&self) -> impl Iterator<Item = (&str, &str)> {
        Vec::from_iter(self.own_keys()).into_iter().cycle().zip(self.own_values.iter().map(CompactString::as_str))
    }

    /// The shape that the pod at this position has outside a crowd.
    pub fn shape_at(&self, position: usize) -> PodShape {
        let labels = self.shape.labels.iter().chain(self.own_labels_at(position)).collect();
        PodShape { labels, own_slots: 0, ..self.shape.clone() }
    }

    fn slots_at(&self, position: usize) -> Range<usize> {
        let slots = usize::from(self.shape.own_slots);
        position * slots..(position + 1) * slots
    }
}
