//! The labels that a pod gets from its controller, on top of those in its template.

use std::collections::BTreeMap;

use crate::{
    decode::{Object, PodTemplateRef},
    kinds::{Kind, Paths},
    labels::{
        ordinals::{self, JOB, POD},
        syntax,
    },
};

/// Stands for a value that is not known yet. It equals nothing in a valid selector, but a term such as
/// `job-name DoesNotExist` needs to know that the key will be there.
const GENERATED: &str = "<generated>";
const CONTROLLER_UIDS: [&str; 2] = ["controller-uid", "batch.kubernetes.io/controller-uid"];

/// Labels, with placeholders for numbers.
pub type Added = Vec<(&'static str, String)>;

/// The added labels of each template, in their order.
pub fn of_each(kind: Kind, object: &Object<'_>, templates: &[PodTemplateRef<'_>]) -> Vec<Added> {
    let mut all = if kind == Kind::JobSet {
        of_job_set(object, templates)
    } else {
        templates.iter().map(|template| of_built_in(kind, object, template)).collect()
    };
    for (added, template) in all.iter_mut().zip(templates) {
        let mode = template.parent.map_or("", |spec| &spec.completion_mode);
        // A JobSet's Jobs are indexed unless it says otherwise.
        if mode == "Indexed" || (kind == Kind::JobSet && mode.is_empty()) {
            added.push((ordinals::COMPLETION_INDEX, POD.into()));
        }
        added.retain(|(key, value)| !value.is_empty() && !template.labels().has(key));
    }
    all
}

/// A count from a spec, within the range that the API server allows.
pub fn count(number: Option<i64>, default: u32) -> u32 {
    number.map_or(default, |number| number.clamp(0, i32::MAX.into()) as u32)
}

fn of_built_in(kind: Kind, object: &Object<'_>, template: &PodTemplateRef<'_>) -> Added {
    let (name, uid) = (object.name(), object.uid());
    // The API server adds nothing to a Job whose author wrote its selector.
    let is_manual = template.parent.is_some_and(|spec| spec.manual_selector);
    if let Some(paths) = kind.paths() {
        let filled_in = |value: &str| if value == Paths::OWN_NAME { name } else { value }.to_owned();
        paths.added_labels.iter().map(|(key, value)| (*key, filled_in(value))).collect()
    } else if kind == Kind::StatefulSet {
        vec![(ordinals::POD_NAME, format!("{name}-{POD}")), (ordinals::POD_INDEX, POD.into())]
    } else if kind.is_batch() && !is_manual {
        let or_generated =
            |value: &str| if kind == Kind::CronJob || value.is_empty() { GENERATED } else { value }.to_owned();
        let names = ordinals::JOB_NAMES.map(|key| (key, or_generated(name)));
        let uids = CONTROLLER_UIDS.map(|key| (key, or_generated(uid)));
        [names, uids].concat()
    } else {
        Vec::new()
    }
}

fn of_job_set(object: &Object<'_>, templates: &[PodTemplateRef<'_>]) -> Vec<Added> {
    let name = object.name();
    let replicas =
        |template: &PodTemplateRef<'_>| u64::from(count(template.replicated_job.and_then(|job| job.replicas), 1));
    let mut group_sizes: BTreeMap<&str, u64> = BTreeMap::new();
    for template in templates {
        *group_sizes.entry(group_of(template)).or_default() += replicas(template);
    }
    let size: u64 = group_sizes.values().sum();
    let coordinator = coordinator(object).unwrap_or_default();

    // The Jobs are numbered through the whole JobSet, and again through each group.
    let (mut earlier, mut earlier_in_group) = (0, BTreeMap::<&str, u64>::new());
    let mut all = Vec::new();
    for template in templates {
        let group = group_of(template);
        let earlier_in_group = earlier_in_group.entry(group).or_default();
        let mut added = Vec::from(ordinals::JOB_NAMES.map(|key| (key, format!("{name}-{}-{JOB}", template.name()))));
        added.extend(CONTROLLER_UIDS.map(|key| (key, GENERATED.to_owned())));
        added.extend([
            ("jobset.sigs.k8s.io/jobset-name", name.to_owned()),
            ("jobset.sigs.k8s.io/jobset-uid", object.uid().to_owned()),
            ("jobset.sigs.k8s.io/replicatedjob-name", template.name().to_owned()),
            ("jobset.sigs.k8s.io/replicatedjob-replicas", replicas(template).to_string()),
            ("jobset.sigs.k8s.io/global-replicas", size.to_string()),
            ("jobset.sigs.k8s.io/group-name", group.to_owned()),
            ("jobset.sigs.k8s.io/group-replicas", group_sizes[group].to_string()),
            ("jobset.sigs.k8s.io/restart-attempt", "0".into()),
            ("jobset.sigs.k8s.io/coordinator", coordinator.clone()),
            (ordinals::JOB_INDEX, JOB.into()),
            (ordinals::JOB_GLOBAL_INDEX, format!("{JOB}{earlier}")),
            (ordinals::JOB_GROUP_INDEX, format!("{JOB}{earlier_in_group}")),
        ]);
        all.push(added);
        earlier += replicas(template);
        *earlier_in_group += replicas(template);
    }
    all
}

fn group_of<'a>(template: &PodTemplateRef<'a>) -> &'a str {
    template.replicated_job.map(|job| &*job.group_name).filter(|name| !name.is_empty()).unwrap_or("default")
}

/// The host name of a JobSet's coordinator. One that is too long for a label would be copied to every template in vain.
fn coordinator(object: &Object<'_>) -> Option<String> {
    let spec = object.spec.as_ref()?;
    let (name, pod) = (object.name(), spec.coordinator.as_ref()?);
    let subdomain = if spec.network.subdomain.is_empty() { name } else { &spec.network.subdomain };
    let host = format!("{name}-{}-{}-{}.{subdomain}", &*pod.replicated_job, pod.job_index, pod.pod_index);
    syntax::is_value(&host).then_some(host)
}
