//! Answers the rules' questions about one namespace from the index.

use std::{cell::OnceCell, collections::BTreeSet};

use super::{
    Index, Kinds, Reads, Reduced, Topic, WorkBudget, namespace::Namespace, pods::Pods, postings::Term, reads::Part,
};
use crate::{
    kinds::{Kind, Purpose},
    labels::LabelSet,
    model::{Foreign, Found, NamespaceSettings, ObjectId, Ownership, PodGroup, Selectable, Selecting, View, Workload},
};

/// Looking at this many labels costs about as much as looking at one object.
const LABELS_PER_OBJECT: usize = 32;

/// The index's [`View`] of one namespace.
pub struct NamespaceView<'a> {
    index: &'a Index,
    /// The namespace's name and objects, if it has any.
    entry: Option<(&'a str, &'a Namespace)>,
    kinds: &'a Kinds,
    work_budget: Option<&'a WorkBudget>,
    /// Where look-ups are noted, and under which namespace.
    reads: Option<(&'a Reads, &'a str)>,
    /// Views of the other namespaces. Few selectors need them, so they are made when first asked for.
    others: OnceCell<Vec<NamespaceView<'a>>>,
}

impl<'a> NamespaceView<'a> {
    pub(super) fn new(index: &'a Index, namespace: &str, kinds: &'a Kinds) -> Self {
        let entry = index.namespaces.get_key_value(namespace).map(|(name, objects)| (&**name, &**objects));
        Self { index, entry, kinds, work_budget: None, reads: None, others: OnceCell::new() }
    }

    /// The same view, whose look-ups are charged to this work budget if there is one.
    pub fn within(self, work_budget: Option<&'a WorkBudget>) -> Self {
        Self { work_budget, ..self }
    }

    /// The same view of this namespace, whose look-ups are noted if there is a place for them.
    pub fn noting(self, reads: Option<&'a Reads>, namespace: &'a str) -> Self {
        Self { reads: reads.map(|reads| (reads, namespace)), ..self }
    }

    pub fn settings(&self) -> Option<&'a NamespaceSettings> {
        self.known(Kind::Namespace)?.settings.as_ref().map(|settings| &settings.object)
    }

    /// Every object that selects, in no particular order.
    pub fn all_selecting(&self) -> impl Iterator<Item = &'a Selecting> {
        let all = self.objects().into_iter().flat_map(|objects| objects.selecting.iter());
        all.filter(|object| self.is_known(object.kind))
    }

    /// Every workload, in no particular order.
    pub fn all_workloads(&self) -> impl Iterator<Item = &'a Workload> {
        let all = self.objects().into_iter().flat_map(|objects| objects.workloads.iter());
        all.filter(|workload| self.is_known(workload.kind))
    }

    /// Whether the index has this object just as it is given. It may lack a pod's ports.
    pub fn has(&self, object: &Reduced) -> bool {
        match object {
            Reduced::Namespace(settings) => self.settings() == Some(settings),
            Reduced::Pod(read) => self.known(Kind::Pod).is_some_and(|objects| holds(&objects.pods, read)),
            Reduced::FinishedPod(read) => {
                self.known(Kind::FinishedPod).is_some_and(|it| holds(&it.finished_pods, read))
            }
            Reduced::Workload(workload) => self.workload(workload.kind, &workload.name) == Some(workload),
            Reduced::Selecting(object) => self.selecting(object.kind, &object.name) == Some(object),
        }
    }

    fn note(&self, topic: impl FnOnce(&str) -> Topic) {
        if let Some((reads, namespace)) = self.reads {
            reads.note(topic(namespace));
        }
    }

    fn note_term(&self, part: Part, term: Term) {
        self.note(|namespace| Topic::filed(namespace, part, Some(term)));
    }

    /// Whatever is filed under all of some terms is filed under the rarest, which the fewest others are.
    fn note_rarest(&self, part: Part, terms: impl Iterator<Item = Term>) {
        let postings = self.objects().map(|objects| match part {
            Part::Workloads => objects.workloads.postings(),
            Part::Selecting => objects.selecting.postings(),
        });
        self.note(|namespace| Topic::filed(namespace, part, postings.and_then(|postings| postings.rarest(terms))));
    }

    /// Returns whether the work budget, if there is one, allows looking at this many more objects.
    fn spend(&self, objects: usize) -> bool {
        self.work_budget.is_none_or(|work_budget| work_budget.spend(objects))
    }

    /// Ends an answer when the work budget is spent.
    fn charged<'s, T: 's>(&'s self, answer: impl Iterator<Item = T> + 's) -> Found<'s, T> {
        match self.work_budget {
            Some(work_budget) => Box::new(work_budget.charge(answer)),
            None => Box::new(answer),
        }
    }

    /// The objects that select and are filed under one of these terms.
    fn selecting_under(&self, terms: impl IntoIterator<Item = Term>) -> Found<'_, &Selecting> {
        let terms = BTreeSet::from_iter(terms);
        terms.iter().for_each(|term| self.note_term(Part::Selecting, *term));
        let objects = self.objects().filter(|_| self.spend(terms.len() / LABELS_PER_OBJECT));
        let Some(Namespace { selecting, .. }) = objects else { return Box::new(std::iter::empty()) };
        let ids = terms.into_iter().flat_map(|term| selecting.postings().with(term));
        self.charged(ids.map(|id| selecting.get(id)).filter(|object| self.is_known(object.kind)))
    }

    /// In the order of their names.
    fn others(&self) -> &[NamespaceView<'a>] {
        self.note(|_| Topic::EVERYTHING);
        self.others.get_or_init(|| {
            let entries = self.index.namespaces.iter().map(|(name, objects)| (&**name, &**objects));
            let view = |entry| Self { entry: Some(entry), reads: None, others: OnceCell::new(), ..*self };
            entries.filter(|(name, _)| Some(*name) != self.name()).map(view).collect()
        })
    }

    fn name(&self) -> Option<&'a str> {
        self.entry.map(|(name, _)| name)
    }

    fn objects(&self) -> Option<&'a Namespace> {
        self.entry.map(|(_, objects)| objects)
    }

    /// The namespace's objects, if those of this kind are up to date.
    fn known(&self, kind: Kind) -> Option<&'a Namespace> {
        if self.is_known(kind) { self.objects() } else { None }
    }
}

