//! The objects of one namespace, and the view of them that rules get.

use std::collections::BTreeSet;

use super::{
    Kinds, Reduced,
    pods::{self, Pods},
    postings::Term,
    table::{Row, Table},
};
use crate::{
    kinds::{Kind, Role},
    labels::LabelSet,
    model::{Found, NamespaceSettings, Pod, PodGroup, Selectable, Selecting, View, Workload, owner_label},
};

/// A label that this many selectors are filed under counts as common.
const COMMON: usize = 8;

/// The reduced objects of one namespace.
#[derive(Debug, Default)]
pub struct Namespace {
    settings: Option<Seen<NamespaceSettings>>,
    pods: Pods,
    workloads: Table<Seen<Workload>>,
    selecting: Table<Seen<Selecting>>,
}

/// An object, and the relist that last returned it. Objects from older ones are swept.
#[derive(Debug)]
struct Seen<T> {
    object: T,
    relist: u32,
}

impl Row for Seen<Workload> {
    type Key<'a> = (Kind, &'a str);

    fn key(&self) -> (Kind, &str) {
        (self.object.kind, &self.object.name)
    }

    fn terms(&self) -> Vec<Term> {
        Selectable::templates_of(&self.object).flat_map(pods::terms).collect()
    }
}

impl Row for Seen<Selecting> {
    type Key<'a> = (Kind, &'a str);

    fn key(&self) -> (Kind, &str) {
        (self.object.kind, &self.object.name)
    }

    fn terms(&self) -> Vec<Term> {
        let labels = &self.object.selector.labels;
        if labels.is_empty() {
            return vec![Term::ANY];
        }
        // Pods that lack its owner label must be able to find it too, so that label is used only if there is no other.
        let has_others = labels.iter().any(|(key, _)| !owner_label::is_key(key));
        labels.iter().filter(|(key, _)| !has_others || !owner_label::is_key(key)).map(Term::of).collect()
    }
}

impl Namespace {
    pub fn insert(&mut self, object: Reduced, relist: u32) {
        match object {
            Reduced::Namespace(object) => self.settings = Some(Seen { object, relist }),
            Reduced::Pod(PodGroup { shape, mut pods }) => {
                if let Some(pod) = pods.pop() {
                    self.pods.insert(shape, Pod { relist, ..pod });
                }
            }
            Reduced::Workload(object) => {
                if let Some(row) = make_way(&mut self.workloads, Seen { object, relist }) {
                    self.workloads.insert(row.terms(), row);
                }
            }
            Reduced::Selecting(object) => {
                if let Some(row) = make_way(&mut self.selecting, Seen { object, relist }) {
                    // A pod must have every label of a selector, so its rarest is enough to file it under.
                    let crowd = |term: &Term| self.selecting.postings().with(*term).take(COMMON).count();
                    let rarest = row.terms().into_iter().min_by_key(crowd);
                    self.selecting.insert(rarest, row);
                }
            }
        }
    }

    pub fn remove(&mut self, kind: Kind, name: &str) {
        match kind.role() {
            Role::Namespace => self.settings = None,
            Role::Pod => self.pods.remove(name),
            Role::Workload { .. } => {
                if let Some(id) = self.workloads.find((kind, name)) {
                    self.workloads.remove(id);
                }
            }
            Role::Selecting => {
                if let Some(id) = self.selecting.find((kind, name)) {
                    self.selecting.remove(id);
                }
            }
        }
    }

    /// Forgets the objects of a kind that this relist did not return.
    pub fn sweep(&mut self, kind: Kind, relist: u32) {
        match kind.role() {
            Role::Namespace => self.settings = self.settings.take().filter(|seen| seen.relist == relist),
            Role::Pod => self.pods.sweep(relist),
            Role::Workload { .. } => self.workloads.retain(|seen| seen.object.kind != kind || seen.relist == relist),
            Role::Selecting => self.selecting.retain(|seen| seen.object.kind != kind || seen.relist == relist),
        }
    }

