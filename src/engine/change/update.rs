//! Applies a manifest to an object that a cluster has, as an UPDATE would.

use std::collections::HashMap;

use serde_json::Value;

use super::Change;
use crate::{
    decode::{self, Object, last_applied},
    engine::{Engine, write},
    index::Reduced,
    kinds::Kind,
    model::{Manifest, ObjectId},
    rules::Write,
};

/// What the API server, a controller or a deployment tool puts on an object, and a manifest therefore leaves out.
const KEPT: [&str; 11] = [
    "/metadata/namespace",
    "/metadata/uid",
    "/metadata/creationTimestamp",
    "/metadata/ownerReferences",
    "/metadata/annotations/meta.helm.sh~1release-name",
    "/metadata/annotations/meta.helm.sh~1release-namespace",
    "/metadata/annotations/argocd.argoproj.io~1tracking-id",
    "/metadata/labels/argocd.argoproj.io~1instance",
    "/metadata/labels/kustomize.toolkit.fluxcd.io~1name",
    "/metadata/labels/kustomize.toolkit.fluxcd.io~1namespace",
    "/spec/replicas",
];

/// The JSON of those of a cluster's objects that some manifests name. The index keeps too little to update them.
#[derive(Default)]
pub struct StoredJson(HashMap<(String, ObjectId), Option<String>>);

impl StoredJson {
    pub fn wanted_for(manifests: &[Manifest]) -> Self {
        Self(manifests.iter().map(|it| ((it.namespace.clone(), it.id.clone()), None)).collect())
    }

    pub fn note(&mut self, kind: Kind, object: &Object<'_>, json: &str) {
        let namespace = if kind == Kind::Namespace { object.name() } else { object.namespace() };
        if let Some(wanted) = self.0.get_mut(&(namespace.into(), ObjectId::of(kind, object.name()).into_owned())) {
            *wanted = Some(json.into());
        }
    }

    pub(super) fn of(&self, manifest: &Manifest) -> Option<&str> {
        self.0.get(&(manifest.namespace.clone(), manifest.id.clone()))?.as_deref()
    }
}

impl Change<'_> {
    pub(super) fn update(&mut self, kind: Kind, manifest: &Manifest, stored: &str) -> serde_json::Result<()> {
        let (namespace, old) = (&manifest.namespace, Object::decode(kind, stored)?);
        let json = merged(kind, &manifest.json, stored, &old)?;
        let object = Object::decode(kind, &json)?;
        let write = Write { kind, object: &object, old: Some(&old), body: None };
        if !self.refuse_if_immutable(namespace, write) {
            let edits = Engine::new(self.config, &self.written)
                .with_context(namespace, |context| write::edit(write, context))
                .edits;
            self.written.put(kind, namespace, &manifest.id.name, Reduced::new(kind, &object, &edits));
        }
        Ok(())
    }
}

fn merged(kind: Kind, written: &str, stored: &str, old: &Object<'_>) -> serde_json::Result<String> {
    let (mut new, stored) = (decode::to_value(written)?, decode::to_value(stored)?);
    let mut kept = Vec::from(KEPT.map(String::from));
    if kind == Kind::Service {
        kept.extend(
            keys_of_other_writers(old)
                .iter()
                .map(|key| format!("/spec/selector/{}", key.replace('~', "~0").replace('/', "~1"))),
        );
    }
    for pointer in kept {
        if let Some(value) = stored.pointer(&pointer)
            && new.pointer(&pointer).is_none_or(Value::is_null)
        {
            insert(&mut new, &pointer, value);
        }
    }
    Ok(new.to_string())
}

/// Only `kubectl apply` records which keys were the author's. Otherwise, a hash is the one sure sign of a controller.
fn keys_of_other_writers(service: &Object<'_>) -> Vec<String> {
    let applied = last_applied(service);
    let is_anothers = |key: &&str| match &applied {
        Some(applied) => !applied.selector().is_some_and(|selector| selector.labels.has(key)),
        None => key.ends_with("-hash"),
    };
    service
        .selector()
        .into_iter()
        .flat_map(|it| it.labels.iter())
        .map(|(key, _)| key)
        .filter(is_anothers)
        .map(String::from)
        .collect()
}

/// Makes the maps on the way to the value, unless something else is there.
fn insert(object: &mut Value, pointer: &str, value: &Value) {
    let mut keys = pointer.split('/').skip(1).map(|key| key.replace("~1", "/").replace("~0", "~"));
    let place = keys.try_fold(object, |at, key| (at.is_null() || at.is_object()).then(|| &mut at[key]));
    place.into_iter().for_each(|place| place.clone_from(value));
}
