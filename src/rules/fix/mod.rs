//! Fixes: steps that mend a finding on a system that runs.
//!
//! A check proposes candidates, with the help of [`scoping`], [`narrowing`] and [`reaching`]. [`trial`] tries each on a
//! model of the namespace, and only one that holds is offered. [`sentence`] puts that one into words.

mod changed;
pub mod choice;
pub mod misnaming;
pub mod narrowing;
pub mod reaching;
pub mod scoping;
pub mod sentence;
mod step;
pub mod trial;

use serde::Serialize;

pub use self::{
    narrowing::Apart,
    step::{Change, Label, SelectorChange, Step},
};
use crate::selection::Selected;

/// Steps to take in order. In JSON it is the list of them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(transparent)]
pub struct Fix {
    pub steps: Vec<Step>,
}

/// What a check has to say about mending one of its findings.
#[derive(Default)]
pub struct Advice<'a> {
    /// The fixes to try, the best first.
    pub candidates: Vec<Fix>,
    /// The matches that are the fault. A fix must keep every other.
    pub to_drop: Vec<Selected<'a>>,
    /// What the selector was meant to match, and does not. A fix must add these, and no other workload.
    pub to_reach: Vec<Selected<'a>>,
    /// A sentence for when no candidate holds. It is not tried, so it must be safe to follow in any case.
    pub without_a_fix: Option<String>,
    /// Sentences on other ways out, such as an exception.
    pub other_ways: Vec<String>,
}

impl Fix {
    /// Writes a chart's expression for this name in every label that holds it.
    pub fn treat_as_release_name(&mut self, name: &str) {
        for label in self.steps.iter_mut().flat_map(|step| step.change.labels_mut()) {
            if label.value.contains(name) {
                label.release_name = Some(name.into());
            }
        }
    }
}

impl From<Step> for Fix {
    fn from(step: Step) -> Self {
        Self { steps: vec![step] }
    }
}
