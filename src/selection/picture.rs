//! What one selector selects, as data that owns its text, and so outlives the index that it was taken from.

use std::collections::BTreeMap;

use super::{Match, MatchSet, Relation};
use crate::{
    decode::TargetPort,
    labels::Miss,
    model::{Involved, ObjectId, Target},
};

/// All that a selector matches, and what it nearly does.
pub struct Picture {
    pub reached: Vec<Reached>,
    /// If it has no match: what comes closest, with the terms that each fails.
    pub nearest_misses: Vec<(Involved, Vec<Miss>)>,
    /// The workloads whose template it matches and whose running pods it does not, with the terms that those fail.
    pub missed_pods: Vec<(Involved, Vec<Miss>)>,
    /// For a Service: each port that it targets, the workloads that declare it, and those that don't.
    pub ports: Vec<(TargetPort, Vec<ObjectId>, Vec<ObjectId>)>,
}

/// The selected pods of one workload, or one selected Service.
pub struct Reached {
    pub workload: Involved,
    pub owner: Involved,
    /// A rival's name is in `owner`.
    pub relation: Relation<'static>,
    /// The workload's template is selected too.
    pub has_template: bool,
    pub is_scaled_to_zero: bool,
    /// In order.
    pub pods: Vec<String>,
}

impl MatchSet<'_> {
    pub fn picture(&self) -> Picture {
        let selector = self.selector;
        let nearest = if self.selected.is_empty() { self.nearest_misses() } else { Vec::new() };
        let missed_pods = self.templates_without_their_pods().into_iter().filter_map(|(template, pods)| {
            let misses = pods.iter().map(|pods| pods.misses(selector)).min_by_key(Vec::len)?;
            (!misses.is_empty()).then(|| (template.involved(), misses))
        });
        let endpoints = Vec::from_iter(self.endpoints().into_iter().filter(|endpoint| endpoint.ports.is_some()));
        let ports = self.subject.as_service().into_iter().flat_map(|service| &service.ports).map(|target| {
            let those = |declare| endpoints.iter().filter(move |it| it.declares(target) == declare);
            let [with, without] = [true, false].map(|declare| those(declare).map(|it| it.id.into_owned()).collect());
            (target.clone(), with, without)
        });
        Picture {
            reached: self.reached(),
            nearest_misses: nearest.into_iter().map(|(near, misses)| (near.involved(), misses)).collect(),
            missed_pods: missed_pods.collect(),
            ports: ports.collect(),
        }
    }

    fn reached(&self) -> Vec<Reached> {
        let mut all = BTreeMap::new();
        for selected in &self.selected {
            let (relation, owner) = match selected.relation {
                Relation::Own => (Relation::Own, self.owner.involved().unwrap_or_else(|| top(selected))),
                Relation::Rival(name) => (Relation::Rival(""), self.owner.instance(name).within(selected.elsewhere)),
                Relation::Stray => (Relation::Stray, top(selected)),
                Relation::Undecided => (Relation::Undecided, top(selected)),
            };
            let workload = selected.involved();
            let key = (relation, owner.clone(), workload.clone());
            let reached = all.entry(key).or_insert(Reached {
                workload,
                owner,
                relation,
                has_template: false,
                is_scaled_to_zero: false,
                pods: Vec::new(),
            });
            reached.has_template |= matches!(selected.target, Target::Template(..));
            reached.is_scaled_to_zero |= matches!(selected.target, Target::Template(it, _) if it.replicas == Some(0));
            if selected.is_live() {
                reached.pods.extend(selected.target.objects(self.selector).map(|pod| pod.name.into()));
            }
        }
        all.values_mut().for_each(|reached| reached.pods.sort());
        all.into_values().collect()
    }
}

/// The release or the object at the top of a chain.
fn top(selected: &Match<'_>) -> Involved {
    match selected.chain.release {
        Some(release) => release.into(),
        None => selected.chain.owners.last().copied().unwrap_or_else(|| selected.source()).into(),
    }
}
