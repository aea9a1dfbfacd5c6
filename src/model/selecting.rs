//! Objects that point at others with a selector, such as a Service.

use compact_str::CompactString;

use super::{ObjectId, Reference, Release};
use crate::{
    decode::{Edit, Object, PatchTarget},
    kinds::Kind,
    labels::{Selector, keys},
};

/// An object that selects, reduced to its selector and whose it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selecting {
    pub kind: Kind,
    pub name: CompactString,
    pub selector: Selector,
    /// Its controller, or else its only owner.
    pub owner: Option<Reference>,
    /// It has several owners and no controller.
    pub is_co_owned: bool,
    pub release: Option<Box<Release>>,
    /// The reason in its `ringfence/shared` annotation.
    pub shared: Option<Box<str>>,
    /// It is annotated `ringfence/inject: "false"`, and so is never repaired.
    pub opts_out: bool,
    /// It has the label that Velero puts on what it restores.
    pub has_restore_label: bool,
    pub is_terminating: bool,
}

impl Selecting {
    /// The object as it is once the edits are made.
    pub fn reduce(kind: Kind, object: &Object<'_>, edits: &[Edit]) -> Self {
        let shared = object.annotations().get(keys::SHARED).map(str::trim);
        Self {
            kind,
            name: object.display_name().into(),
            selector: selector_of(kind, object, edits),
            owner: object.owner().map(Reference::from),
            is_co_owned: object.is_co_owned(),
            release: Release::of(object).map(Box::new),
            // Whoever writes "false" does not mean it as a reason.
            shared: shared.filter(|reason| !reason.is_empty() && !reason.eq_ignore_ascii_case("false")).map(Box::from),
            opts_out: object.annotations().flag(keys::INJECT) == Some(false),
            has_restore_label: object.has_restore_label(),
            is_terminating: object.is_terminating(),
        }
    }

    pub fn id(&self) -> ObjectId<&str> {
        ObjectId::of(self.kind, &self.name)
    }

    pub fn owner_id(&self) -> Option<&ObjectId> {
        self.owner.as_ref().map(|owner| &owner.id)
    }

    /// Empty if it has no owner.
    pub fn owner_uid(&self) -> &str {
        self.owner.as_ref().map_or("", |owner| &owner.uid)
    }
}

fn selector_of(kind: Kind, object: &Object<'_>, edits: &[Edit]) -> Selector {
    let Some(written) = object.selector() else { return Selector::missing() };
    if !kind.has_plain_selector() {
        return written.reduce();
    }
    // A Service with an empty selector selects no pods, and neither does one of type ExternalName.
    let labels = PatchTarget::selector().after(&written.labels, edits);
    let is_external = object.spec.as_ref().is_some_and(|spec| &*spec.r#type == "ExternalName");
    if labels.is_empty() || is_external { Selector::missing() } else { labels.into() }
}
