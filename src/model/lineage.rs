//! Who an object belongs to.

use super::{ObjectId, Release};
use crate::decode::{Map, Object};

/// The next step up from a pod or a workload.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Lineage {
    #[default]
    /// Nothing owns it.
    None,
    /// Every owner reference, the controller first.
    References { owners: Box<[ObjectId]>, co_owned: bool },
    /// It has no owner reference, and Helm, Argo CD or Flux installed it.
    Release(Box<Release>),
}

impl Lineage {
    /// Some charts mark only the pod template as theirs, hence `template_labels`.
    pub fn of(object: &Object<'_>, template_labels: &Map<'_>) -> Self {
        if object.references().is_empty() {
            let marked =
                [object.labels(), template_labels].map(|labels| Release::from_marks(labels, object.annotations()));
            let release = marked.into_iter().flatten().min_by_key(|release| release.chart.is_none());
            let release = release.or_else(|| Release::tracking(object));
            return release.map_or(Self::None, |release| Self::Release(Box::new(release)));
        }
        let mut references: Vec<_> = object.references().iter().collect();
        references.sort_by_key(|reference| reference.controller != Some(true));
        let owners = references.into_iter().map(ObjectId::from).collect();
        Self::References { owners, co_owned: object.is_co_owned() }
    }

    pub fn references(&self) -> &[ObjectId] {
        match self {
            Self::References { owners, .. } => owners,
            Self::None | Self::Release(_) => &[],
        }
    }

    /// The controller, or else the only owner.
    pub fn owner(&self) -> Option<&ObjectId> {
        match self {
            Self::References { owners, co_owned: false } => owners.first(),
            _ => None,
        }
    }
}
