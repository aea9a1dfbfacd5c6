//! Judges the selectors within a workload's own templates.

use super::{Judged, levels::Circumstances};
use crate::{
    config::SelectorPolicy,
    model::{Reference, Workload},
    rules::{Context, checks},
};

pub fn judge(workload: &Workload, recipient: Reference, context: Context<'_>) -> Vec<Judged> {
    let findings = checks::run_all_on_workload(workload, context);
    if findings.is_empty() || context.config.selector_policy(workload.lineage.owner()) == SelectorPolicy::Allow {
        return Vec::new();
    }
    let judged = |finding| Judged { finding, circumstances: Circumstances::default(), recipient: recipient.clone() };
    findings.into_iter().map(judged).collect()
}
