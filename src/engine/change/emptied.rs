//! Sees to it that a selector which a change leaves with nothing has a finding, or a reason for having none.

use super::{Change, Effect, Fate, Shift, reach::End};
use crate::{
    decode::Peer,
    engine::{Engine, Outcome, modes},
    model::{Involved, Mode, Selectable},
    rules::{Field, Finding, Rule, checks},
    selection::{Context, Exemption, Selected, Selection},
};

/// Why a selector that is left with nothing has no finding.
#[derive(Debug, PartialEq, Eq)]
pub enum Excuse {
    NamespaceIsNotCovered,
    Exempt(Exemption),
    /// This rule has found the fault, and is switched off or ignored.
    Silenced(&'static Rule),
    ScaledToZero,
    OnlyJobsWereSelected,
    /// Its pods are there, and may get the label that they lack while they run.
    WaitsForALabel,
    /// Something may match that is not in view, or whose labels are unknown.
    MayMatchUnseen,
    /// The policy has no peer in that direction any more, or had none before.
    RulesRewritten,
    NoPrometheus,
}

impl Shift {
    pub(super) fn leaves_nothing(&self) -> bool {
        self.fate == Fate::Kept && self.totals[0].0 > 0 && self.totals[2].0 == 0
    }
}

impl Change<'_> {
    /// Adds a finding to the subject's new ones if none of them says why it is left with nothing, or else gives the reason.
    pub(super) fn account_for(&self, shift: &Shift, new: &mut Outcome) -> Option<Excuse> {
        if new.findings.iter().any(|judged| explains(&judged.finding, shift.effect)) {
            return None;
        }
        Engine::new(self.config, &self.after).changed_from(&self.before).with_context(&shift.namespace, |context| {
            let subject = context.view.selecting(shift.subject.known_kind()?, &shift.subject.name)?;
            if context.mode() == Mode::Off && !modes::is_judged_all_the_same(subject, context) {
                return Some(Excuse::NamespaceIsNotCovered);
            }
            let selection = match Selection::for_judging(subject, context) {
                Ok(selection) => selection,
                Err(exemption) => return Some(Excuse::Exempt(exemption)),
            };
            let found = checks::run_all(&selection).into_iter().find(|finding| explains(finding, shift.effect));
            let finding = match found.map_or_else(|| fault_or_excuse(shift, &selection), Ok) {
                Ok(finding) => finding,
                Err(excuse) => return Some(excuse),
            };
            let rule = finding.rule;
            let judge = |_: Context<'_>| {
                let mut outcome = Outcome { owner: selection.owner.involved(), ..Outcome::default() };
                outcome.add_on(&selection, finding, None);
                outcome
            };
            let outcome = if context.mode() == Mode::Off {
                judge(context)
            } else {
                modes::apply(context, judge, Default::default)
            };
            new.owner = outcome.owner;
            let is_silenced = outcome.findings.is_empty();
            new.findings.extend(outcome.findings);
            is_silenced.then_some(Excuse::Silenced(rule))
        })
    }
}

fn explains(finding: &Finding, effect: Effect) -> bool {
    let kind = finding.subject.known_kind();
    let is_on_its_own_selector =
        matches!(&finding.field, Field::Selector(path) if Some(&**path) == kind.and_then(|it| it.aim_path()));
    match effect {
        Effect::Prometheus => checks::explains_a_match_in_vain(finding.rule),
        Effect::Traffic => {
            checks::explains_an_empty_selector(finding.rule) || checks::explains_a_match_in_vain(finding.rule)
        }
        // One of a Cilium policy's `specs` is a peer that has the effect of its own selector.
        Effect::Budget | Effect::Policy | Effect::Scraping | Effect::Autoscaling => {
            checks::explains_an_empty_selector(finding.rule)
        }
        Effect::IngressPeers | Effect::EgressPeers | Effect::DeniedIngressPeers | Effect::DeniedEgressPeers => {
            checks::explains_an_empty_selector(finding.rule) && !is_on_its_own_selector
        }
    }
}

/// For a selector in which no check finds a fault. Unless something speaks for it, the loss itself is one.
fn fault_or_excuse(shift: &Shift, selection: &Selection<'_>) -> Result<Finding, Excuse> {
    if shift.effect == Effect::Prometheus {
        return Err(if selection.takers().is_empty() { Excuse::NoPrometheus } else { Excuse::MayMatchUnseen });
    }
    let mut had = shift.moved.iter().filter(|(_, [before, ..])| before.is_some()).filter_map(|(end, _)| match end {
        End::One(had) => Some(had),
        End::Everyone => None,
    });
    let peers =
        Vec::from_iter(selection.peers().iter().filter(|it| Effect::of_peers(it.rule.direction) == shift.effect));
    let is_about_peers = shift.effect != Effect::of(selection.subject.purpose());
    if had.clone().next().is_none() || (is_about_peers && peers.is_empty()) {
        return Err(Excuse::RulesRewritten);
    }
    let server = had.find(|it| !is_a_job(it)).ok_or(Excuse::OnlyJobsWereSelected)?;
    let selectors = if is_about_peers { peers.into_iter().map(Some).collect() } else { vec![None] };
    let excuses = Vec::from_iter(selectors.iter().map(|peer| excuse_of(selection, *peer)));
    match excuses.into_iter().flatten().next() {
        Some(excuse) => Err(excuse),
        None => Ok(checks::last_match_lost(selection, selectors[0], server.clone())),
    }
}

fn is_a_job(involved: &Involved) -> bool {
    match involved {
        Involved::Object(id) => id.known_kind().is_some_and(|kind| kind.is_batch()),
        Involved::Elsewhere(_, involved) => is_a_job(involved),
        Involved::Release(..) => false,
    }
}

/// What speaks for the subject's own selector, or for this peer's.
fn excuse_of(selection: &Selection<'_>, peer: Option<&Peer>) -> Option<Excuse> {
    let selector = peer.map_or(selection.selector, |peer| &peer.pods);
    let matches = selection.matches_of(selector, peer);
    let is_idle =
        |it: &Selected<'_>| matches!(it.selectable, Selectable::Template(workload, _) if workload.replicas == Some(0));
    let written = selection.written_terms(peer);
    let sees_all = match peer {
        // A peer that was pointed at a namespace which no file has may well have its pods there.
        Some(peer) => {
            let mut places = selection.places_of(peer).peekable();
            places.peek().is_some() && places.all(|(_, is_sure)| is_sure) && selection.sees_all_for(peer)
        }
        None => selection.sees_all(),
    };
    if matches.iter().any(is_idle) {
        Some(Excuse::ScaledToZero)
    } else if !sees_all {
        Some(Excuse::MayMatchUnseen)
    } else if matches.is_empty() && !written.has_no_terms() && !selection.matches_of(&written, peer).is_empty() {
        Some(Excuse::WaitsForALabel)
    } else {
        None
    }
}
