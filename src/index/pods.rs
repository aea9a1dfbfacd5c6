//! The pods of one namespace. Replicas share one group, and so one copy of their labels.

use hashbrown::HashTable;

use super::{
    postings::{Id, Term, hash},
    table::{Row, Table},
};
use crate::{
    labels::LabelSet,
    model::{Found, Pod, PodGroup, PodShape, Selectable},
};

impl Row for PodGroup {
    type Key<'a> = &'a PodShape;

    fn key(&self) -> &PodShape {
        &self.shape
    }

    fn terms(&self) -> Vec<Term> {
        terms(Selectable::Pods(self))
    }
}

/// The labels that it has, and those that a mistaken selector may expect it to have.
pub fn terms(selectable: Selectable<'_>) -> Vec<Term> {
    selectable.labels().iter().chain(selectable.absent_labels().iter()).map(Term::of).collect()
}

/// Live pods in groups, which can be found by a pod's name or by label.
#[derive(Debug, Default)]
pub struct Pods {
    groups: Table<PodGroup>,
    /// A pod's name is stored once, in its group. This has its hash, and which group to look in.
    by_name: HashTable<(u32, Id)>,
}

impl Pods {
    /// Returns whether that changed what a selector can see.
    pub fn insert(&mut self, shape: PodShape, pod: Pod) -> bool {
        let current = self.locate(&pod.name);
        let target = self.groups.find(&shape);
        if let Some((id, position)) = current.filter(|(id, _)| Some(*id) == target) {
            let stored = &mut self.groups.get_mut(id).pods[position];
            *stored = pod;
            return false;
        }
        self.remove(&pod.name);
        let id = target.unwrap_or_else(|| {
            let group = PodGroup { shape, pods: Vec::new() };
            self.groups.insert(group.terms(), group)
        });
        let name = hash_name(&pod.name);
        self.by_name.insert_unique(widen(name), (name, id), |(name, _)| widen(*name));
        let group = self.groups.get_mut(id);
        let position = group.position(&pod.name).unwrap_or_else(|position| position);
        // Most groups are small, and doubling would waste a quarter of the memory for pods.
        if group.pods.len() == group.pods.capacity() {
            group.pods.reserve_exact(1 + group.pods.len() / 4);
        }
        group.pods.insert(position, pod);
        true
    }

    pub fn remove(&mut self, name: &str) {
        let Some((id, position)) = self.locate(name) else { return };
        let name = hash_name(name);
        if let Ok(entry) = self.by_name.find_entry(widen(name), |entry| *entry == (name, id)) {
            entry.remove();
        }
        let group = self.groups.get_mut(id);
        group.pods.remove(position);
        if group.pods.is_empty() {
            self.groups.remove(id);
        }
    }

    pub fn sweep(&mut self, relist: u16) {
        let pods = self.groups.iter().flat_map(|group| &group.pods);
        let gone: Vec<_> = pods.filter(|pod| pod.relist != relist).map(|pod| pod.name.clone()).collect();
        gone.iter().for_each(|name| self.remove(name));
    }

    pub fn group_of(&self, name: &str) -> Option<&PodGroup> {
        self.locate(name).map(|(id, _)| self.groups.get(id))
    }

    pub fn with_all(&self, labels: &LabelSet) -> Found<'_, &PodGroup> {
        self.groups.with_all(labels.iter().map(Term::of))
    }

    pub fn len(&self) -> usize {
        self.by_name.len()
    }

    fn locate(&self, name: &str) -> Option<(Id, usize)> {
        let mut candidates = self.by_name.iter_hash(widen(hash_name(name)));
        candidates.find_map(|(_, id)| Some((*id, self.groups.get(*id).position(name).ok()?)))
    }
}

fn hash_name(name: &str) -> u32 {
    hash(name) as u32
}

/// The table reads both ends of a 64-bit hash.
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}
