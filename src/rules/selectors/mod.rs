//! The rules that judge a Service's selector.

mod advice;
mod arrival;
mod case;
mod chain;
mod crosses_owners;
mod job_pods;
mod label_not_on_pods;
mod stray_pods;
mod tie;
mod unscoped_selector;
mod words;

use self::tie::Tie;
pub use self::{
    arrival::arrival,
    case::{Case, Exemption, Party, Relation, Selected},
};
use super::{Context, Subject};
use crate::{
    config::SelectorPolicy,
    model::{Action, Finding, Service},
};

/// A new rule gets a file beside this one, a line here and a name in [`crate::model::Rule`].
/// Of several denials, the first is the one that the client sees.
const RULES: &[fn(&Case<'_>) -> Option<Finding>] =
    &[crosses_owners::check, unscoped_selector::check, stray_pods::check, job_pods::check, label_not_on_pods::check];

impl Case<'_> {
    /// The findings on this Service, were it new.
    pub fn findings(&self) -> Vec<Finding> {
        let mut findings: Vec<_> = RULES.iter().filter_map(|rule| rule(self)).collect();
        if self.policy == SelectorPolicy::Warn {
            soften(&mut findings);
        }
        findings
    }
}

/// Judges a write of a Service.
pub fn judge(subject: Subject<'_>, context: Context<'_>) -> Result<Vec<Finding>, Exemption> {
    let service = Service::reduce(subject.object, &[]);
    let old = subject.old.map(|old| Service::reduce(old, &[]));
    // An old leaky Service must still be able to lose a finalizer, be orphaned and be deleted.
    if old.as_ref().is_some_and(|old| old.selector == service.selector) {
        return Ok(Vec::new());
    }
    let mut findings = Case::open(&service, context)?.findings();
    let failed_before = || {
        let case = old.as_ref().and_then(|old| Case::open(old, context).ok());
        case.is_some_and(|case| case.findings().iter().any(Finding::is_denial))
    };
    let only_type_changed = subject.old.is_some_and(|old| {
        old.selector().map(|selector| &selector.labels) == subject.object.selector().map(|selector| &selector.labels)
    });
    let is_old =
        || only_type_changed || subject.is_restored_from_backup() || subject.object.is_terminating() || failed_before();
    if findings.iter().any(Finding::is_denial) && is_old() {
        soften(&mut findings);
    }
    Ok(findings)
}

/// Turns denials into warnings.
fn soften(findings: &mut [Finding]) {
    for finding in findings {
        finding.action = Action::Warn;
    }
}
