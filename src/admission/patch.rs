//! Turns edits into a JSON Patch that applies to the object as it was sent.

use std::collections::BTreeSet;

use json_patch::{AddOperation, Patch, PatchOperation, RemoveOperation, jsonptr::PointerBuf};
use serde_json::{Value, json};

use crate::decode::Edit;

/// A patch that doesn't apply fails the write even under `failurePolicy: Ignore`, so each missing
/// parent is created first, and only once. `add` also replaces a null.
pub fn build(edits: &[Edit]) -> Patch {
    let mut created = BTreeSet::new();
    let mut operations = Vec::with_capacity(edits.len());
    let add = |path: PointerBuf, value: Value| PatchOperation::Add(AddOperation { path, value });
    for Edit { target, key, value } in edits {
        let mut path = PointerBuf::parse(target.pointer.as_str()).expect("a target's pointer holds no user's text");
        let parents = std::iter::successors(Some(path.as_ptr()), |path| path.parent());
        for parent in Vec::from_iter(parents.take(target.missing)).into_iter().rev() {
            if created.insert(parent.to_buf()) {
                operations.push(add(parent.to_buf(), json!({})));
            }
        }
        path.push_back(key.as_str());
        operations.push(match value {
            Some(value) => add(path, value.clone()),
            None => PatchOperation::Remove(RemoveOperation { path }),
        });
    }
    Patch(operations)
}
