//! Judges an object that selects: runs the checks on it, and works out whether a fault is new.

use super::{Decision, Judged, Outcome, levels::Occasion};
use crate::{
    decode::Object,
    model::Selecting,
    rules::{
        Context, Write, checks,
        selection::{Exemption, Selection},
    },
};

/// Judges a CREATE or an UPDATE, in the validating phase.
pub fn validate(write: Write<'_>, context: Context<'_>) -> Outcome {
    let subject = Selecting::reduce(write.kind, write.object, &[]);
    let Some(old_object) = write.old else { return judge_new(&subject, context) };
    let old = Selecting::reduce(write.kind, old_object, &[]);
    // An old leaky Service must still be able to lose a finalizer, be orphaned and be deleted.
    if old.selector == subject.selector {
        return Outcome::default();
    }
    let is_old_fault =
        subject.is_terminating || has_same_terms(old_object, write.object) || may_have_been_denied(&old, context);
    judge(&subject, if is_old_fault { Occasion::OldFault } else { Occasion::NewFault }, context)
}

/// Judges an object as a CREATE.
pub fn judge_new(subject: &Selecting, context: Context<'_>) -> Outcome {
    let is_restored_or_terminating = subject.has_restore_label || subject.is_terminating;
    judge(subject, if is_restored_or_terminating { Occasion::OldFault } else { Occasion::NewFault }, context)
}

fn judge(subject: &Selecting, occasion: Occasion, context: Context<'_>) -> Outcome {
    let mut outcome = Outcome::default();
    match Selection::for_judging(subject, context) {
        Ok(selection) => {
            let findings = checks::run_all(&selection).into_iter();
            outcome.findings.extend(findings.map(|finding| Judged::on(&selection, finding, occasion)));
            outcome.owner = selection.owner.involved();
            outcome.record_gaps(&selection.gaps());
        }
        Err(Exemption::NoSelector) => {}
        Err(exemption) => outcome.unjudged = Some((Decision::Allow, exemption.to_string())),
    }
    outcome
}

/// Whether the selector is written as before, as when a Service only ceases to be an ExternalName.
fn has_same_terms(old: &Object<'_>, new: &Object<'_>) -> bool {
    old.selector().map(|selector| selector.reduce()) == new.selector().map(|selector| selector.reduce())
}

/// Whether the stored selector would be denied too, or is too wide to tell. Then this write makes nothing worse.
fn may_have_been_denied(old: &Selecting, context: Context<'_>) -> bool {
    Selection::for_judging(old, context).is_ok_and(|selection| {
        let mut findings = checks::run_all(&selection).into_iter();
        selection.is_partial || findings.any(|finding| Judged::on(&selection, finding, Occasion::NewFault).is_denial())
    })
}
