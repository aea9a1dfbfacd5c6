//! Notices an operator that keeps writing away the labels that Ringfence adds.

use std::{
    collections::VecDeque,
    hash::{BuildHasher, Hash, RandomState},
    num::NonZeroUsize,
    time::{Duration, Instant},
};

use lru::LruCache;
use parking_lot::Mutex;

use crate::{kinds::Kind, labels::keys, model::ObjectId, rules::Write, text::yaml_scalar};

const PATCHES: usize = 10;
const WINDOW: Duration = Duration::from_secs(600);
const MAX_TRACKED: NonZeroUsize = NonZeroUsize::new(8192).unwrap();

/// Remembers when each workload's labels were last patched.
pub struct Fights {
    hasher: RandomState,
    patches: Mutex<LruCache<u64, VecDeque<Instant>>>,
}

impl Fights {
    pub fn new() -> Self {
        Self { hasher: RandomState::new(), patches: LruCache::new(MAX_TRACKED).into() }
    }

    /// Counts a patch. Returns true for the tenth in ten minutes, and then begins again.
    pub fn count(&self, object: impl Hash, now: Instant) -> bool {
        let mut all = self.patches.lock();
        let times = all.get_or_insert_mut(self.hasher.hash_one(object), VecDeque::new);
        times.retain(|time| now - *time < WINDOW);
        times.push_back(now);
        let is_fight = times.len() == PATCHES;
        if is_fight {
            times.clear();
        }
        is_fight
    }
}

/// Whether it is normal for this write to come again and again under one name. Pods and Jobs are
/// created anew whenever they restart, and so is whatever a pod or a workload owns.
pub fn is_ordinary(write: Write<'_>) -> bool {
    let has_built_in_owner = ObjectId::owner_of(write.object).is_some_and(|owner| owner.reviewed_kind().is_some());
    let restarts = matches!(write.kind, Kind::Pod | Kind::Job | Kind::JobSet) || has_built_in_owner;
    write.object.name().is_empty() || (write.old.is_none() && restarts)
}

/// Says what was seen, and gives the entry that ends it.
pub fn describe(write: Write<'_>) -> String {
    let Write { kind, object, .. } = write;
    let by_label = || {
        let labels = write.template_labels();
        let telling = ["app.kubernetes.io/managed-by", "app.kubernetes.io/name", "application", "app"];
        let (key, value) = telling.into_iter().find_map(|key| Some((key, labels.get(key)?)))?;
        Some(format!("{{podLabels: {{{key}: {}}}, inject: false}}", yaml_scalar(value)))
    };
    // An entry for a built-in kind would cover far more than the one operator.
    let operator = ObjectId::owner_of(object).filter(|owner| owner.reviewed_kind().is_none());
    let entry = operator.map(|owner| owner.owners_entry("inject: false")).or_else(by_label);
    let entry =
        entry.map(|entry| format!("add `{entry}` to `owners` in Ringfence's configuration and create it again, or "));
    format!(
        "Ringfence patched the labels of {kind}/{} {PATCHES} times in {} minutes, so something may keep writing them away. \
         To end that, {}have its author annotate it `{}: \"false\"`.",
        object.name(),
        WINDOW.as_secs() / 60,
        entry.unwrap_or_default(),
        keys::INJECT,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ten_patches_of_one_name_in_ten_minutes_are_a_fight() {
        let (fights, start) = (Fights::new(), Instant::now());
        let raised = |name, gap: u64| {
            let patches = (0..25).filter(|n| fights.count(name, start + Duration::from_secs(n * gap)));
            patches.collect::<Vec<_>>()
        };
        assert_eq!(raised("quick", 60), [9, 19]);
        assert_eq!(raised("slow", 70), [0; 0]);
    }
}
