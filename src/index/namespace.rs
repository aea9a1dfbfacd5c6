//! The objects of one namespace, and the view of them that rules get.

use std::collections::BTreeSet;

use super::{
    Kinds, Reduced,
    pods::{self, Pods},
    postings::Term,
    table::{Row, Table},
};
use crate::model::{
    Found, Kind, LabelSet, Member, NamespaceSettings, Pod, PodGroup, Service, View, Workload, owner_label,
};

/// A label that this many Services are filed under counts as common.
const COMMON: usize = 8;

#[derive(Debug, Default)]
pub struct Namespace {
    settings: Option<Seen<NamespaceSettings>>,
    pods: Pods,
    workloads: Table<Seen<Workload>>,
    services: Table<Seen<Service>>,
}

#[derive(Debug)]
struct Seen<T> {
    object: T,
    epoch: u32,
}

impl Row for Seen<Workload> {
    type Key<'a> = (Kind, &'a str);

    fn key(&self) -> (Kind, &str) {
        (self.object.kind, &self.object.name)
    }

    fn terms(&self) -> Vec<Term> {
        Member::templates_of(&self.object).flat_map(pods::terms).collect()
    }
}

impl Row for Seen<Service> {
    type Key<'a> = &'a str;

    fn key(&self) -> &str {
        &self.object.name
    }

    /// Pods that lack its owner label must be able to find it too.
    fn terms(&self) -> Vec<Term> {
        let selector = &self.object.selector;
        let has_others = selector.iter().any(|(key, _)| !owner_label::is_key(key));
        selector.iter().filter(|(key, _)| !has_others || !owner_label::is_key(key)).map(Term::of).collect()
    }
}

impl Namespace {
    pub fn insert(&mut self, object: Reduced, epoch: u32) {
        match object {
            Reduced::Namespace(object) => self.settings = Some(Seen { object, epoch }),
            Reduced::Pod(PodGroup { shape, mut pods }) => {
                if let Some(pod) = pods.pop() {
                    self.pods.insert(shape, Pod { epoch, ..pod });
                }
            }
            Reduced::Workload(object) => {
                if let Some(row) = make_way(&mut self.workloads, Seen { object, epoch }) {
                    self.workloads.insert(row.terms(), row);
                }
            }
            Reduced::Service(object) => {
                if let Some(row) = make_way(&mut self.services, Seen { object, epoch }) {
                    // A pod must have every label of a selector, so its rarest is enough to file it under.
                    let crowd = |term: &Term| self.services.postings().with(*term).take(COMMON).count();
                    let rarest = row.terms().into_iter().min_by_key(crowd);
                    self.services.insert(rarest, row);
                }
            }
        }
    }

    pub fn remove(&mut self, kind: Kind, name: &str) {
        match kind {
            Kind::Namespace => self.settings = None,
            Kind::Pod => self.pods.remove(name),
            Kind::Service => self.services.find(name).into_iter().for_each(|id| self.services.remove(id)),
            _ => self.workloads.find((kind, name)).into_iter().for_each(|id| self.workloads.remove(id)),
        }
    }

    pub fn sweep(&mut self, kind: Kind, epoch: u32) {
        match kind {
            Kind::Namespace => self.settings = self.settings.take().filter(|seen| seen.epoch == epoch),
            Kind::Pod => self.pods.sweep(epoch),
            Kind::Service => self.services.retain(|seen| seen.epoch == epoch),
            _ => self.workloads.retain(|seen| seen.object.kind != kind || seen.epoch == epoch),
        }
    }

    pub fn count(&self, kind: Kind) -> usize {
        match kind {
            Kind::Namespace => self.settings.iter().len(),
            Kind::Pod => self.pods.len(),
            Kind::Service => self.services.len(),
            _ => self.workloads.iter().filter(|seen| seen.object.kind == kind).count(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.settings.is_none() && self.pods.len() + self.workloads.len() + self.services.len() == 0
    }
}

/// Removes the row that this one replaces. If nothing changed, as in most events, it stays instead.
fn make_way<T: PartialEq>(table: &mut Table<Seen<T>>, row: Seen<T>) -> Option<Seen<T>>
where
    Seen<T>: Row,
{
    match table.find(row.key()) {
        Some(id) if table.get(id).object == row.object => {
            table.get_mut(id).epoch = row.epoch;
            return None;
        }
        Some(id) => table.remove(id),
        None => {}
    }
    Some(row)
}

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

    pub fn service(&self, name: &str) -> Option<&'a Service> {
        let services = &self.known(Kind::Service)?.services;
        services.find(name).map(|id| &services.get(id).object)
    }

    /// Whether the index has this object just as it is given.
    pub fn has(&self, object: &Reduced) -> bool {
        match object {
            Reduced::Namespace(settings) => self.settings() == Some(settings),
            Reduced::Pod(live) => {
                live.pods.iter().all(|pod| self.pod(&pod.name).is_some_and(|it| it.shape == live.shape))
            }
            Reduced::Workload(workload) => self.workload(workload.kind, &workload.name) == Some(workload),
            Reduced::Service(service) => self.service(&service.name) == Some(service),
        }
    }

    fn known(&self, kind: Kind) -> Option<&'a Namespace> {
        self.objects.filter(|_| !self.kinds[kind as usize].unknown)
    }
}

impl View for NamespaceView<'_> {
    fn is_known(&self, kind: Kind) -> bool {
        !self.kinds[kind as usize].unknown
    }

    fn members_with(&self, labels: &LabelSet) -> Found<'_, Member<'_>> {
        let workloads = self.objects.map(|objects| objects.workloads.with_all(labels)).into_iter().flatten();
        let workloads = workloads.map(|seen| &seen.object).filter(|workload| self.known(workload.kind).is_some());
        let pods = self.known(Kind::Pod).map(|objects| objects.pods.with_all(labels)).into_iter().flatten();
        Box::new(workloads.flat_map(Member::templates_of).chain(pods.map(Member::Pods)))
    }

    fn services_within(&self, labels: &[(&str, &str)]) -> Found<'_, &Service> {
        let Some(Namespace { services, .. }) = self.known(Kind::Service) else { return Box::new(std::iter::empty()) };
        let terms: BTreeSet<_> = labels.iter().copied().map(Term::of).collect();
        Box::new(terms.into_iter().flat_map(|term| services.postings().with(term)).map(|id| &services.get(id).object))
    }

    fn workload(&self, kind: Kind, name: &str) -> Option<&Workload> {
        let workloads = &self.known(kind)?.workloads;
        workloads.find((kind, name)).map(|id| &workloads.get(id).object)
    }

    fn pod(&self, name: &str) -> Option<&PodGroup> {
        self.known(Kind::Pod)?.pods.group_of(name)
    }
}
