//! Folds the pods of one owner into one group, although each has some label value of its own.
//!
//! Without this, 200 Spark executors are 200 groups: each has a copy of all their labels, and every selector that
//! matches them has 200 chains of owners to follow. Which keys differ is learnt from the pods, and not from a list.

use std::collections::HashSet;

use compact_str::CompactString;

use super::postings::Term;
use crate::{
    labels::{ordinals, own},
    model::{PodGroup, PodShape, owner_label},
};

/// A family is looked at when it has this many groups. Fewer may well be the parts of one application.
pub const SMALLEST: usize = 16;
/// Keys past this many stay in the shape.
const MOST_KEYS: usize = 8;

/// What the pods that could be one crowd have in common: their owner, their keys, and their ports if those are known.
///
/// Pods that have no owner have no family, since findings must name each of them.
pub fn family(shape: &PodShape) -> Option<Term> {
    let keys = Vec::from_iter(shape.labels.iter().map(|(key, _)| key));
    shape.ownership.owner().map(|_| Term::of_family((&shape.ownership, &shape.ports, keys)))
}

/// The keys under which no two of these groups have the same value, in order.
pub fn distinct_keys(groups: &[&PodGroup]) -> Vec<CompactString> {
    let is_distinct = |key: &&str| {
        let mut seen = HashSet::new();
        groups.iter().all(|group| seen.insert(group.shape.labels.get(key)))
    };
    let keys = groups.first().into_iter().flat_map(|group| group.shape.labels.iter().map(|(key, _)| key));
    // An owner label says whose a pod is, and a numbered label has a placeholder already.
    let foldable = keys.filter(|key| !owner_label::is_key(key) && !ordinals::is_pod_key(key));
    foldable.filter(is_distinct).take(MOST_KEYS).map(Into::into).collect()
}

/// The shape of a pod's crowd, and the pod's own values. `None` if it can't be in one.
pub fn fold(shape: &PodShape, keys: &[CompactString]) -> Option<(PodShape, Vec<CompactString>)> {
    // A file may hold an invalid label that looks like a placeholder.
    if shape.labels.values().any(|value| own::slot(value).is_some()) {
        return None;
    }
    let values = keys.iter().map(|key| shape.labels.get(key).map(Into::into)).collect::<Option<_>>()?;
    let placeholders = Vec::from_iter((0..keys.len()).map(own::placeholder));
    let replaced = keys.iter().zip(&placeholders).map(|(key, placeholder)| (key.as_str(), placeholder.as_str()));
    let labels = shape.labels.iter().chain(replaced).collect();
    Some((PodShape { labels, own_slots: keys.len().try_into().ok()?, ..shape.clone() }, values))
}