    pub fn count(&self, kind: Kind) -> usize {
        match kind.role() {
            Role::Namespace => self.settings.iter().len(),
            Role::Pod => self.pods.len(),
            Role::Workload { .. } => self.workloads.iter().filter(|seen| seen.object.kind == kind).count(),
            Role::Selecting => self.selecting.iter().filter(|seen| seen.object.kind == kind).count(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.settings.is_none() && self.pods.len() + self.workloads.len() + self.selecting.len() == 0
    }
}

/// Removes the row that this one replaces. If nothing changed, as in most events, it stays instead.
fn make_way<T: PartialEq>(table: &mut Table<Seen<T>>, row: Seen<T>) -> Option<Seen<T>>
where
    Seen<T>: Row,
{
    match table.find(row.key()) {
        Some(id) if table.get(id).object == row.object => {
            table.get_mut(id).relist = row.relist;
            return None;
        }
        Some(id) => table.remove(id),
        None => {}
    }
    Some(row)
}

/// The index's [`View`] of one namespace.
#[derive(Clone, Copy, Debug)]
pub struct NamespaceView<'a> {
    objects: Option<&'a Namespace>,
    kinds: &'a Kinds,
}

impl<'a> NamespaceView<'a> {
    pub(super) fn new(objects: Option<&'a Namespace>, kinds: &'a Kinds) -> Self {
        Self { objects, kinds }
    }

    pub fn settings(&self) -> Option<&'a NamespaceSettings> {
        self.known(Kind::Namespace)?.settings.as_ref().map(|seen| &seen.object)
    }

    pub fn selecting(&self, kind: Kind, name: &str) -> Option<&'a Selecting> {
        let table = &self.known(kind)?.selecting;
        table.find((kind, name)).map(|id| &table.get(id).object)
    }

    /// Every object that selects, in no particular order.
    pub fn all_selecting(&self) -> impl Iterator<Item = &'a Selecting> {
        let all = self.objects.into_iter().flat_map(|objects| objects.selecting.iter());
        all.map(|seen| &seen.object).filter(|object| self.is_known(object.kind))
    }

    /// Whether the index has this object just as it is given.
    pub fn has(&self, object: &Reduced) -> bool {
        match object {
            Reduced::Namespace(settings) => self.settings() == Some(settings),
            Reduced::Pod(live) => {
                live.pods.iter().all(|pod| self.pod(&pod.name).is_some_and(|it| it.shape == live.shape))
            }
            Reduced::Workload(workload) => self.workload(workload.kind, &workload.name) == Some(workload),
            Reduced::Selecting(object) => self.selecting(object.kind, &object.name) == Some(object),
        }
    }

    /// The namespace's objects, if those of this kind are up to date.
    fn known(&self, kind: Kind) -> Option<&'a Namespace> {
        if self.is_known(kind) { self.objects } else { None }
    }
}

impl View for NamespaceView<'_> {
    fn is_known(&self, kind: Kind) -> bool {
        !self.kinds[kind as usize].unknown
    }

    fn selectables_with(&self, labels: &LabelSet) -> Found<'_, Selectable<'_>> {
        let workloads = self.objects.map(|objects| objects.workloads.with_all(labels)).into_iter().flatten();
        let workloads = workloads.map(|seen| &seen.object).filter(|workload| self.is_known(workload.kind));
        let pods = self.known(Kind::Pod).map(|objects| objects.pods.with_all(labels)).into_iter().flatten();
        Box::new(workloads.flat_map(Selectable::templates_of).chain(pods.map(Selectable::Pods)))
    }

    fn selecting_within(&self, labels: &[(&str, &str)]) -> Found<'_, &Selecting> {
        let Some(Namespace { selecting, .. }) = self.objects else { return Box::new(std::iter::empty()) };
        let terms: BTreeSet<_> = labels.iter().copied().map(Term::of).chain([Term::ANY]).collect();
        let ids = terms.into_iter().flat_map(|term| selecting.postings().with(term));
        Box::new(ids.map(|id| &selecting.get(id).object).filter(|object| self.is_known(object.kind)))
    }

    fn workload(&self, kind: Kind, name: &str) -> Option<&Workload> {
        let workloads = &self.known(kind)?.workloads;
        workloads.find((kind, name)).map(|id| &workloads.get(id).object)
    }

    fn pod(&self, name: &str) -> Option<&PodGroup> {
        self.known(Kind::Pod)?.pods.group_of(name)
    }
}
