//! The pods of one namespace. Replicas share one group, and so one copy of their labels. So do [`crowds`].

use compact_str::CompactString;
use hashbrown::HashMap;

use super::{
    Found, crowds,
    postings::{Id, Term, hash},
    sorted::SortedList,
    table::{Row, Table},
};
use crate::{
    labels::{LabelSet, placeholders},
    model::{Pod, PodGroup, PodShape, Target},
};

impl Row for PodGroup {
    type Key<'a> = &'a PodShape;

    fn key(&self) -> &PodShape {
        &self.shape
    }

    fn terms(&self) -> Vec<Term> {
        let related = crowds::family(&self.shape).into_iter().chain(Term::of_owner_in(&self.shape.ownership));
        terms(Target::Pods(self)).into_iter().chain(related).collect()
    }
}

/// The labels that it has, and those that a mistaken selector may expect it to have.
pub fn terms(target: Target<'_>) -> Vec<Term> {
    let uncertain = placeholders::are_among(target.labels()).then_some(Term::UNCERTAIN);
    target.labels().iter().chain(target.absent_labels().iter()).map(Term::of).chain(uncertain).collect()
}

/// Live pods in groups, which can be found by a pod's name or by label.
#[derive(Clone, Debug, Default)]
pub struct Pods {
    groups: Table<PodGroup>,
    /// A pod's name is stored once, in its group. This has its hash, and which group to look in.
    by_name: SortedList<(u32, Id)>,
    /// For each family that is folded into crowds, the keys under which its pods have values of their own.
    own_keys: HashMap<Term, Vec<CompactString>>,
}

impl Pods {
    /// Returns whether that changed what a selector can see.
    pub fn insert(&mut self, shape: PodShape, pod: Pod<&str>) -> bool {
        if let Some((id, position)) = self.locate(pod.name) {
            let group = self.groups.get_mut(id);
            let is_unchanged =
                if group.is_a_crowd() { group.shape_at(position) == shape } else { group.shape == shape };
            if is_unchanged {
                group.refresh(position, pod);
                return false;
            }
            self.remove(pod.name);
        }
        if let Some(id) = self.groups.find(&shape) {
            self.join(id, pod, Vec::new());
            return true;
        }
        let family = crowds::family(&shape);
        if let Some((id, values)) = family.and_then(|family| self.crowd_for(&shape, family)) {
            self.join(id, pod, values);
        } else {
            let id = self.new_group(shape);
            self.join(id, pod, Vec::new());
            family.into_iter().for_each(|family| self.fold_if_crowded(family));
        }
        true
    }

    pub fn remove(&mut self, name: &str) {
        let Some((id, position)) = self.locate(name) else { return };
        self.by_name.remove((hash_name(name), id));
        for term in Vec::from_iter(self.groups.get(id).own_labels_at(position).map(Term::of)) {
            self.groups.postings_mut().remove(term, id);
        }
        let group = self.groups.get_mut(id);
        group.remove(position);
        if group.pods().len() == 0 {
            let family = crowds::family(&group.shape);
            self.groups.remove(id);
            if let Some(family) = family.filter(|family| self.groups.postings().with(*family).next().is_none()) {
                self.own_keys.remove(&family);
            }
        }
    }

    pub fn sweep(&mut self, relist: u16) {
        let pods = self.groups.iter().flat_map(PodGroup::pods);
        let gone: Vec<_> = pods.filter(|pod| pod.relist != relist).map(|pod| pod.name.to_owned()).collect();
        // From the back, so that the rest of a large group need not move up each time.
        gone.iter().rev().for_each(|name| self.remove(name));
    }

    pub fn groups(&self) -> impl Iterator<Item = &PodGroup> {
        self.groups.iter()
    }

    pub fn group_of(&self, name: &str) -> Option<&PodGroup> {
        self.locate(name).map(|(id, _)| self.groups.get(id))
    }

    pub fn with_all(&self, labels: &LabelSet) -> Found<'_, &PodGroup> {
        self.groups.with_all(labels.iter().map(Term::of))
    }

    pub fn with(&self, term: Term) -> Found<'_, &PodGroup> {
        self.groups.with(term)
    }

    pub fn len(&self) -> usize {
        self.by_name.len()
    }

    pub fn is_empty(&self) -> bool {
        self.by_name.is_empty()
    }

    fn new_group(&mut self, shape: PodShape) -> Id {
        let group = PodGroup::empty(shape);
        self.groups.insert(group.terms(), group)
    }

    /// Adds a pod to a group. A crowd is also filed under the pod's own labels.
    fn join(&mut self, id: Id, pod: Pod<&str>, values: Vec<CompactString>) {
        // Two names in one group may have one hash.
        self.by_name.insert((hash_name(pod.name), id));
        for term in own_terms(self.groups.get(id), &values) {
            self.groups.postings_mut().insert(term, id);
        }
        self.groups.get_mut(id).insert(pod, values);
    }

    /// The crowd that a pod of this shape is to join, and its own values. The crowd is made if there is none yet.
    fn crowd_for(&mut self, shape: &PodShape, family: Term) -> Option<(Id, Vec<CompactString>)> {
        let (folded, values) = crowds::fold(shape, self.own_keys.get(&family)?)?;
        let Some(id) = self.groups.find(&folded) else { return Some((self.new_group(folded), values)) };
        // A value that another pod has is not this one's own, and when either left, its term would go for both.
        let is_taken = |term: &Term| self.groups.postings().has(*term, id);
        (!own_terms(self.groups.get(id), &values).iter().any(is_taken)).then_some((id, values))
    }

    /// If a family has just become large, learns which values its pods have of their own, and files them anew.
    fn fold_if_crowded(&mut self, family: Term) {
        let ids = self.groups.postings().with(family).take(crowds::SMALLEST + 1);
        let groups = Vec::from_iter(ids.map(|id| self.groups.get(id)));
        if groups.len() != crowds::SMALLEST || self.own_keys.contains_key(&family) {
            return;
        }
        let keys = crowds::distinct_keys(&groups);
        if keys.is_empty() {
            return;
        }
        let single = groups.into_iter().filter(|group| group.pods().len() == 1);
        let pods =
            Vec::from_iter(single.filter_map(|group| Some((group.shape_at(0), group.pods().next()?.into_owned()))));
        pods.iter().for_each(|(_, pod)| self.remove(&pod.name));
        self.own_keys.insert(family, keys);
        for (shape, pod) in pods {
            self.insert(shape, pod.borrowed());
        }
    }

    fn locate(&self, name: &str) -> Option<(Id, usize)> {
        let wanted = hash_name(name);
        let mut candidates = self.by_name.starting_at((wanted, 0)).take_while(|(hash, _)| *hash == wanted);
        candidates.find_map(|(_, id)| Some((id, self.groups.get(id).position(name)?)))
    }
}

fn own_terms(group: &PodGroup, values: &[CompactString]) -> Vec<Term> {
    group.own_keys().zip(values).map(|(key, value)| Term::of((key, value))).collect()
}

fn hash_name(name: &str) -> u32 {
    hash(name) as u32
}