/// The terms that a selector which matches these labels may be filed under.
fn terms_within(labels: &[(&str, &str)]) -> impl Iterator<Item = Term> {
    labels.iter().copied().map(Term::of).chain([Term::ANY])
}

/// Whether a pod that was read is among these, with the same labels and owners.
fn holds(pods: &Pods, read: &PodGroup) -> bool {
    read.pods().all(|pod| {
        let stored = pods.group_of(pod.name).and_then(|group| Some(group.shape_at(group.position(pod.name)?)));
        stored.is_some_and(|stored| stored.labels == read.shape.labels && stored.ownership == read.shape.ownership)
    })
}

impl View for NamespaceView<'_> {
    fn is_known(&self, kind: Kind) -> bool {
        self.kinds.get(&kind).is_none_or(|state| !state.unknown)
    }

    fn unknown_kinds(&self) -> Found<'_, Kind> {
        Box::new(self.kinds.iter().filter(|(_, state)| state.unknown).map(|(kind, _)| *kind))
    }

    fn selectables_with(&self, labels: &LabelSet) -> Found<'_, Selectable<'_>> {
        self.note_rarest(Part::Workloads, labels.iter().map(Term::of));
        let workloads = self.objects().map(|objects| objects.workloads.with_all(labels.iter().map(Term::of)));
        let workloads = workloads.into_iter().flatten().filter(|it| self.is_known(it.kind));
        let pods = self.known(Kind::Pod).map(|objects| objects.pods.with_all(labels)).into_iter().flatten();
        self.charged(workloads.flat_map(Selectable::templates_of).chain(pods.map(Selectable::Pods)))
    }

    fn finished_pods_with(&self, labels: &LabelSet) -> Found<'_, &PodGroup> {
        self.charged(self.known(Kind::FinishedPod).map(|it| it.finished_pods.with_all(labels)).into_iter().flatten())
    }

    fn selecting_within(&self, labels: &[(&str, &str)]) -> Found<'_, &Selecting> {
        self.selecting_under(terms_within(labels))
    }

    fn autoscalers_named(&self, target: &str) -> Found<'_, &Selecting> {
        let filed = self.selecting_under([Term::of_target(target)]);
        Box::new(Vec::from_iter(filed.filter(|it| it.target().is_some_and(|it| it.name == target))).into_iter())
    }

    fn autoscalers_over(&self, labels: &[(&str, &str)]) -> Found<'_, &Selecting> {
        let has_some = |objects: &&Namespace| objects.selecting.postings().with(Term::AUTOSCALER).next().is_some();
        let Some(objects) = self.objects().filter(has_some) else {
            self.note_term(Part::Selecting, Term::AUTOSCALER);
            return Box::new(std::iter::empty());
        };
        let terms = BTreeSet::from_iter(terms_within(labels).map(Term::as_inner));
        terms.iter().for_each(|term| self.note_term(Part::Workloads, *term));
        let workloads = self.charged(terms.into_iter().flat_map(|term| objects.workloads.with(term)));
        Box::new(workloads.flat_map(|workload| (self as &dyn View).autoscalers_of(workload)))
    }

    fn policies_with_a_peer_within(&self, labels: &[(&str, &str)]) -> Found<'_, &Selecting> {
        self.selecting_under(terms_within(labels).map(Term::as_inner))
    }

    fn prometheuses(&self) -> Found<'_, (&str, &Selecting)> {
        self.note(|_| Topic::EVERYTHING);
        let homes = self.index.with_a_prometheus.iter().filter_map(|name| self.index.namespaces.get_key_value(name));
        let all =
            homes.flat_map(|(name, objects)| objects.selecting.with(Term::PROMETHEUS).map(|object| (&**name, object)));
        self.charged(all.filter(|(_, it)| it.purpose() == Purpose::Collect && self.is_known(it.kind)))
    }

    fn foreign(&self) -> Found<'_, &Foreign> {
        Box::new(self.objects().into_iter().flat_map(|objects| objects.foreign.values().flatten()))
    }

    fn services_with(&self, labels: &LabelSet) -> Found<'_, Selectable<'_>> {
        self.note_rarest(Part::Selecting, labels.iter().map(Term::of_own));
        let found =
            self.known(Kind::Service).map(|objects| objects.selecting.with_all(labels.iter().map(Term::of_own)));
        self.charged(found.into_iter().flatten().filter_map(Selectable::service))
    }

    fn selecting(&self, kind: Kind, name: &str) -> Option<&Selecting> {
        self.note(|namespace| Topic::named(namespace, kind, name));
        let table = &self.known(kind)?.selecting;
        table.find((kind, name)).map(|id| table.get(id))
    }

    fn workload(&self, kind: Kind, name: &str) -> Option<&Workload> {
        self.note(|namespace| Topic::named(namespace, kind, name));
        let table = &self.known(kind)?.workloads;
        table.find((kind, name)).map(|id| table.get(id))
    }

    fn pod(&self, name: &str) -> Option<&PodGroup> {
        self.known(Kind::Pod)?.pods.group_of(name)
    }

    fn pods_owned_by<'s>(&'s self, owner: &'s Workload) -> Found<'s, &'s PodGroup> {
        let filed = self.known(Kind::Pod).map(|objects| objects.pods.with(Term::of_owner(owner.kind, &owner.name)));
        self.charged(filed.into_iter().flatten().filter(|group| group.shape.ownership.is_under(owner.id())))
    }

    fn workloads_owned_by<'s>(&'s self, owner: &'s Workload) -> Found<'s, &'s Workload> {
        self.note_term(Part::Workloads, Term::of_owner(owner.kind, &owner.name));
        let filed = self.objects().map(|objects| objects.workloads.with(Term::of_owner(owner.kind, &owner.name)));
        let filed = filed.into_iter().flatten();
        self.charged(filed.filter(|owned| self.is_known(owned.kind) && owned.ownership.is_under(owner.id())))
    }

    fn borrower_of(&self, workload: &Workload) -> Option<&Workload> {
        let term = Term::of_target(&workload.name);
        self.note_term(Part::Workloads, term);
        let filed = self.objects()?.workloads.with(term);
        filed
            .filter(|it| self.is_known(it.kind) && it.target.as_ref().is_some_and(|target| target.is(&workload.id())))
            .min_by_key(|it| it.id())
    }

    fn rollout_naming(&self, service: &str) -> Option<&Workload> {
        let term = Term::of_target(service);
        self.note_term(Part::Workloads, term);
        let filed = self.known(Kind::Rollout)?.workloads.with(term);
        filed.filter(|it| it.services().any(|name| name == service)).min_by_key(|it| it.id())
    }

    fn monitors(&self) -> Found<'_, &Selecting> {
        Box::new(self.selecting_under([Term::MONITOR]).filter(|it| it.as_monitor().is_some()))
    }

    fn ownership_of_foreign(&self, id: ObjectId<&str>) -> Option<&Ownership> {
        self.objects()?.foreign.get(id.name)?.iter().find(|object| object.id.is(&id)).map(|object| &object.ownership)
    }

    fn labels_with_placeholders(&self, purpose: Purpose) -> Found<'_, &LabelSet> {
        self.note_term(Part::Workloads, Term::UNCERTAIN);
        self.note_term(Part::Selecting, Term::UNCERTAIN);
        let Some(objects) = self.objects() else { return Box::new(std::iter::empty()) };
        if purpose == Purpose::ScrapeServices {
            let services = objects.selecting.with(Term::UNCERTAIN).filter_map(Selecting::as_service);
            return Box::new(services.map(|service| &service.labels));
        }
        let templates = objects.workloads.with(Term::UNCERTAIN).flat_map(Selectable::templates_of);
        Box::new(templates.chain(objects.pods.with(Term::UNCERTAIN).map(Selectable::Pods)).map(Selectable::labels))
    }

    fn other_namespaces(&self) -> Found<'_, (&str, &dyn View)> {
        self.charged(self.others().iter().filter_map(|view| Some((view.name()?, view as &dyn View))))
    }

    fn other_namespace(&self, name: &str) -> Option<(&str, &dyn View)> {
        let others = self.others();
        let view = others.get(others.binary_search_by(|view| view.name().cmp(&Some(name))).ok()?)?;
        Some((view.name()?, view as &dyn View))
    }

    fn namespace_labels(&self) -> Option<&LabelSet> {
        self.settings().map(|settings| &settings.labels)
    }

    fn is_known_everywhere(&self, kind: Kind) -> bool {
        self.kinds.get(&kind).is_none_or(|state| !state.unknown && !state.is_partial)
    }

    fn is_assumed(&self) -> bool {
        self.name().is_some() && self.index.assumed_namespace.as_deref() == self.name()
    }

    fn is_spent(&self) -> bool {
        self.work_budget.is_some_and(WorkBudget::is_spent)
    }
}
