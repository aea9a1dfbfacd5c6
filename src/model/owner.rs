//! Who an object belongs to.

use std::fmt;

use compact_str::CompactString;

use super::{Kind, Map, Object, OwnerReference, Release, owner_label::OwnerLabel, text::yaml_scalar};

/// An owner within one namespace. API versions play no part in its identity.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Owner {
    pub group: CompactString,
    pub kind: CompactString,
    pub name: CompactString,
}

impl Owner {
    pub fn has_kind(&self, group: &str, kind: &str) -> bool {
        self.group == group && self.kind.eq_ignore_ascii_case(kind)
    }

    pub fn known_kind(&self) -> Option<Kind> {
        Kind::find(&self.group, &self.kind)
    }

    pub fn label(&self) -> OwnerLabel {
        OwnerLabel::new(&self.group, &self.kind, &self.name)
    }

    /// An entry for `owners` in the configuration that gives this kind a setting.
    pub fn entry(&self, setting: &str) -> String {
        format!("{{group: {}, kind: {}, {setting}}}", yaml_scalar(&self.group), yaml_scalar(&self.kind))
    }
}

impl From<&OwnerReference<'_>> for Owner {
    fn from(reference: &OwnerReference<'_>) -> Self {
        Self { group: reference.group().into(), kind: (*reference.kind).into(), name: (*reference.name).into() }
    }
}

impl fmt::Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind, self.name)
    }
}

/// The next step up from a pod or a workload.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Lineage {
    #[default]
    None,
    /// Every owner reference, the controller first.
    References {
        owners: Box<[Owner]>,
        co_owned: bool,
    },
    Release(Box<Release>),
}

impl Lineage {
    /// Some charts mark only the pod template as theirs, hence `template_labels`.
    pub fn of(object: &Object<'_>, template_labels: &Map<'_>) -> Self {
        if object.references().is_empty() {
            let marked =
                [object.labels(), template_labels].map(|labels| Release::from_marks(labels, object.annotations()));
            let release = marked.into_iter().flatten().min_by_key(|release| release.chart.is_none());
            return release.map_or(Self::None, |release| Self::Release(Box::new(release)));
        }
        let mut references: Vec<_> = object.references().iter().collect();
        references.sort_by_key(|reference| reference.controller != Some(true));
        let owners = references.into_iter().map(Owner::from).collect();
        Self::References { owners, co_owned: object.owner().is_none() }
    }

    pub fn references(&self) -> &[Owner] {
        match self {
            Self::References { owners, .. } => owners,
            Self::None | Self::Release(_) => &[],
        }
    }

    pub fn owner(&self) -> Option<&Owner> {
        match self {
            Self::References { owners, co_owned: false } => owners.first(),
            _ => None,
        }
    }
}
