//! The rules that find faults in a selector. Each file has one, and begins with the fields that it reads.

mod changes_on_upgrade;
mod crosses_owners;
mod crosses_workloads;
mod drops_running_pods;
mod job_pods;
mod label_not_on_pods;
mod misses_own_pods;
mod overlapping_budgets;
mod port_not_served;
mod selects_everything;
mod selects_nothing;
mod stray_pods;
mod unscoped_selector;

pub(super) use self::{crosses_owners::CHECK as CROSSES_OWNERS, unscoped_selector::CHECK as UNSCOPED_SELECTOR};
pub use self::{
    drops_running_pods::CHECK as DROPS_RUNNING_PODS, label_not_on_pods::lacking, port_not_served::pods_to_read,
};
use super::{
    Finding, Rule,
    fix::{Advice, trial::Trial},
};
use crate::{
    kinds::{Kind, Purpose},
    model::Workload,
    selection::{Context, Selected, Selection},
};

/// Every check. Of several denials, the first in this order is the one that the client sees.
pub static ALL: &[&Check] = &[
    &crosses_owners::CHECK,
    &unscoped_selector::CHECK,
    &stray_pods::CHECK,
    &job_pods::CHECK,
    &label_not_on_pods::CHECK,
    &crosses_workloads::CHECK,
    &port_not_served::CHECK,
    &overlapping_budgets::CHECK,
    &drops_running_pods::CHECK,
    &selects_nothing::CHECK,
    &selects_everything::CHECK,
    &misses_own_pods::CHECK,
    &changes_on_upgrade::CHECK,
];

/// A rule that finds faults.
pub struct Check {
    pub rule: Rule,
    pub judges: Judges,
    pub needs: Needs,
    /// The checks whose findings on the same subject say nothing more, unless their level is higher.
    pub supersedes: &'static [&'static Check],
}

/// What a check looks at.
pub enum Judges {
    /// The selector of each object that has one of these purposes.
    Selections {
        purposes: &'static [Purpose],
        judge: fn(&Selection<'_>) -> Option<Finding>,
        /// It is called only where `judge` has found something.
        advise: for<'a> fn(&Selection<'a>) -> Advice<'a>,
        on_arrival: OnArrival,
    },
    /// A workload's own selector, and those within its pod templates.
    Workloads(fn(&Workload, Context<'_>) -> Option<Finding>),
    /// Selections first, and workloads second.
    Both(&'static Judges, &'static Judges),
}

/// What must be up to date for a check's finding on a selector to hold. Until it is, the check finds nothing.
pub enum Needs {
    /// These kinds. A check that rests only on what it does see needs none.
    Kinds(&'static [Kind]),
    /// Every kind that the selector could match, in every namespace that it looks in.
    AllThatItCouldMatch,
}

/// Whether the writer of a workload hears of a check's finding on a selector that the write bears on.
#[derive(Clone, Copy)]
pub enum OnArrival {
    /// The finding is never a workload's doing.
    Never,
    /// They do if the selector matches the workload and the finding is new, or else if this says that the pods add to
    /// it.
    IfNewOr(fn(&Finding, &Selected<'_>) -> bool),
    /// They do if the selector matched the workload before this UPDATE, and no longer does.
    IfMatchIsLost,
}

impl Check {
    fn on_selections(&self) -> &Judges {
        if let Judges::Both(selections, _) = self.judges { selections } else { &self.judges }
    }

    fn on_workloads(&self) -> &Judges {
        if let Judges::Both(_, workloads) = self.judges { workloads } else { &self.judges }
    }

    pub fn run(&self, selection: &Selection<'_>) -> Option<Finding> {
        match *self.on_selections() {
            Judges::Selections { purposes, judge, .. } if purposes.contains(&selection.subject.purpose()) => {
                judge(selection).filter(|_| match self.needs {
                    Needs::Kinds(kinds) => kinds.iter().all(|kind| selection.context.view.is_known(*kind)),
                    Needs::AllThatItCouldMatch => selection.sees_all(),
                })
            }
            Judges::Selections { .. } | Judges::Workloads(_) | Judges::Both(..) => None,
        }
    }

    pub fn on_arrival(&self, purpose: Purpose) -> OnArrival {
        match *self.on_selections() {
            Judges::Selections { purposes, on_arrival, .. } if purposes.contains(&purpose) => on_arrival,
            Judges::Selections { .. } | Judges::Workloads(_) | Judges::Both(..) => OnArrival::Never,
        }
    }
}

/// What every check finds in a selection.
pub fn run_all(selection: &Selection<'_>) -> Vec<Finding> {
    ALL.iter().filter_map(|check| check.run(selection)).collect()
}

/// The checks that supersede this rule.
pub fn superseding(rule: &Rule) -> impl Iterator<Item = &'static Check> {
    ALL.iter().copied().filter(move |check| check.supersedes.iter().any(|other| other.rule == *rule))
}

/// Adds the ways out to a finding on this selection, and the first fix that holds when it is tried.
pub fn advise(selection: &Selection<'_>, finding: &mut Finding) {
    let check = ALL.iter().find(|check| check.rule == *finding.rule);
    let Some(Judges::Selections { advise, .. }) = check.map(|check| check.on_selections()) else { return };
    let advice = advise(selection);
    finding.fix = Trial { selection, rule: finding.rule, advice: &advice, checks: run_all }.first_that_holds();
    let instead = if finding.fix.is_none() { advice.without_a_fix } else { None };
    finding.advice = instead.into_iter().chain(advice.other_ways).collect();
}

/// What every check finds in a workload's templates.
pub fn run_all_on_workload(workload: &Workload, context: Context<'_>) -> Vec<Finding> {
    let findings = ALL.iter().filter_map(|check| match check.on_workloads() {
        Judges::Workloads(judge) => judge(workload, context),
        Judges::Selections { .. } | Judges::Both(..) => None,
    });
    findings.collect()
}

/// Whether what this rule's findings involve belongs to other owners, who should hear of it too.
pub fn reaches_other_owners(rule: &Rule) -> bool {
    *rule == crosses_owners::CHECK.rule || *rule == stray_pods::CHECK.rule
}
