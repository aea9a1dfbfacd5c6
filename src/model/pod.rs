//! Live pods, reduced to what a selector can see of them.

use super::Lineage;
use crate::{
    decode::{Edit, Map, Object, PodTemplateRef, Port},
    labels::{LabelSet, Selector, ordinals},
};

/// What the replicas of one workload have in common.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PodShape {
    /// With a placeholder for the pod's number.
    pub labels: LabelSet,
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

/// Live pods that have the same labels and owner, but for their numbers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PodGroup {
    pub shape: PodShape,
    /// Sorted by name.
    pub pods: Vec<Pod>,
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
        let shape = PodShape { labels, lineage: Lineage::of(object, Map::EMPTY), ports: template.ports(), is_test };
        // A UID is random, and ends in hex digits.
        let uid_bits =
            object.uid().get(object.uid().len().saturating_sub(4)..).and_then(|hex| u16::from_str_radix(hex, 16).ok());
        Some(Self {
            shape,
            pods: vec![Pod { name: object.display_name().into(), number, relist: 0, uid_bits: uid_bits.unwrap_or(0) }],
        })
    }

    /// Where the pod of this name is in `pods`, or else where it would go.
    pub fn position(&self, name: &str) -> Result<usize, usize> {
        self.pods.binary_search_by(|pod| (*pod.name).cmp(name))
    }

    /// Those of its pods that the selector matches.
    pub fn selected_by<'a>(&'a self, selector: &Selector) -> impl Iterator<Item = &'a Pod> + use<'a> {
        let wanted = selector.select(&self.shape.labels);
        wanted.into_iter().flat_map(|wanted| self.pods.iter().filter(move |pod| wanted.pod.has(pod.number)))
    }
}
