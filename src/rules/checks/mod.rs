//! The rules that find faults in a selector. Each file has one, and begins with the fields that it reads.

mod crosses_owners;
mod job_pods;
mod label_not_on_pods;
mod stray_pods;
mod unscoped_selector;

pub use self::label_not_on_pods::lacking;
pub(super) use self::{crosses_owners::CHECK as CROSSES_OWNERS, unscoped_selector::CHECK as UNSCOPED_SELECTOR};
use super::{
    Finding, Rule,
    selection::{Selected, Selection},
};
use crate::kinds::Kind;

/// Every check. Of several denials, the first in this order is the one that the client sees.
pub static ALL: &[&Check] = &[
    &crosses_owners::CHECK,
    &unscoped_selector::CHECK,
    &stray_pods::CHECK,
    &job_pods::CHECK,
    &label_not_on_pods::CHECK,
];

/// A rule that judges a selector, and when to run it.
pub struct Check {
    pub rule: Rule,
    /// The kinds whose selectors it judges.
    pub kinds: &'static [Kind],
    pub judge: fn(&Selection<'_>) -> Option<Finding>,
    pub on_arrival: OnArrival,
}

/// Whether a workload that arrives under a selector is warned about a check's finding on that selector.
#[derive(Clone, Copy)]
pub enum OnArrival {
    /// The finding is never a workload's doing.
    Never,
    /// It is warned if the finding was not there before, or else if its own pods pass this test and so add to it.
    IfNewOr(fn(&Selected<'_>) -> bool),
}

impl Check {
    pub fn run(&self, selection: &Selection<'_>) -> Option<Finding> {
        if self.kinds.contains(&selection.subject.kind) { (self.judge)(selection) } else { None }
    }
}

/// What every check finds in a selection.
pub fn run_all(selection: &Selection<'_>) -> Vec<Finding> {
    ALL.iter().filter_map(|check| check.run(selection)).collect()
}
