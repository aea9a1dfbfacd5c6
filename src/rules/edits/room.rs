//! Whether an object has room for Ringfence's edits. Without this, a patch could get a write refused.

use crate::{
    decode::{Edit, Object, PatchTarget},
    rules::Write,
};

/// The API server's limit on the keys and values of an object's annotations together.
const MAX_ANNOTATION_BYTES: usize = 256 << 10;
/// etcd's default limit on a request, less some room for what the API server adds after admission.
const MAX_OBJECT_BYTES: usize = (1536 - 32) << 10;
/// The quotes, the punctuation and any missing parents of one edit.
const BYTES_PER_EDIT: usize = 40;

pub fn overflows_annotations(object: &Object<'_>, edits: &[Edit]) -> bool {
    if edits.is_empty() {
        return false;
    }
    let target = PatchTarget::annotations(object);
    let here = || edits.iter().filter(|edit| edit.target == target);
    let kept = object.annotations().iter().filter(|(key, _)| here().all(|edit| edit.key != *key));
    let set = here().filter_map(|edit| Some((edit.key.as_str(), edit.value.as_ref()?.as_str()?)));
    kept.chain(set).map(|(key, value)| key.len() + value.len()).sum::<usize>() > MAX_ANNOTATION_BYTES
}

/// Whether the edited object may be too large to store. The review's size stands in for the object's.
pub fn overflows_storage(write: Write<'_>, edits: &[Edit]) -> bool {
    let Some(body) = write.body else { return false };
    if edits.is_empty() {
        return false;
    }
    let size_of = |edit: &Edit| edit.key.len() + edit.value.as_ref().map_or(0, |it| it.to_string().len());
    let growth: usize = edits.iter().map(|edit| size_of(edit) + BYTES_PER_EDIT).sum();
    if body.len() + growth <= MAX_OBJECT_BYTES {
        return false;
    }
    // A custom resource is stored as JSON. A built-in kind is not, so an escape takes one byte and not six.
    let escapes = if write.kind.is_custom() { 0 } else { body.matches("\\u00").count() };
    let objects = if write.old.is_some() { 2 } else { 1 };
    body.len().saturating_sub(5 * escapes) / objects + growth > MAX_OBJECT_BYTES
}
