//! Deletes objects, and then what the garbage collector would.

use std::collections::{BTreeMap, HashSet};

use super::Change;
use crate::{
    index::Index,
    kinds::Kind,
    labels::LabelSet,
    model::{ObjectId, Target},
};

impl Change<'_> {
    pub(super) fn remove(&mut self, objects: &[(String, ObjectId)]) {
        let mut by_namespace = BTreeMap::<_, HashSet<_>>::new();
        for (namespace, id) in objects {
            by_namespace.entry(namespace.as_str()).or_default().insert(id.clone());
        }
        for (namespace, mut gone) in by_namespace {
            self.namespaces.insert(namespace.into());
            if gone.iter().any(|id| id.built_in_kind() == Some(Kind::Namespace)) {
                self.written.forget_namespace(namespace);
                continue;
            }
            let mut next = Vec::from_iter(gone.iter().cloned());
            while !next.is_empty() {
                for id in &next {
                    id.kind_in(&self.config.kinds)
                        .into_iter()
                        .for_each(|kind| _ = self.written.put(kind, namespace, &id.name, None));
                }
                gone.extend(next);
                next = orphans(&self.written, namespace, &gone);
            }
        }
    }
}

/// The objects whose owners are all among these.
fn orphans(index: &Index, namespace: &str, gone: &HashSet<ObjectId>) -> Vec<ObjectId> {
    let view = index.view(namespace);
    // Some operators spell a kind in lower case in their owner references.
    let spelt = |id: &'_ ObjectId| (id.group.clone(), id.kind.to_ascii_lowercase(), id.name.clone());
    let spellings = HashSet::<_>::from_iter(gone.iter().map(spelt));
    let is_gone = |owner: &ObjectId| spellings.contains(&spelt(owner));
    let are_gone = |owners: &[ObjectId]| !owners.is_empty() && owners.iter().all(is_gone);
    let selecting = view.all_selecting().filter(|it| it.owner_id().is_some_and(is_gone)).map(|it| it.id());
    let of_unknown_kinds = view.foreign().filter(|it| !is_gone(&it.id) && are_gone(it.ownership.references()));
    let workloads = view.all_workloads().filter(|it| are_gone(it.ownership.references())).map(|it| it.id());
    let groups = view.targets_with(&LabelSet::default()).filter_map(|it| match it {
        Target::Pods(group) if are_gone(group.shape.ownership.references()) => Some(group),
        _ => None,
    });
    let pods = groups.flat_map(|group| group.pods()).map(|pod| ObjectId::of(Kind::Pod, pod.name));
    selecting
        .chain(workloads)
        .chain(pods)
        .chain(of_unknown_kinds.map(|it| it.id.borrowed()))
        .map(ObjectId::into_owned)
        .collect()
}
