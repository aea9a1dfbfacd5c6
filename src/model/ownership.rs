//! Who an object belongs to.

use super::{ObjectId, Release};
use crate::decode::{Map, Object};

/// The next step up from a pod or a workload.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Ownership {
    #[default]
    /// Nothing owns it.
    None,
    /// Every owner reference, the controller first.
    References { owners: Box<[ObjectId]>, co_owned: bool },
    /// It has no owner reference, and Helm, Argo CD or Flux installed it.
    Release(Box<Release>),
}

impl Ownership {
    pub fn of(object: &Object<'_>, template_labels: &Map<'_>) -> Self {
        if object.references().is_empty() {
            let release = Release::of_workload(object, template_labels);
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

    /// Whether this is its controller, or else its only owner.
    pub fn is_under(&self, id: ObjectId<&str>) -> bool {
        self.owner().is_some_and(|owner| owner.is(&id))
    }

    /// The controller, or else the only owner.
    pub fn owner(&self) -> Option<&ObjectId> {
        match self {
            Self::References { owners, co_owned: false } => owners.first(),
            _ => None,
        }
    }
}
