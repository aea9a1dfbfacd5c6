//! Judges an object that selects: runs the checks on it, and works out whether a fault is new.

use super::{
    Decision, Judged, Outcome,
    levels::{self, Circumstances, Leniency, Verdict},
};
use crate::{
    model::{Release, SelectorObject},
    rules::{Finding, checks, only_new, settings},
    selection::{Context, Exemption, MatchSet, Moment, SharedMatch},
};

/// Judges an UPDATE. `keeps_its_terms` says that the selector is written as before.
pub fn judge_update(
    subject: &SelectorObject,
    old: &SelectorObject,
    keeps_its_terms: bool,
    context: Context<'_>,
) -> Outcome {
    // An old leaky Service must still be able to lose a finalizer, be orphaned and be deleted.
    if old.selects_like(subject) && old.ignore == subject.ignore {
        return Outcome::default();
    }
    let selection = match MatchSet::for_judging(subject, context) {
        Ok(selection) => selection,
        Err(exemption) => return exempt(&exemption),
    };
    let previous = context.before_the_change().and_then(|before| MatchSet::for_judging(old, before).ok());
    let earlier = previous.as_ref().map(checks::run_all).unwrap_or_default();
    let mut findings = checks::run_all(&selection);
    if old.main.selector == subject.main.selector && old.ignore == subject.ignore {
        findings = only_new(findings, &earlier, Finding::repeats);
    }

    // If the stored selector would be denied too, or is too wide to tell, then this write makes nothing worse.
    let was_denied = previous.as_ref().is_some_and(|previous| {
        let is_denial = |finding: &Finding| {
            let Judged { finding, circumstances, .. } = Judged::on(previous, finding.clone(), None);
            levels::verdict(&finding, Circumstances { is_ignored: false, ..circumstances }) == Verdict::Deny
        };
        previous.is_partial || earlier.iter().any(is_denial)
    });
    let is_of_a_release = subject.release.as_deref().is_some_and(Release::is_helms) && !context.config.selectors.strict;
    let leniency = |finding: &Finding| {
        // Pods that this very write takes away are its own doing, whatever else was wrong before.
        let takes_pods = *finding.rule == checks::DROPS_RUNNING_PODS.rule && !selection.dropped_pods().is_empty();
        let tightens = *finding.rule == checks::BLOCKS_DRAIN.rule && old.fields != subject.fields;
        if (was_denied && !takes_pods) || subject.is_terminating || (keeps_its_terms && !tightens) {
            Some(Leniency::OldFault)
        } else if is_of_a_release {
            Some(Leniency::ReleaseUpdate)
        } else {
            None
        }
    };
    outcome(&selection, findings, leniency)
}

/// Judges an object as it stands, and as the CREATE of just that would be judged.
pub fn judge_new(subject: &SelectorObject, shared: Option<&SharedMatch<'_>>, context: Context<'_>) -> Outcome {
    let is_restored_or_terminating = subject.has_restore_label || subject.is_terminating;
    let leniency = if is_restored_or_terminating { Some(Leniency::OldFault) } else { None };
    let selection = match shared {
        Some(shared) => MatchSet::sharing(subject, shared, context),
        None => MatchSet::for_judging(subject, context),
    };
    match selection {
        Ok(selection) => outcome(&selection, checks::run_all(&selection), |_| leniency),
        Err(exemption) => exempt(&exemption),
    }
}

/// Judges only the running pods that a new selector takes away, among objects whose rollouts have yet to begin.
pub fn judge_just_written(subject: &SelectorObject, context: Context<'_>) -> Outcome {
    let context = Context { moment: Moment::AfterWrite, ..context };
    let Ok(selection) = MatchSet::for_judging(subject, context) else { return Outcome::default() };
    let findings =
        if selection.dropped_pods().is_empty() { Vec::new() } else { checks::DROPS_RUNNING_PODS.run(&selection) };
    outcome(&selection, findings, |_| None)
}

fn outcome(
    selection: &MatchSet<'_>,
    findings: Vec<Finding>,
    leniency: impl Fn(&Finding) -> Option<Leniency>,
) -> Outcome {
    let mut outcome = Outcome { owner: selection.owner.involved(), ..Outcome::default() };
    outcome.ask_for_ports(selection);
    let ignore = selection.subject.ignore.as_deref();
    for finding in findings.into_iter().chain(settings::judge_ignore(selection.subject.id(), ignore)) {
        let leniency = leniency(&finding);
        outcome.add_on(selection, finding, leniency);
    }
    outcome.record_gaps(&selection.gaps());
    outcome
}

fn exempt(exemption: &Exemption) -> Outcome {
    match exemption {
        // These are ordinary, and nobody has opted out of anything.
        Exemption::NoSelector | Exemption::WholeNamespace | Exemption::Derived(_) => Outcome::default(),
        Exemption::CoOwned | Exemption::Shared(_) | Exemption::Allowed | Exemption::Placeholder => {
            Outcome { unjudged: Some((Decision::Allow, exemption.to_string())), ..Outcome::default() }
        }
    }
}
