//! Workloads, reduced to their place in a chain of owners and the pods that they will make.

use std::ops::Range;

use compact_str::CompactString;

use super::{Lineage, ObjectId};
use crate::{
    decode::{Edit, Object, PodTemplateRef},
    kinds::Kind,
    labels::{
        LabelSet, Selector, keys,
        ordinals::{self, JOB, POD},
    },
};

/// An object that makes pods, such as a Deployment or a Job.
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

/// The pods that one template of a workload will make.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Template {
    /// Includes those that controllers add, with placeholders for numbers.
    pub labels: LabelSet,
    /// The ordinals or completion indexes of its pods.
    pods: Range<u32>,
    /// In a JobSet, the indexes of its Jobs.
    jobs: Range<u32>,
}

impl Workload {
    /// An old ReplicaSet that has no pods left reduces to nothing.
    pub fn reduce(kind: Kind, object: &Object<'_>, edits: &[Edit]) -> Option<Self> {
        let scaled_away = kind.is_replicator() && object.spec.as_ref().is_some_and(|spec| spec.replicas == Some(0));
        if scaled_away && !object.has_replicas_running() {
            return None;
        }
        let templates = PodTemplateRef::all(kind, object);
        let lineage = Lineage::of(object, PodTemplateRef::first_labels(kind, object));
        let follows_parent =
            kind.is_replicator() && lineage.owner().and_then(ObjectId::known_kind) == Some(Kind::Deployment);
        let idle =
            scaled_away || follows_parent || object.is_terminating() || (kind.is_batch() && object.is_finished_job());
        let templates = if idle { &[] } else { templates.as_slice() };
        let unpropagated = object
            .labels()
            .iter()
            .filter(|(key, value)| templates.iter().any(|template| template.labels().get(key) != Some(value)));
        Some(Self {
            kind,
            name: object.name().into(),
            lineage,
            unpropagated: unpropagated.collect(),
            selector: object.selector().map_or_else(Selector::missing, |selector| selector.reduce()),
            inject: object.annotations().flag(keys::INJECT),
            is_terminating: object.is_terminating(),
            templates: templates.iter().map(|template| Template::reduce(kind, object, template, edits)).collect(),
        })
    }
}

impl Template {
    fn reduce(kind: Kind, object: &Object<'_>, template: &PodTemplateRef<'_>, edits: &[Edit]) -> Self {
        let written = template.labels_target().after(template.labels(), edits);
        let added = added_by_controllers(kind, object, template);
        let labels = written.iter().chain(added.iter().map(|(key, value)| (*key, value.as_str()))).collect();
        let count = |number: Option<i64>, default: u32| number.map_or(default, |n| n.clamp(0, i32::MAX.into()) as u32);
        let pods = template.parent.map_or(0..0, |spec| {
            if kind == Kind::StatefulSet {
                let start = count(spec.ordinals.as_ref().and_then(|ordinals| ordinals.start), 0);
                start..start + count(spec.replicas, 1)
            } else {
                0..count(spec.completions, u32::MAX)
            }
        });
        Self { labels, pods, jobs: 0..count(template.replicated_job.and_then(|job| job.replicas), 1) }
    }

    /// Whether it makes a pod with these numbers.
    pub(super) fn makes(&self, wanted: &ordinals::Wanted) -> bool {
        wanted.pod.meets(&self.pods) && wanted.job.meets(&self.jobs)
    }
}

/// The labels that a pod gets on top of those in its template.
fn added_by_controllers(kind: Kind, object: &Object<'_>, template: &PodTemplateRef<'_>) -> Vec<(&'static str, String)> {
    let (name, uid) = (object.name(), object.uid());
    let mode = template.parent.map_or("", |spec| &spec.completion_mode);
    let is_manual = template.parent.is_some_and(|spec| spec.manual_selector);
    let mut added = Vec::new();
    if kind == Kind::StatefulSet {
        added.extend([(ordinals::POD_NAME, format!("{name}-{POD}")), (ordinals::POD_INDEX, POD.into())]);
    } else if kind == Kind::Job && !is_manual {
        // The API server adds nothing to a Job whose author wrote its selector.
        added.extend(ordinals::JOB_NAMES.map(|key| (key, name.to_owned())));
        added.extend(["controller-uid", "batch.kubernetes.io/controller-uid"].map(|key| (key, uid.to_owned())));
    } else if kind == Kind::JobSet {
        added.extend(ordinals::JOB_NAMES.map(|key| (key, format!("{name}-{}-{JOB}", template.name()))));
        added.extend([
            ("jobset.sigs.k8s.io/jobset-name", name.to_owned()),
            ("jobset.sigs.k8s.io/jobset-uid", uid.to_owned()),
            ("jobset.sigs.k8s.io/replicatedjob-name", template.name().to_owned()),
            (ordinals::JOB_INDEX, JOB.into()),
        ]);
    }
    // A JobSet's Jobs are indexed unless it says otherwise.
    if mode == "Indexed" || (kind == Kind::JobSet && mode.is_empty()) {
        added.push((ordinals::COMPLETION_INDEX, POD.into()));
    }
    added.retain(|(key, value)| !value.is_empty() && !template.labels().has(key));
    added
}
