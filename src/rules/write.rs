//! One CREATE or UPDATE.

use crate::{
    config::{Config, OwnerSettings},
    decode::{Map, Object, PodTemplateRef},
    kinds::Kind,
    model::{ObjectId, Reference},
};

/// An object that is being written.
#[derive(Clone, Copy, Debug)]
pub struct Write<'a> {
    pub kind: Kind,
    pub object: &'a Object<'a>,
    /// What is stored, on an UPDATE.
    pub old: Option<&'a Object<'a>>,
    /// The text of the review that brought it, if it came through an API server.
    pub body: Option<&'a str>,
}

impl<'a> Write<'a> {
    /// A CREATE that no API server has seen.
    pub fn created(kind: Kind, object: &'a Object<'a>) -> Self {
        Self { kind, object, old: None, body: None }
    }

    pub fn id(&self) -> ObjectId<&'a str> {
        ObjectId::of(self.kind, self.object.display_name())
    }

    /// Who hears of a fault in it: the object's owner, or the object if it has none.
    pub fn recipient(&self) -> Reference {
        self.object.owner().map_or_else(|| Reference::to(self.kind, self.object.display_name()), Reference::from)
    }

    /// The labels of its first pod template, which `podLabels` in an `owners` entry is matched against.
    pub fn template_labels(&self) -> &'a Map<'a> {
        PodTemplateRef::first_labels(self.kind, self.object)
    }

    /// What the `owners` entries say about it.
    pub fn owner_settings<'c>(&self, config: &'c Config, namespace: &str) -> OwnerSettings<'c> {
        config.owner_settings(namespace, ObjectId::owner_of(self.object).as_ref(), self.template_labels())
    }

    /// Velero strips owner references, so an object that has one was made by its owner, label and all.
    pub(super) fn is_being_restored(&self) -> bool {
        self.old.is_none() && self.object.has_restore_label() && self.object.references().is_empty()
    }
}
