//! Runs the rules on a write. One evaluation feeds every mode.

use super::{Decision, Outcome, Report};
use crate::{
    model::{Kind, Mode, Owner, Release, keys},
    rules::{
        Context, Subject, edits,
        selectors::{self, Exemption, Gap},
    },
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Phase {
    Mutate,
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

/// The mode of a namespace. One that is unknown or misspelt never enforces.
pub fn mode(namespace: &str, context: Context<'_>) -> Mode {
    match (context.namespace.map(|settings| &settings.mode), context.config.mode) {
        _ if context.config.is_exempt(namespace) => Mode::Off,
        (Some(Some(Ok(labelled))), _) => *labelled,
        (None | Some(Some(Err(_))), Mode::Enforce) => Mode::Warn,
        (_, configured) => configured,
    }
}

pub fn evaluate(phase: Phase, subject: Subject<'_>, namespace: &str, context: Context<'_>) -> Outcome {
    let mode = mode(namespace, context);
    if mode == Mode::Off {
        let why = if context.config.is_exempt(namespace) { "its namespace is exempt" } else { "the mode is off" };
        return Outcome { passed: Some((Decision::Skip, why.into())), ..Outcome::default() };
    }
    let misspelt = context.namespace.and_then(|settings| settings.mode.as_ref()?.as_ref().err());
    let context = Context { namespace: context.namespace.filter(|_| misspelt.is_none()), ..context };
    let mut outcome = enforce(phase, subject, context);
    if context.namespace.is_none() && misspelt.is_none() && outcome.denial().is_some() {
        outcome.caveats.push("its Namespace can't be read".into());
    }
    match mode {
        Mode::Warn => outcome.soften(),
        Mode::Audit => record_only(phase, subject, &mut outcome),
        Mode::Enforce | Mode::Off => {}
    }
    if let Some(label) = misspelt.filter(|_| mode == Mode::Warn && outcome.decision() != Decision::Allow) {
        let modes = "enforce, warn, audit or off";
        outcome.notices.push(format!("the Namespace's label {} is {label:?}; it must be {modes}.", keys::MODE));
    }
    outcome
}

fn enforce(phase: Phase, subject: Subject<'_>, context: Context<'_>) -> Outcome {
    let Subject { kind, object, .. } = subject;
    let mut outcome = Outcome::default();
    if phase == Phase::Mutate {
        outcome.absorb(edits::mutate(subject, context), kind, object);
    }
    match (kind, phase) {
        (Kind::Service, Phase::Mutate) => {}
        (Kind::Service, Phase::Validate) => match selectors::judge(subject, context) {
            Ok((findings, gaps)) => {
                outcome.reports.extend(findings.into_iter().map(|it| Report::on_object(it, kind, object)));
                admit_to(&gaps, &mut outcome);
            }
            Err(Exemption::NoSelector) => {}
            Err(exemption) => outcome.passed = Some((Decision::Allow, exemption.to_string())),
        },
        // In either phase, so that a workload needs only the one call that labels it.
        _ => {
            let arrival = selectors::arrival(subject, &outcome.edits, context);
            let findings = arrival.findings.into_iter();
            outcome.reports.extend(findings.map(|(service, finding)| Report::on_service(finding, service)));
            admit_to(&arrival.gaps, &mut outcome);
        }
    }
    outcome.owner = match object.owner() {
        Some(owner) => Some(Owner::from(owner).to_string()),
        None => (kind == Kind::Service).then(|| Release::of(object)).flatten().map(|release| release.to_string()),
    };
    outcome
}

fn admit_to(gaps: &[Gap], outcome: &mut Outcome) {
    for gap in gaps {
        outcome.caveats.push(gap.to_string());
        if gap.is_a_limit() && outcome.denial().is_none() {
            outcome.notices.push(format!("this review stopped short: {gap}. `ringfence audit` has no such limit."));
        }
    }
}

/// The edits that keep pods running go on, or switching to `audit` would roll every workload that a
/// client replaces or creates again.
fn record_only(phase: Phase, subject: Subject<'_>, outcome: &mut Outcome) {
    let would = outcome.decision();
    let mut kept = if phase == Phase::Mutate { edits::restore(subject) } else { Default::default() };
    if outcome.keeps_pods {
        kept.edits.clone_from(&outcome.edits);
    }
    if !outcome.reports.is_empty() || kept.edits != outcome.edits {
        outcome.would = Some(would);
    }
    outcome.soften();
    (outcome.edits, outcome.notices, outcome.silent) = (kept.edits, kept.notices, true);
}
