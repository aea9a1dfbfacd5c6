//! Turns edits into a JSON Patch that applies to the object as it was sent.

use std::collections::BTreeSet;

use json_patch::{AddOperation, Patch, PatchOperation, RemoveOperation, jsonptr::PointerBuf};
use serde_json::Value;

use crate::decode::Edit;

/// A patch that doesn't apply fails the write even under `failurePolicy: Ignore`, so the first edit below a missing
/// parent brings that parent along, and no later one replaces it. `add` also replaces a null.
pub fn build(edits: &[Edit]) -> Patch {
    let mut created = BTreeSet::new();
    let mut operations = Vec::with_capacity(edits.len());
    for Edit { target, key, value } in edits {
        let mut path = PointerBuf::parse(target.pointer.as_str()).expect("a target's pointer holds no user's text");
        path.push_back(key.as_str());
        let Some(mut value) = value.clone() else {
            operations.push(PatchOperation::Remove(RemoveOperation { path }));
            continue;
        };
        for _ in 0..target.missing {
            let Some((parent, field)) = path.split_back() else { break };
            if !created.insert(parent.to_buf()) {
                break;
            }
            value = Value::from_iter([(field.decoded(), value)]);
            path = parent.to_buf();
        }
        operations.push(PatchOperation::Add(AddOperation { path, value }));
    }
    Patch(operations)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::decode::PatchTarget;

    #[test]
    fn a_missing_parent_comes_with_the_first_edit_below_it() {
        let [labels, annotations] =
            ["/metadata/labels", "/metadata/annotations"].map(|it| PatchTarget { pointer: it.into(), missing: 2 });
        let patch = build(&[labels.set("a/b~c", "1"), labels.set("d/e", "2"), annotations.set("f", "3")]);
        assert_eq!(
            json!(patch),
            json!([
                {"op": "add", "path": "/metadata", "value": {"labels": {"a/b~c": "1"}}},
                {"op": "add", "path": "/metadata/labels/d~1e", "value": "2"},
                {"op": "add", "path": "/metadata/annotations", "value": {"f": "3"}},
            ])
        );
    }
}
