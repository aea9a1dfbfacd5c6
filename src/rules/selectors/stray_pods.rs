//! `stray-pods`: the selector matches the owner's pods, and also those of something unrelated.
//!
//! Reads: the selected pods and templates with their chains. Strangers alone prove nothing: the
//! owner of a Strimzi, Knative or Flagger Service is not in its own pods' chain.

use super::{Case, Relation, advice, case::sources};
use crate::model::{Finding, Rule};

pub fn check(case: &Case<'_>) -> Option<Finding> {
    case.with_relation(Relation::Own).next()?;
    case.with_relation(Relation::Stray).next()?;
    let strays = sources(case.with_relation(Relation::Stray));
    let summary = format!("{} also reaches the pods of {strays} with the selector {}.", case.title(), case.selector());
    let fix = "Add a label to spec.selector that only its own pods have.";
    Some(Finding::warn(Rule::StrayPods, summary).advising(fix).advising(advice::SHARE))
}
