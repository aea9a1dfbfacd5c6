//! Judges one CREATE or UPDATE.

use super::{Judged, Outcome, arrival, levels::Circumstances, modes, newcomer::Newcomer, selecting, workload};
use crate::{
    decode::{Map, PodTemplateRef},
    labels::keys,
    model::{Involved, ObjectId, Reference, Release},
    rules::{
        Write,
        edits::{self, Mutation},
    },
    selection::{Context, Gap, Moment},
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

/// All that Ringfence makes of one write, in the mode of its namespace.
pub fn judge_write(phase: Phase, write: Write<'_>, context: Context<'_>) -> Outcome {
    let context = if is_upgrade(write) { Context { moment: Moment::Upgrade, ..context } } else { context };
    modes::apply(context, |context| enforce(phase, write, context), || restore(phase, write))
}

/// The same, less all that takes a look at selectors, for a review that has no time for those.
pub fn patch_unjudged(phase: Phase, write: Write<'_>, context: Context<'_>) -> Outcome {
    let patch = |context: Context<'_>| {
        let mut outcome = if phase == Phase::Mutate { mutate(write, context) } else { Outcome::default() };
        outcome.record_gaps(&[Gap::NoTime]);
        with_owner(outcome, write)
    };
    modes::apply(context, patch, || restore(phase, write))
}

fn restore(phase: Phase, write: Write<'_>) -> Mutation {
    if phase == Phase::Mutate { edits::restore(write) } else { Mutation::default() }
}

/// Only the edits, for a caller that judges the selectors later.
pub fn edit(write: Write<'_>, context: Context<'_>) -> Outcome {
    modes::apply(context, |context| with_owner(mutate(write, context), write), || edits::restore(write))
}

/// The outcome in `enforce` mode.
fn enforce(phase: Phase, write: Write<'_>, context: Context<'_>) -> Outcome {
    let mut outcome = match phase {
        Phase::Mutate => mutate(write, context),
        Phase::Validate if write.kind.is_selecting() => selecting::validate(write, context),
        Phase::Validate => Outcome::default(),
    };
    // Pods and workloads are judged in either phase, so that they need only the one call that labels them.
    let will_arrive = !write.kind.is_selecting() || (phase == Phase::Validate && outcome.denial().is_none());
    if will_arrive && let Some(newcomer) = Newcomer::reduce(write, &outcome.edits, context) {
        if let Newcomer::Workload { workload, .. } = &newcomer
            && workload.has_something_to_judge()
        {
            let after = newcomer.included_in(context.view);
            let findings = workload::findings(workload, Context { view: &after, ..context });
            workload::add(findings, workload, || recipient(write), context, &mut outcome);
        }
        arrival::judge(&newcomer, context, &mut outcome);
    }
    with_owner(outcome, write)
}

/// Whether an UPDATE changes a chart or version label, on the object or on its pods.
fn is_upgrade(write: Write<'_>) -> bool {
    let Some(old) = write.old else { return false };
    let differs = |new: &Map<'_>, old: &Map<'_>| {
        new.iter().any(|(key, value)| keys::is_version(key) && old.get(key) != Some(value))
    };
    differs(write.object.labels(), old.labels())
        || differs(write.template_labels(), PodTemplateRef::first_labels(write.kind, old))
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
    let judged = |finding| Judged { finding, circumstances: Circumstances::default(), recipient: recipient(write) };
    let findings = findings.into_iter().map(judged).collect();
    Outcome { edits, reasons, findings, warnings, keeps_pods, ..Outcome::default() }
}

/// Who hears of a fault in this write: the object's owner, or the object if it has none.
pub fn recipient(write: Write<'_>) -> Reference {
    write.object.owner().map_or_else(|| Reference::to(write.kind, write.object.display_name()), Reference::from)
}
