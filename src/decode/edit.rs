//! Changes to a decoded object, and where in its JSON they go.

use serde_json::Value;

use super::{Map, Object};
use crate::labels::LabelSet;

/// A JSON object within the reviewed one, which may not be there yet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PatchTarget {
    /// A JSON pointer made of field names and numbers, never of a user's text.
    pub pointer: String,
    /// How many of the pointer's last segments are missing or null.
    pub missing: usize,
}

impl PatchTarget {
    /// The labels or annotations under `prefix`, given its metadata and, in that, the map.
    pub(super) fn in_metadata(prefix: &str, field: &str, map: Option<Option<&Map<'_>>>) -> Self {
        let missing = match map {
            None => 2,
            Some(None) => 1,
            Some(Some(_)) => 0,
        };
        Self { pointer: [prefix, "/metadata/", field].concat(), missing }
    }

    pub fn annotations(object: &Object<'_>) -> Self {
        Self::in_metadata("", "annotations", object.metadata.as_ref().map(|it| it.annotations.as_ref()))
    }

    /// The metadata of an object that has some.
    pub fn metadata() -> Self {
        Self { pointer: "/metadata".into(), missing: 0 }
    }

    pub fn spec(object: &Object<'_>) -> Self {
        Self { pointer: "/spec".into(), missing: usize::from(object.spec.is_none()) }
    }

    /// The selector of a Service that has one.
    pub fn selector() -> Self {
        Self { pointer: "/spec/selector".into(), missing: 0 }
    }

    pub fn set(&self, key: &str, value: impl Into<Value>) -> Edit {
        Edit { target: self.clone(), key: key.to_owned(), value: Some(value.into()) }
    }

    /// The key must be there.
    pub fn remove(&self, key: &str) -> Edit {
        Edit { target: self.clone(), key: key.to_owned(), value: None }
    }

    /// What the labels here become once the edits are made.
    pub fn after(&self, labels: &Map<'_>, edits: &[Edit]) -> LabelSet {
        let here: Vec<_> = edits.iter().filter(|edit| edit.target.pointer == self.pointer).collect();
        let kept = labels.iter().filter(|(key, _)| !here.iter().any(|edit| edit.value.is_none() && edit.key == *key));
        let set = here.iter().filter_map(|edit| Some((edit.key.as_str(), edit.value.as_ref()?.as_str()?)));
        kept.chain(set).collect()
    }
}

/// One key to set or remove. `admission::patch` turns a list of these into a JSON Patch.
#[derive(Clone, Debug, PartialEq)]
pub struct Edit {
    pub target: PatchTarget,
    pub key: String,
    /// `None` removes the key.
    pub value: Option<Value>,
}
