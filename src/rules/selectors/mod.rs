//! The rules that judge a Service's selector.

mod advice;
mod arrival;
mod case;
mod chain;
mod crosses_owners;
mod fix;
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
    fix::misnamed_terms,
};
use super::{Context, Subject};
use crate::{
    config::SelectorPolicy,
    model::{Action, Finding, Kind, Service, text},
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

    /// What could not be seen, and so might have hidden a finding.
    fn gaps(&self) -> Vec<Gap> {
        let unknown =
            Kind::ALL.into_iter().filter(|kind| *kind != Kind::Namespace && !self.context.view.is_known(*kind));
        let unknown = Vec::from_iter(unknown);
        let is_untraced = |it: &Selected<'_>| it.chain.broken && it.relation == Relation::Undecided;
        let has_an_owner = self.party.name().is_some();
        let gaps = [
            (!unknown.is_empty()).then_some(Gap::UnknownKinds(unknown)),
            (has_an_owner && self.selected.iter().any(is_untraced)).then_some(Gap::BrokenChain),
            (self.tie == Some(Tie::Unknown)).then_some(Gap::UnseenOwner),
            self.is_partial.then_some(Gap::TooManyMatches(self.context.limits.matches)),
        ];
        gaps.into_iter().flatten().collect()
    }
}

/// Something that a judgement could not see. A pass that rests on one says so.
#[derive(Debug, PartialEq, Eq)]
pub enum Gap {
    UnknownKinds(Vec<Kind>),
    BrokenChain,
    UnseenOwner,
    TooManyMatches(usize),
    TooManyServices(usize),
}

impl Gap {
    /// Whether the review stopped short at a limit. The client hears of that, since it will not mend itself.
    pub fn is_a_limit(&self) -> bool {
        matches!(self, Self::TooManyMatches(_) | Self::TooManyServices(_))
    }
}

impl std::fmt::Display for Gap {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::UnknownKinds(kinds) => write!(f, "objects of kind {} are unknown", text::listing(kinds)),
            Self::BrokenChain => f.write_str("the owners of some selected pods are unknown"),
            Self::UnseenOwner => f.write_str("the workload that owns it is unknown"),
            Self::TooManyMatches(limit) => write!(f, "only the first {limit} matches of a selector were examined"),
            Self::TooManyServices(limit) => write!(f, "only the first {limit} Services that select it were examined"),
        }
    }
}

/// Judges a write of a Service.
pub fn judge(subject: Subject<'_>, context: Context<'_>) -> Result<(Vec<Finding>, Vec<Gap>), Exemption> {
    let service = Service::reduce(subject.object, &[]);
    let old = subject.old.map(|old| Service::reduce(old, &[]));
    // An old leaky Service must still be able to lose a finalizer, be orphaned and be deleted.
    if old.as_ref().is_some_and(|old| old.selector == service.selector) {
        return Ok(Default::default());
    }
    let case = Case::open(&service, context)?;
    let mut findings = case.findings();
    let may_have_failed_before = || {
        let case = old.as_ref().and_then(|old| Case::open(old, context).ok());
        case.is_some_and(|case| case.is_partial || case.findings().iter().any(Finding::is_denial))
    };
    let only_type_changed = subject.old.is_some_and(|old| {
        old.selector().map(|selector| &selector.labels) == subject.object.selector().map(|selector| &selector.labels)
    });
    let is_from_a_backup = subject.old.is_none() && subject.object.has_restore_label();
    let is_old =
        || only_type_changed || is_from_a_backup || subject.object.is_terminating() || may_have_failed_before();
    if findings.iter().any(Finding::is_denial) && is_old() {
        soften(&mut findings);
    }
    Ok((findings, case.gaps()))
}

/// Turns denials into warnings.
fn soften(findings: &mut [Finding]) {
    for finding in findings {
        finding.action = Action::Warn;
    }
}
