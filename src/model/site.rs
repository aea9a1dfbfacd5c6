//! Where each kind keeps the labels of its pods.

use std::borrow::Cow;

use serde_json::value::RawValue;

use super::{
    Kind, Map, Metadata, Object, Place,
    object::{ReplicatedJob, Spec},
    selector::RawSelector,
};

/// One pod template of a workload, or a Pod itself.
#[derive(Debug)]
pub struct Site<'o> {
    prefix: Cow<'static, str>,
    metadata: Option<&'o Metadata<'o>>,
    /// `None` when there is no pod spec.
    pub constraints: Option<&'o [&'o RawValue]>,
    /// The spec that holds the template.
    pub(super) parent: Option<&'o Spec<'o>>,
    pub(super) replicated_job: Option<&'o ReplicatedJob<'o>>,
}

impl<'o> Site<'o> {
    pub fn all(kind: Kind, object: &'o Object<'o>) -> Vec<Self> {
        let spec = object.spec.as_ref();
        match kind {
            Kind::Namespace | Kind::Service => Vec::new(),
            Kind::Pod => vec![Self {
                prefix: "".into(),
                metadata: object.metadata.as_ref(),
                constraints: spec.map(|spec| &*spec.topology_spread_constraints),
                parent: None,
                replicated_job: None,
            }],
            Kind::CronJob => {
                let job = spec.and_then(|spec| spec.job_template.as_ref()?.spec.as_ref());
                Self::within(job, "/spec/jobTemplate/spec/template".into()).into_iter().collect()
            }
            Kind::JobSet => {
                let jobs = spec.into_iter().flat_map(|spec| spec.replicated_jobs.iter()).enumerate();
                jobs.filter_map(|(position, job)| {
                    let prefix = format!("/spec/replicatedJobs/{position}/template/spec/template");
                    let site = Self::within(job.template.as_ref()?.spec.as_ref(), prefix.into())?;
                    Some(Self { replicated_job: Some(job), ..site })
                })
                .collect()
            }
            _ => Self::within(spec, "/spec/template".into()).into_iter().collect(),
        }
    }

    fn within(parent: Option<&'o Spec<'o>>, prefix: Cow<'static, str>) -> Option<Self> {
        let template = parent?.template.as_ref()?;
        let constraints = template.spec.as_ref().map(|spec| &*spec.topology_spread_constraints);
        Some(Self { prefix, metadata: template.metadata.as_ref(), constraints, parent, replicated_job: None })
    }

    /// The replicated job's name in a JobSet, and otherwise empty.
    pub fn name(&self) -> &'o str {
        self.replicated_job.map_or("", |job| &job.name)
    }

    pub fn labels(&self) -> &'o Map<'o> {
        self.metadata.and_then(|metadata| metadata.labels.as_ref()).unwrap_or(Map::EMPTY)
    }

    /// The selector that the template's labels must go on matching.
    pub fn selector(&self) -> Option<&'o RawSelector<'o>> {
        self.parent?.selector.as_ref()
    }

    pub fn labels_place(&self) -> Place {
        Place::in_metadata(&self.prefix, "labels", self.metadata.map(|metadata| metadata.labels.as_ref()))
    }

    pub fn spec_place(&self) -> Place {
        Place { pointer: [&self.prefix, "/spec"].concat(), missing: usize::from(self.constraints.is_none()) }
    }
}
