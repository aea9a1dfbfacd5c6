//! The name of an object or a release, wherever it is.

use compact_str::CompactString;

use super::{Installer, ObjectId, Ownership, Release};

/// An object or a release that has a part in a finding.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
pub enum Involved {
    #[strum(transparent)]
    Object(ObjectId),
    #[strum(to_string = "{0} {1}")]
    Release(Installer, CompactString),
    /// One of those in this namespace, which is not that of the object being judged.
    #[strum(to_string = "{1} in namespace {0}")]
    Elsewhere(CompactString, Box<Involved>),
}

impl Involved {
    pub fn sort_key(&self) -> (&str, &str, &str) {
        match self {
            Self::Object(id) => ("", &id.kind, &id.name),
            Self::Release(_, name) => ("", "", name),
            Self::Elsewhere(namespace, it) => (namespace, it.sort_key().1, it.sort_key().2),
        }
    }

    /// The same object or release in another namespace, if one is given.
    pub fn within(self, elsewhere: Option<&str>) -> Self {
        match elsewhere {
            Some(namespace) => Self::Elsewhere(namespace.into(), Box::new(self)),
            None => self,
        }
    }

    /// The one owner or the release, if there is either.
    pub fn owner_in(ownership: &Ownership) -> Option<Self> {
        match ownership {
            Ownership::Release(release) => Some(release.as_ref().into()),
            Ownership::None | Ownership::References { .. } => ownership.owner().cloned().map(Self::Object),
        }
    }
}

impl From<ObjectId<&str>> for Involved {
    fn from(id: ObjectId<&str>) -> Self {
        Self::Object(id.into_owned())
    }
}

impl From<&Release> for Involved {
    fn from(release: &Release) -> Self {
        Self::Release(release.installer, release.name.clone())
    }
}
