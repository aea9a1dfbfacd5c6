//! The stand-in's objects, and the watches on them.

use std::{
    collections::{BTreeMap, HashMap},
    ops::Bound,
};

use serde_json::{Value, json};
use tokio::sync::mpsc;

use crate::objects::{self, Build};

/// An object's namespace and name.
pub type Key = (String, String);

#[derive(Default)]
pub struct Store {
    by_resource: HashMap<String, BTreeMap<Key, Stored>>,
    watches: Vec<(String, Query, mpsc::UnboundedSender<String>)>,
}

/// An object's JSON, made beforehand so that a list costs this process little.
struct Stored {
    whole: String,
    /// `None` if the object has nothing else.
    metadata_only: Option<String>,
    has_finished: bool,
}

/// Which objects a list or a watch asks for, and in which form.
#[derive(Clone, Default)]
pub struct Query {
    pub namespace: Option<String>,
    pub labels: Vec<(String, String)>,
    /// Whether pods must have finished, or must not have.
    pub has_finished: Option<bool>,
    pub wants_metadata_only: bool,
}

impl Query {
    /// The object's JSON, if it is asked for.
    fn json<'a>(&self, (namespace, _): &Key, stored: &'a Stored) -> Option<&'a str> {
        let has_labels = || {
            let object: Value = serde_json::from_str(&stored.whole).unwrap_or_default();
            self.labels.iter().all(|(key, value)| object["metadata"]["labels"][key] == **value)
        };
        let is_asked_for = self.namespace.as_ref().is_none_or(|wanted| wanted == namespace)
            && self.has_finished.is_none_or(|wanted| wanted == stored.has_finished)
            && (self.labels.is_empty() || has_labels());
        let short = stored.metadata_only.as_deref().filter(|_| self.wants_metadata_only);
        is_asked_for.then(|| short.unwrap_or(&stored.whole))
    }
}

impl Store {
    pub fn put(&mut self, object: Value) {
        let (resource, key) = (resource_of(&object), key_of(&object));
        let object = object.with("/metadata/resourceVersion", "1");
        let has_finished = matches!(object["status"]["phase"].as_str(), Some("Succeeded" | "Failed"));
        let is_watched_as_metadata = object["kind"] == "Pod" && object.get("spec").is_some();
        let metadata_only = is_watched_as_metadata.then(|| without_spec(object.clone()).to_string());
        let new = Stored { whole: object.to_string(), metadata_only, has_finished };
        let old = self.by_resource.get_mut(&resource).and_then(|all| all.remove(&key));
        self.tell_watches(&resource, &key, old.as_ref(), Some(&new));
        self.by_resource.entry(resource).or_default().insert(key, new);
    }

    pub fn delete(&mut self, resource: &str, key: &Key) {
        let old = self.by_resource.get_mut(resource).and_then(|all| all.remove(key));
        self.tell_watches(resource, key, old.as_ref(), None);
    }

    pub fn get(&self, resource: &str, key: &Key) -> Option<Value> {
        serde_json::from_str(&self.by_resource.get(resource)?.get(key)?.whole).ok()
    }

    pub fn count(&self, resource: &str) -> usize {
        self.by_resource.get(resource).map_or(0, BTreeMap::len)
    }

    pub fn objects(&self, resource: &str, namespace: &str) -> Vec<Value> {
        let from =
            self.by_resource.get(resource).into_iter().flat_map(|all| all.range((namespace.into(), "".into())..));
        let within = from.take_while(|(key, _)| key.0 == namespace);
        within.filter_map(|(_, stored)| serde_json::from_str(&stored.whole).ok()).collect()
    }

    /// One page of a list. `after` is the token that the page before it gave.
    pub fn page(&self, resource: &str, query: &Query, after: Option<&str>, limit: usize) -> String {
        let after = after.and_then(|token| token.split_once('_'));
        let start =
            after.map_or(Bound::Unbounded, |(namespace, name)| Bound::Excluded((namespace.into(), name.into())));
        let rest =
            self.by_resource.get(resource).into_iter().flat_map(|all| all.range((start.clone(), Bound::Unbounded)));
        let mut found = rest.filter_map(|(key, stored)| Some((key, query.json(key, stored)?)));
        let (keys, items): (Vec<_>, Vec<_>) = found.by_ref().take(limit).unzip();
        let token = found.next().and(keys.last()).map(|(namespace, name)| format!("{namespace}_{name}"));
        let metadata = json!({"resourceVersion": "1", "continue": token.unwrap_or_default()});
        format!(r#"{{"metadata":{metadata},"items":[{}]}}"#, items.join(","))
    }

    /// The lines of a watch that begins now.
    pub fn watch(&mut self, resource: &str, query: Query) -> mpsc::UnboundedReceiver<String> {
        let (sender, lines) = mpsc::unbounded_channel();
        self.watches.retain(|(.., sender)| !sender.is_closed());
        self.watches.push((resource.into(), query, sender));
        lines
    }

    pub fn expire_watches(&mut self) {
        let status = json!({"kind": "Status", "status": "Failure", "reason": "Expired", "code": 410});
        for (.., watch) in self.watches.drain(..) {
            let _ = watch.send(format!("{}\n", json!({"type": "ERROR", "object": status})));
        }
    }

    /// To a watch, an object that leaves its query is deleted.
    fn tell_watches(&self, resource: &str, key: &Key, old: Option<&Stored>, new: Option<&Stored>) {
        for (_, query, watch) in self.watches.iter().filter(|(watched, ..)| watched == resource) {
            let (change, json) = match [old, new].map(|stored| query.json(key, stored?)) {
                [None, None] => continue,
                [None, Some(json)] => ("ADDED", json),
                [Some(_), Some(json)] => ("MODIFIED", json),
                [Some(json), None] => ("DELETED", json),
            };
            let _ = watch.send(format!("{{\"type\":\"{change}\",\"object\":{json}}}\n"));
        }
    }
}

pub fn resource_of(object: &Value) -> String {
    objects::collection(object).rsplit('/').next().unwrap_or_default().to_owned()
}

pub fn key_of(object: &Value) -> Key {
    (object["metadata"]["namespace"].as_str().unwrap_or_default().into(), objects::name(object).into())
}

/// A pod as the server watches it. Where nothing will read a pod whole, this saves the stand-in's memory.
pub fn without_spec(mut object: Value) -> Value {
    if object["kind"] == "Pod" {
        return json!({"apiVersion": "v1", "kind": "Pod", "metadata": object["metadata"].take()});
    }
    object
}
