//! Works out the patch for one CREATE or UPDATE.

use super::{IncomingObject, Judged, Outcome, levels::Circumstances, modes};
use crate::{
    model::{Involved, ObjectId, Release},
    rules::{
        Write,
        edits::{self, Mutation},
    },
    selection::Context,
};

/// Which of the API server's two calls this is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Phase {
    /// The first, which may patch the object.
    Mutate,
    /// The second, which sees the object as it will be stored, and may deny it.
    Validate,
}

impl Phase {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// The first part of a review: its patch, and the object whose selectors are still to be judged, if there are any.
pub fn patch(phase: Phase, write: Write<'_>, context: Context<'_>) -> (Outcome, Option<IncomingObject>) {
    let mut incoming = None;
    let enforce = |context: Context<'_>| {
        let outcome = if phase == Phase::Mutate { mutate(write, context) } else { Outcome::default() };
        // Pods and workloads are judged in either phase, so that they need only the one call that labels them.
        if phase == Phase::Validate || !write.kind.is_selecting() {
            incoming = IncomingObject::reduce(write, &outcome.edits, context);
        }
        with_owner(outcome, write)
    };
    let restore = || if phase == Phase::Mutate { edits::restore(write) } else { Mutation::default() };
    (modes::apply(context, enforce, restore), incoming)
}

/// Only the edits, for a caller that judges the selectors itself.
pub fn edit(write: Write<'_>, context: Context<'_>) -> Outcome {
    modes::apply(context, |context| with_owner(mutate(write, context), write), || edits::restore(write))
}

fn with_owner(mut outcome: Outcome, write: Write<'_>) -> Outcome {
    if let Some(owner) = ObjectId::owner_of(write.object) {
        outcome.owner = Some(Involved::Object(owner));
    } else if write.kind.is_selecting() {
        outcome.owner = Release::of(write.kind, write.object).map(|release| Involved::from(&release));
    }
    outcome
}

fn mutate(write: Write<'_>, context: Context<'_>) -> Outcome {
    let Mutation { edits, reasons, findings, warnings, keeps_pods } = edits::mutate(write, context);
    let judged = |finding| Judged { finding, circumstances: Circumstances::default(), recipient: write.recipient() };
    let findings = findings.into_iter().map(judged).collect();
    Outcome { edits, reasons, findings, warnings, keeps_pods, ..Outcome::default() }
}
