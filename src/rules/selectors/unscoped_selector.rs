//! `unscoped-selector`: nothing in the selector is particular to the Service's owner.
//!
//! Reads: the Service's name, selector and owner. This is the one denial short of proof, because
//! the fault is there before the second instance that would prove it.

use super::{Case, Party, advice, tie, words};
use crate::model::{Action, Evidence, Finding, Owner, Rule};

pub fn check(case: &Case<'_>) -> Option<Finding> {
    if case.tie.is_some() {
        return None;
    }
    let (action, why) = match &case.party {
        Party::Nobody => return None,
        Party::Release(_) => (Action::Warn, "would also match another release of the chart".into()),
        Party::Owner(owner, label) => {
            let lenient = case.service.release.is_some() || is_one_per_cluster(owner);
            let why = match case.service.selector.get(&label.key) {
                Some(other) => format!("names {}/{other} instead", owner.kind),
                None => format!("would also match the pods of any other {}", owner.kind),
            };
            (if lenient { Action::Warn } else { Action::Deny }, why)
        }
    };
    let looked_up =
        tie::owning_workload(case.service).filter(|(kind, name)| case.context.view.workload(*kind, name).is_some());
    Some(Finding {
        rule: Rule::UnscopedSelector,
        action,
        summary: format!("{} is not scoped to it: the selector {} {why}.", case.title(), case.selector()),
        advice: advice::ways_out(case),
        evidence: looked_up.map(|(kind, name)| Evidence(vec![(kind, name.into())])).into_iter().collect(),
    })
}

/// `APIServer/default` or `MetalLB/metallb`. Denying these would take a cluster's network down.
fn is_one_per_cluster(owner: &Owner) -> bool {
    words::split(&owner.name).into_iter().all(|word| {
        matches!(word, "default" | "cluster")
            || words::is_part_of_kind(word, &owner.kind)
            || words::holds(&owner.group, word)
    })
}
