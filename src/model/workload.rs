//! Workloads, reduced to their place in a chain of owners and the pods that they will make.

use std::ops::Range;

use compact_str::CompactString;

use super::{
    Edit, Kind, LabelSet, Lineage, Map, Object, Owner, Selector, Site,
    numbered::{self, JOB, POD},
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Workload {
    pub kind: Kind,
    /// Empty while the API server has yet to generate it.
    pub name: CompactString,
    pub lineage: Lineage,
    /// Its own labels that some template lacks.
    pub unpropagated: LabelSet,
    pub selector: Selector,
    /// Its annotation `ringfence/inject`, which the Jobs of a JobSet or a CronJob follow.
    pub inject: Option<bool>,
    pub is_terminating: bool,
    /// Empty if it will make no more pods, or only those of its parent's template.
    pub templates: Box<[Template]>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Template {
    /// Includes those that controllers add, with placeholders for numbers.
    pub labels: LabelSet,
    pods: Range<u32>,
    jobs: Range<u32>,
}

impl Workload {
    /// An old ReplicaSet that has no pods left reduces to nothing.
    pub fn reduce(kind: Kind, object: &Object<'_>, edits: &[Edit]) -> Option<Self> {
        let scaled_away = kind.is_replicator() && object.spec.as_ref().is_some_and(|spec| spec.replicas == Some(0));
        if scaled_away && !object.has_replicas_running() {
            return None;
        }
        let sites = Site::all(kind, object);
        let lineage = Lineage::of(object, sites.first().map_or(Map::EMPTY, Site::labels));
        let follows_parent =
            kind.is_replicator() && lineage.owner().and_then(Owner::known_kind) == Some(Kind::Deployment);
        let idle =
            scaled_away || follows_parent || object.is_terminating() || (kind.is_batch() && object.is_finished_job());
        let sites = if idle { &[] } else { sites.as_slice() };
        let unpropagated = object
            .labels()
            .iter()
            .filter(|(key, value)| sites.iter().any(|site| site.labels().get(key) != Some(value)));
        Some(Self {
            kind,
            name: object.name().into(),
            lineage,
            unpropagated: unpropagated.collect(),
            selector: object.selector().map(|selector| selector.reduce()).unwrap_or_default(),
            inject: object.annotations().flag(super::keys::INJECT),
            is_terminating: object.is_terminating(),
            templates: sites.iter().map(|site| Template::reduce(kind, object, site, edits)).collect(),
        })
    }
}

impl Template {
    fn reduce(kind: Kind, object: &Object<'_>, site: &Site<'_>, edits: &[Edit]) -> Self {
        let written = site.labels_place().after(site.labels(), edits);
        let added = added_by_controllers(kind, object, site);
        let labels = written.iter().chain(added.iter().map(|(key, value)| (*key, value.as_str()))).collect();
        let count = |number: Option<i64>, default: u32| number.map_or(default, |n| n.clamp(0, i32::MAX.into()) as u32);
        let pods = site.parent.map_or(0..0, |spec| match kind {
            Kind::StatefulSet => {
                let start = count(spec.ordinals.as_ref().and_then(|ordinals| ordinals.start), 0);
                start..start + count(spec.replicas, 1)
            }
            _ => 0..count(spec.completions, u32::MAX),
        });
        Self { labels, pods, jobs: 0..count(site.replicated_job.and_then(|job| job.replicas), 1) }
    }

    /// Whether it makes a pod with these numbers.
    pub(super) fn makes(&self, wanted: numbered::Wanted) -> bool {
        wanted.pod.is_none_or(|pod| self.pods.contains(&pod)) && wanted.job.is_none_or(|job| self.jobs.contains(&job))
    }
}

fn added_by_controllers(kind: Kind, object: &Object<'_>, site: &Site<'_>) -> Vec<(&'static str, String)> {
    let (name, uid) = (object.name(), object.uid());
    let mode = site.parent.map_or("", |spec| &spec.completion_mode);
    let is_manual = site.parent.is_some_and(|spec| spec.manual_selector);
    let mut added = Vec::new();
    match kind {
        Kind::StatefulSet => {
            added.extend([(numbered::POD_NAME, format!("{name}-{POD}")), (numbered::POD_INDEX, POD.into())]);
        }
        // The API server adds nothing to a Job whose author wrote its selector.
        Kind::Job if is_manual => {}
        Kind::Job => {
            added.extend(numbered::JOB_NAMES.map(|key| (key, name.to_owned())));
            added.extend(["controller-uid", "batch.kubernetes.io/controller-uid"].map(|key| (key, uid.to_owned())));
        }
        Kind::JobSet => {
            added.extend(numbered::JOB_NAMES.map(|key| (key, format!("{name}-{}-{JOB}", site.name()))));
            added.extend([
                ("jobset.sigs.k8s.io/jobset-name", name.to_owned()),
                ("jobset.sigs.k8s.io/jobset-uid", uid.to_owned()),
                ("jobset.sigs.k8s.io/replicatedjob-name", site.name().to_owned()),
                (numbered::JOB_INDEX, JOB.into()),
            ]);
        }
        _ => {}
    }
    // A JobSet's Jobs are indexed unless it says otherwise.
    if mode == "Indexed" || (kind == Kind::JobSet && mode.is_empty()) {
        added.push((numbered::COMPLETION_INDEX, POD.into()));
    }
    added.retain(|(key, value)| !value.is_empty() && !site.labels().has(key));
    added
}
