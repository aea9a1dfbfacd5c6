//! Judges the selectors within a workload's own templates, and its annotations.

use super::{Judged, Outcome, levels::Circumstances};
use crate::{
    config::SelectorPolicy,
    model::{ObjectId, Reference, Workload},
    rules::{Field, Finding, checks, settings},
    selection::Context,
};

/// What the checks find, whatever the settings then make of it.
pub fn findings(workload: &Workload, context: Context<'_>) -> Vec<Finding> {
    let mut findings = checks::run_all_on_workload(workload, context);
    // A Deployment's annotations are copied to its ReplicaSets.
    if !workload.kind.is_replicator() {
        findings
            .extend(settings::judge_ignore(ObjectId::of(workload.kind, &workload.name), workload.ignore.as_deref()));
    }
    findings
}

/// Adds findings on a workload to an outcome.
pub fn add(
    findings: Vec<Finding>,
    workload: &Workload,
    recipient: &Reference,
    context: Context<'_>,
    outcome: &mut Outcome,
) {
    let ignore = workload.ignore.as_deref();
    for finding in findings {
        let policy = context.config.selector_policy(context.namespace, workload.ownership.owner());
        if policy != SelectorPolicy::Allow || finding.field == Field::Metadata {
            let circumstances = Circumstances::of(&finding, ignore, policy, context.config);
            outcome.add(Judged { finding, circumstances, recipient: recipient.clone() }, ignore);
        }
    }
}
