//! The findings that a change brings, and those that it ends.

use std::collections::{BTreeSet, HashMap};

use super::{Change, Effect, Fate, Shift, Unmatched};
use crate::{
    engine::{Engine, Judged, Outcome, modes, selecting},
    index::Index,
    model::{Involved, ObjectId, View},
    rules::edits::Mutation,
    selection::Context,
};

/// Outcomes, each with its namespace.
#[derive(Default)]
pub struct Findings {
    pub new: Vec<(Box<str>, Outcome)>,
    /// These have no advice.
    pub resolved: Vec<(Box<str>, Outcome)>,
    /// Only between files: the changed selectors that match nothing there.
    pub unmatched: Vec<Unmatched>,
}

/// The findings on each object of one namespace that has any.
type BySubject = HashMap<ObjectId, Outcome>;

impl Change<'_> {
    /// Also gives each shift that leaves a selector with nothing, and that has no finding, its excuse.
    pub(super) fn findings(mut self, shifts: &mut [Shift]) -> (Findings, Index) {
        let mut findings = Findings { new: std::mem::take(&mut self.refusals), ..Findings::default() };
        for namespace in self.namespaces_to_judge() {
            let (before, mut after) =
                rayon::join(|| self.standing(&self.before, &namespace), || self.standing(&self.after, &namespace));
            let stands = |subject, was: &Judged| {
                after.get(subject).is_some_and(|now| now.findings.iter().any(|it| it.finding.rule == was.finding.rule))
            };
            let resolved = before.iter().map(|(subject, was)| only(was, |judged| !stands(subject, judged)));
            findings.resolved.extend(resolved.map(|outcome| (namespace.clone(), outcome)));

            // Advice costs more than the findings did, so only what is new gets it.
            let is_old = |subject: &ObjectId, judged: &Judged| self.is_old(&before, &namespace, subject, judged);
            after.retain(|subject, now| now.findings.iter().any(|judged| !is_old(subject, judged)));
            let subjects = Vec::from_iter(BTreeSet::from_iter(after.into_keys()));
            let mut now: BySubject = subjects
                .iter()
                .cloned()
                .zip(Engine::new(self.config, &self.after).judge_stored(&namespace, &subjects))
                .collect();
            let from = shifts.partition_point(|shift| shift.namespace < namespace);
            let to = shifts.partition_point(|shift| shift.namespace <= namespace);
            for shift in shifts[from..to].iter().filter(|shift| shift.fate == Fate::Kept) {
                self.add_what_it_loses(shift, &mut now);
            }
            for (subject, outcome) in &mut now {
                *outcome = only(outcome, |judged| !is_old(subject, judged));
            }
            for shift in shifts[from..to].iter_mut().filter(|shift| shift.leaves_nothing()) {
                shift.excuse = self.account_for(shift, now.entry(shift.subject.clone()).or_default());
            }
            findings.new.extend(now.into_values().map(|outcome| (namespace.clone(), outcome)));
        }
        findings.new.retain(|(_, outcome)| !outcome.findings.is_empty());
        findings.resolved.retain(|(_, outcome)| !outcome.findings.is_empty());
        (findings, self.after)
    }

    /// As in a baseline, one more rival makes it another fault, and one less does not. Nor does a new name: a Job may
    /// get one in each release.
    fn is_old(&self, before: &BySubject, namespace: &str, subject: &ObjectId, judged: &Judged) -> bool {
        let is_in = |index: &Index, id: &ObjectId| {
            let view = index.view(namespace);
            id.known_kind()
                .is_none_or(|kind| view.workload(kind, &id.name).is_some() || view.selecting(kind, &id.name).is_some())
        };
        let is_renamed = |old: &ObjectId, new: &ObjectId| {
            old.has_kind_of(new) && !is_in(&self.after, old) && !is_in(&self.before, new)
        };
        let is_same = |old: &Involved, new: &Involved| match (old, new) {
            (Involved::Object(old), Involved::Object(new)) => old == new || is_renamed(old, new),
            _ => old == new,
        };
        let is_the_fault = |other: &Judged| {
            let (finding, theirs) = (&judged.finding, &other.finding);
            let is_within = finding.involved.iter().all(|new| theirs.involved.iter().any(|old| is_same(old, new)))
                && finding.involved.len() <= theirs.involved.len()
                && finding.more_involved <= theirs.more_involved;
            theirs.rule == finding.rule && is_within && other.verdict().action() >= judged.verdict().action()
        };
        if is_in(&self.before, subject) {
            return before.get(subject).is_some_and(|outcome| outcome.findings.iter().any(is_the_fault));
        }
        let earlier =
            before.iter().filter(|(old, _)| is_renamed(old, subject)).flat_map(|(_, outcome)| &outcome.findings);
        !judged.finding.involved.is_empty() && earlier.into_iter().any(is_the_fault)
    }

    fn standing(&self, index: &Index, namespace: &str) -> BySubject {
        let engine = Engine::new(self.config, index).advising(false);
        let subjects = engine.subjects(namespace);
        let outcomes = engine.judge_stored(namespace, &subjects);
        subjects.into_iter().zip(outcomes).filter(|(_, outcome)| !outcome.findings.is_empty()).collect()
    }

    /// Some faults show only beside what was there before: a last match that goes, and pods that are dropped too soon.
    fn add_what_it_loses(&self, shift: &Shift, now: &mut BySubject) {
        let (Shift { namespace, subject, moved, .. }, earlier) = (shift, self.before.view(&shift.namespace));
        let judge = |index: &Index, is_just_written: bool| {
            let judge = |context: Context<'_>| match subject
                .known_kind()
                .and_then(|kind| context.view.selecting(kind, &subject.name))
            {
                Some(subject) if is_just_written => selecting::judge_just_written(subject, &earlier, context),
                Some(subject) => selecting::judge_after_a_change(subject, &earlier, context),
                None => Outcome::default(),
            };
            Engine::new(self.config, index)
                .with_context(namespace, |context| modes::apply(context, judge, Mutation::default))
        };
        let mut lost = Vec::new();
        if moved.iter().any(|(_, [before, _, after])| before.is_some() && after.is_none()) {
            lost.push(judge(&self.after, false));
        }
        if shift.effect == Effect::Traffic
            && moved.iter().any(|(_, [before, written, _])| before.is_some() && before != written)
        {
            lost.push(judge(&self.written, true));
        }
        for Outcome { findings, owner, .. } in lost {
            let outcome = now.entry(subject.clone()).or_default();
            for judged in findings {
                if outcome.findings.iter().all(|other| other.finding.rule != judged.finding.rule) {
                    outcome.findings.push(judged);
                }
            }
            outcome.owner = owner;
        }
    }
}

fn only(outcome: &Outcome, keeps: impl Fn(&Judged) -> bool) -> Outcome {
    let findings = outcome.findings.iter().filter(|judged| keeps(judged)).cloned().collect();
    Outcome { findings, owner: outcome.owner.clone(), ..Outcome::default() }
}

impl Findings {
    /// The objects whose edited selector matches nothing on either side, and that have no finding to say so.
    pub fn edited_unseen(&self) -> impl Iterator<Item = &Unmatched> {
        let has_a_finding = |it: &Unmatched| {
            let in_its_namespace =
                self.new.iter().chain(&self.resolved).filter(|(namespace, _)| *namespace == it.namespace);
            in_its_namespace.flat_map(|(_, outcome)| &outcome.findings).any(|judged| judged.finding.subject == it.id)
        };
        self.unmatched.iter().filter(move |it| it.is_edited && !has_a_finding(it))
    }
}
