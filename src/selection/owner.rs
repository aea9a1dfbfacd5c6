//! Whose selector it is.

use crate::model::{Installer, Involved, ObjectId, Release, SelectorObject, Target, owner_label::OwnerLabel};

/// The instance that an object that selects belongs to.
#[derive(Debug)]
pub enum SelectorOwner<'a> {
    /// Its owner reference, and the label that Ringfence gives that owner's pods.
    Object(&'a ObjectId, OwnerLabel),
    /// It has no owner reference, and Helm installed it.
    Release(&'a Release),
    /// It has no other owner, and Argo CD or Flux tracks it. An application is no instance of anything, so it has no
    /// rivals.
    Application(&'a Release),
    Nobody,
}

impl<'a> SelectorOwner<'a> {
    pub fn of(subject: &'a SelectorObject) -> Self {
        match (subject.owner_id(), &subject.release) {
            (Some(owner), _) => Self::Object(owner, owner.label()),
            (None, _) if subject.is_co_owned => Self::Nobody,
            (None, Some(release)) if release.is_helms() => Self::Release(release),
            (None, Some(application)) => Self::Application(application),
            (None, None) => Self::Nobody,
        }
    }

    /// The instance's name, which a scoped selector is expected to hold.
    pub fn name(&self) -> Option<&'a str> {
        match self {
            Self::Object(owner, _) => Some(&owner.name),
            Self::Release(release) => Some(&release.name),
            Self::Application(_) | Self::Nobody => None,
        }
    }

    /// The owner, as a finding names it.
    pub fn involved(&self) -> Option<Involved> {
        match self {
            Self::Object(owner, _) => Some(owner.borrowed().into()),
            Self::Release(release) | Self::Application(release) => Some((*release).into()),
            Self::Nobody => None,
        }
    }

    /// The instance of the owner's kind or chart that has this name.
    pub fn instance(&self, name: &str) -> Involved {
        match self {
            Self::Object(owner, _) => ObjectId { name, ..owner.borrowed() }.into(),
            Self::Release(_) | Self::Application(_) | Self::Nobody => Involved::Release(Installer::Helm, name.into()),
        }
    }

    /// Whether these pods are the owner's, and that shows without following a chain.
    pub(super) fn plainly_owns(&self, target: Target<'_>) -> bool {
        let Self::Object(owner, label) = self else { return false };
        target.ownership().owner() == Some(owner) || target.labels().get(&label.key) == Some(&label.value)
    }
}
