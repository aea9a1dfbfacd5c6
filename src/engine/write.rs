//! Judges one CREATE or UPDATE.

use super::{Judged, Outcome, arrival, levels::Circumstances, modes, selecting};
use crate::{
    kinds::Role,
    model::{ObjectId, Reference, Release},
    rules::{
        Context, Involved, Write,
        edits::{self, Mutation},
    },
};

/// Which of the API server's two calls this is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Phase {
    /// The first, which may patch the object.
    Mutate,
    /// The second, which sees the object as it will be stored, and may deny it.
    Validate,
}

impl Phase {
    pub fn name(self) -> &'static str {
        match self {
            Self::Mutate => "mutate",
            Self::Validate => "validate",
        }
    }
}

/// All that Ringfence makes of one write, in the mode of its namespace.
pub fn judge_write(phase: Phase, write: Write<'_>, context: Context<'_>) -> Outcome {
    let restore = || if phase == Phase::Mutate { edits::restore(write) } else { Mutation::default() };
    modes::apply(context, |context| enforce(phase, write, context), restore)
}

/// The outcome in `enforce` mode.
fn enforce(phase: Phase, write: Write<'_>, context: Context<'_>) -> Outcome {
    let mut outcome = match phase {
        Phase::Mutate => mutate(write, context),
        Phase::Validate => Outcome::default(),
    };
    match (write.kind.role(), phase) {
        (Role::Selecting, Phase::Validate) => outcome = selecting::validate(write, context),
        (Role::Selecting, Phase::Mutate) | (Role::Namespace, _) => {}
        // This runs in either phase, so that a workload needs only the one call that labels it.
        (Role::Pod | Role::Workload { .. }, _) => arrival::judge(write, context, &mut outcome),
    }
    if let Some(owner) = ObjectId::owner_of(write.object) {
        outcome.owner = Some(Involved::Object(owner));
    } else if write.kind.is_selecting() {
        outcome.owner = Release::of(write.object).map(|release| Involved::Release(release.name));
    }
    outcome
}

fn mutate(write: Write<'_>, context: Context<'_>) -> Outcome {
    let Mutation { edits, reasons, findings, warnings, keeps_pods } = edits::mutate(write, context);
    let judged = |finding| Judged { finding, circumstances: Circumstances::default(), recipient: recipient(write) };
    let findings = findings.into_iter().map(judged).collect();
    Outcome { edits, reasons, findings, warnings, keeps_pods, ..Outcome::default() }
}

/// Who hears of a fault in this write: the object's owner, or the object if it has none.
pub fn recipient(write: Write<'_>) -> Reference {
    write.object.owner().map_or_else(|| Reference::to(write.kind, write.object.display_name()), Reference::from)
}
