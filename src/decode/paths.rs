//! Decodes an object of a kind whose row says where its templates and its selector are.
//!
//! Such a kind may give any field name a meaning of its own, so nothing else of its `spec` is read.

use std::collections::BTreeMap;

use serde::{Deserialize, de::Error as _};
use serde_json::{Error, Result, value::RawValue};

use super::{
    Map, Metadata, Object, Text,
    object::{PodTemplate, Spec},
};
use crate::{kinds::Kind, text};

/// What a row's paths led to, besides the selector.
#[derive(Debug, Default)]
pub struct FoundByPath<'a> {
    /// Each with its path. The first is there once more for each map of further labels.
    pub(super) templates: Vec<(&'static str, PodTemplate<'a>)>,
    pub has_further_labels: bool,
    pub reference: Option<WorkloadReference<'a>>,
}

/// The workload that another points at.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a", expecting = "a map")]
pub struct WorkloadReference<'a> {
    pub api_version: Text<'a>,
    pub kind: Text<'a>,
    pub name: Text<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a", expecting = "an object")]
struct Head<'a> {
    api_version: Text<'a>,
    metadata: Option<Metadata<'a>>,
}

impl<'a> Object<'a> {
    pub fn decode(kind: Kind, json: &'a str) -> Result<Self> {
        let Some(paths) = kind.paths() else { return serde_json::from_str(json) };
        let Head { api_version, metadata } = serde_json::from_str(json)?;
        let mut found = FoundByPath::default();
        for path in paths.templates {
            found.templates.extend(at(json, path)?.map(|template| (*path, template)));
        }
        for path in paths.further_labels {
            let Some(labels) = at::<Map<'_>>(json, path)? else { continue };
            found.has_further_labels = true;
            if let Some(first) = paths.templates.first()
                && let Some(mut template) = at::<PodTemplate<'_>>(json, first)?
            {
                template.metadata.get_or_insert_default().labels.get_or_insert_default().set_all(labels);
                found.templates.push((first, template));
            }
        }
        if let Some(path) = paths.reference {
            found.reference = at(json, path)?;
        }
        let spec = Spec {
            selector: paths.selector.map_or(Ok(None), |path| at(json, path))?,
            update_strategy: at(json, "spec.updateStrategy").unwrap_or_default(),
            by_path: Some(Box::new(found)),
            ..Spec::default()
        };
        Ok(Self { api_version, metadata, spec: Some(spec), status: None })
    }
}

/// The value at a path, or `None` if it or a field above it is missing or null.
fn at<'a, T: Deserialize<'a>>(json: &'a str, path: &str) -> Result<Option<T>> {
    let located = |error: Error| Error::custom(format!("{path}: {}", text::without_position(&error.to_string())));
    let mut json = json;
    for field in path.split('.') {
        let fields: Option<BTreeMap<String, &RawValue>> = serde_json::from_str(json).map_err(located)?;
        let Some(value) = fields.and_then(|mut fields| fields.remove(field)) else { return Ok(None) };
        json = value.get();
    }
    serde_json::from_str(json).map_err(located)
}
