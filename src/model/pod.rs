//! Live pods, reduced to what a selector can see of them.

use super::{Edit, Kind, LabelSet, Lineage, Map, Object, Site, numbered};

/// What the replicas of one workload have in common.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PodShape {
    /// With a placeholder for the pod's number.
    pub labels: LabelSet,
    pub lineage: Lineage,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pod {
    pub name: Box<str>,
    /// What the placeholder in its shape's labels stands for.
    pub number: u32,
    /// The list of the cluster that last saw it.
    pub epoch: u32,
}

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
        let site = Site::all(Kind::Pod, object).pop()?;
        let (labels, number) = numbered::fold(site.labels_place().after(site.labels(), edits));
        let shape = PodShape { labels, lineage: Lineage::of(object, Map::EMPTY) };
        Some(Self { shape, pods: vec![Pod { name: object.display_name().into(), number, epoch: 0 }] })
    }

    pub fn position(&self, name: &str) -> Result<usize, usize> {
        self.pods.binary_search_by(|pod| (*pod.name).cmp(name))
    }

    pub fn selected_by<'a>(&'a self, selector: &LabelSet) -> impl Iterator<Item = &'a Pod> + use<'a> {
        let wanted = numbered::matches(selector, &self.shape.labels);
        let pods = if wanted.is_some() { self.pods.as_slice() } else { &[] };
        pods.iter().filter(move |pod| wanted.is_some_and(|wanted| wanted.accepts(pod.number)))
    }
}
