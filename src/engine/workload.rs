//! Judges the selectors within a workload's own templates, and its annotations.

use super::{Judged, Outcome, levels::Circumstances};
use crate::{
    config::SelectorPolicy,
    decode::FieldPath,
    model::{ObjectId, Reference, Workload},
    rules::{Finding, checks, edits, settings},
    selection::Context,
};

/// Whether any rule could find fault with the workload itself. With most, none could.
pub fn has_something_to_judge(workload: &Workload) -> bool {
    checks::apply_to(workload) || workload.ignore.is_some() || edits::judge_stored_ttl(workload).is_some()
}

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
        if policy != SelectorPolicy::Allow || finding.path == FieldPath::METADATA {
            let circumstances = Circumstances::of(&finding, ignore, policy, context.config);
            outcome.add(Judged { finding, circumstances, recipient: recipient.clone() }, ignore);
        }
    }
}
