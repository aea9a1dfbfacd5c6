//! The one way to say which object is meant.

use std::fmt;

use compact_str::CompactString;

use super::owner_label::OwnerLabel;
use crate::{
    decode::{Object, OwnerReference},
    kinds::{self, Kind, Kinds},
    labels::syntax,
    text::yaml_scalar,
};

/// An object within one namespace, of any kind. API versions play no part in its identity.
///
/// It owns its text by default. `ObjectId<&str>` borrows it, for a judgement that follows many chains of owners.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ObjectId<Text = CompactString> {
    pub group: Text,
    pub kind: Text,
    pub name: Text,
}

impl ObjectId {
    /// The object's controller, or else its only owner.
    pub fn owner_of(object: &Object<'_>) -> Option<Self> {
        object.owner().map(Self::from)
    }
}

impl<'a> ObjectId<&'a str> {
    pub fn of(kind: Kind, name: &'a str) -> Self {
        Self { group: kind.group(), kind: kind.name(), name }
    }

    pub fn into_owned(self) -> ObjectId {
        ObjectId { group: self.group.into(), kind: self.kind.into(), name: self.name.into() }
    }
}

impl<Text: AsRef<str>> ObjectId<Text> {
    pub fn borrowed(&self) -> ObjectId<&str> {
        ObjectId { group: self.group.as_ref(), kind: self.kind.as_ref(), name: self.name.as_ref() }
    }

    /// Whether both name one object. Unlike `==`, this allows for a kind that is spelt in lower case.
    pub fn is(&self, other: &ObjectId<impl AsRef<str>>) -> bool {
        self.name.as_ref() == other.name.as_ref() && self.has_kind_of(other)
    }

    pub fn has_kind(&self, group: &str, kind: &str) -> bool {
        self.group.as_ref() == group && self.kind.as_ref().eq_ignore_ascii_case(kind)
    }

    pub fn has_kind_of(&self, other: &ObjectId<impl AsRef<str>>) -> bool {
        self.has_kind(other.group.as_ref(), other.kind.as_ref())
    }

    /// Its kind, if that is in this table.
    pub fn kind_in(&self, kinds: &Kinds) -> Option<Kind> {
        kinds.find(self.group.as_ref(), self.kind.as_ref())
    }

    /// Its kind, if that is built in.
    pub fn built_in_kind(&self) -> Option<Kind> {
        Kind::find_built_in(self.group.as_ref(), self.kind.as_ref())
    }

    /// The same, unless the kind is read by path. As the owner of a Service or a pod, such a kind is an operator like any
    /// other.
    pub fn reviewed_kind(&self) -> Option<Kind> {
        self.built_in_kind().filter(|kind| !kind.is_read_by_path())
    }

    /// Whether a CustomResourceDefinition defines its kind. Their groups must have a dot.
    pub fn is_custom(&self) -> bool {
        self.group.as_ref().contains('.')
    }

    /// The label that Ringfence gives this object's pods.
    pub fn label(&self) -> OwnerLabel {
        OwnerLabel::new(self.group.as_ref(), self.kind.as_ref(), self.name.as_ref())
    }

    /// An entry for `owners` in the configuration that gives this kind a setting.
    pub fn owners_entry(&self, setting: &str) -> String {
        let (group, kind) = (yaml_scalar(self.group.as_ref()), yaml_scalar(self.kind.as_ref()));
        format!("{{group: {group}, kind: {kind}, {setting}}}")
    }
}

impl ObjectId {
    /// An entry for `owners` that is about this one owner, or about its kind in its namespace if no glob can hold its
    /// name.
    pub fn narrow_owners_entry(&self, namespace: &str, setting: &str) -> String {
        let is_plain = self.name.chars().all(syntax::is_label_char);
        let name = if is_plain { format!("name: {}, ", yaml_scalar(&self.name)) } else { String::new() };
        self.owners_entry(&format!("namespace: {}, {name}{setting}", yaml_scalar(namespace)))
    }
}

impl From<&OwnerReference<'_>> for ObjectId {
    fn from(reference: &OwnerReference<'_>) -> Self {
        Self { group: reference.group().into(), kind: (*reference.kind).into(), name: (*reference.name).into() }
    }
}

/// `Deployment/web`, or "a new Job" while the API server has yet to generate its name.
impl<Text: AsRef<str>> fmt::Display for ObjectId<Text> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.kind.as_ref(), self.name.as_ref()) {
            (kind, "") => write!(f, "a new {kind}"),
            (kind, name) => write!(f, "{kind}/{name}"),
        }
    }
}

/// An identity with the version and the UID that an Event about the object needs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reference {
    pub id: ObjectId,
    pub version: CompactString,
    /// Empty if it is not known.
    pub uid: CompactString,
}

impl Reference {
    /// An object's own UID is left out, because a denied CREATE has a new one at each try.
    pub fn to(kind: Kind, name: &str) -> Self {
        Self { id: ObjectId::of(kind, name).into_owned(), version: kind.version().into(), uid: "".into() }
    }

    pub fn api_version(&self) -> String {
        kinds::api_version(&self.id.group, &self.version)
    }
}

impl From<&OwnerReference<'_>> for Reference {
    fn from(reference: &OwnerReference<'_>) -> Self {
        let (_, version) = kinds::split_api_version(&reference.api_version);
        Self { id: reference.into(), version: version.into(), uid: (*reference.uid).into() }
    }
}
