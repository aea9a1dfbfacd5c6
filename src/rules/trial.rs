//! Tries a fix on a model of the namespace, step by step, before anyone is told of it.

use std::collections::{HashMap, HashSet};

use super::fix::{Advice, Fix, Operation, Step};
use crate::{
    index::{Reduced, View},
    kinds::Kind,
    model::{ObjectId, SelectorObject, Target},
    rules::{Finding, only_new},
    selection::{Context, Limits, Match, MatchSet},
};

/// Runs every check on one selector. They are above this module, so the caller lends them.
pub type Checks = fn(&MatchSet<'_>) -> Vec<Finding>;

/// What stays the same about a match when its labels change: its namespace, its object, and which template it is.
type Identity<'a> = (Option<&'a str>, ObjectId<&'a str>, usize);

/// A finding, and what its check advises.
pub struct Trial<'t, 'a> {
    pub selection: &'t MatchSet<'a>,
    pub finding: &'t Finding,
    pub advice: &'t Advice<'a>,
    pub checks: Checks,
}

impl Trial<'_, '_> {
    /// The first candidate that holds. Where not every match was examined, none can be known to.
    pub fn first_that_holds(&self) -> Option<Fix> {
        if self.advice.candidates.is_empty() || self.selection.is_partial || self.selection.has_more_own {
            return None;
        }
        let to_drop: HashSet<_> = self.advice.to_drop.iter().map(identity).collect();
        let mut to_keep = reached(self.selection);
        to_keep.retain(|identity, _| !to_drop.contains(identity) && !self.selection.field.effect.is_on_peers());
        let fix = self.advice.candidates.iter().find(|fix| self.holds(fix, &to_keep))?;
        Some(fix.clone().with_caution(self.advice.caution))
    }

    fn holds(&self, fix: &Fix, to_keep: &HashMap<Identity<'_>, usize>) -> bool {
        // The subject need not be stored yet.
        let (stored, subject) = (self.selection.context.view, self.selection.subject);
        let mut overlay = stored.overlay();
        overlay.put(Reduced::SelectorObject(subject.clone()));
        for (number, step) in (1..).zip(&fix.steps) {
            let Some(next) = step.applied_to(stored.with(&overlay)) else { return false };
            overlay = next;
            // A new label takes nothing from a selector that requires labels. The last look covers those that forbid
            // one.
            let is_last = number == fix.steps.len();
            if !is_last && matches!(step.change, Operation::Template { .. } | Operation::OwnLabels(_)) {
                continue;
            }
            // Each of the subjects that share a match is tried, and none needs every other named.
            let mut context = Context { view: stored.with(&overlay), before: None, ..self.selection.context };
            if self.selection.shared.is_some() {
                context.limits.selectors = Limits::REVIEW.selectors;
            }
            let Some(mended) = context.view.selecting(subject.kind, &subject.name) else { return false };
            let after = match self.finding.other_selector.and_then(|position| mended.others.get(position)) {
                Some(field) => MatchSet::unexamined(mended, context).of_field(field).examined_for_judging(),
                None => MatchSet::within_limits(mended, context),
            };
            let now = reached(&after);
            if !to_keep.iter().all(|(identity, count)| now.get(identity) >= Some(count)) {
                return false;
            }
            if is_last {
                return (!self.changes_its_matches(fix) || self.selects_what_was_meant(&after))
                    && self.mends_it(&after)
                    && self.spares_others(fix, context.view);
            }
        }
        false
    }

    /// Some steps change only what the subject does with its matches, or who picks the subject up.
    fn changes_its_matches(&self, fix: &Fix) -> bool {
        !fix.steps.iter().all(|step| match step.change {
            Operation::OpenPort(_) | Operation::AllowOne(_) | Operation::ScrapedPort(_) => true,
            // Only a few matches of a selector in a list are looked up, so its check has to see to those.
            Operation::Selector(_) => !self.selection.is_main(),
            Operation::OwnLabels(_) => step.kind == self.selection.subject.kind && step.kind != Kind::Service,
            _ => false,
        })
    }

    fn selects_what_was_meant(&self, after: &MatchSet<'_>) -> bool {
        let before: HashSet<_> = self.selection.selected.iter().map(identity).collect();
        let is_meant = |gained: &Match<'_>| {
            self.advice
                .to_reach
                .iter()
                .any(|meant| meant.source() == gained.source() && meant.elsewhere == gained.elsewhere)
        };
        let is_reached = |meant: &Match<'_>| after.selected.iter().any(|it| identity(it) == identity(meant));
        // Without its tie, the selector would match the next instance too.
        let keeps_its_tie = self.selection.tie.is_none() || after.tie.is_some();
        !after.selected.is_empty()
            && !after.is_partial
            && keeps_its_tie
            && self.advice.to_reach.iter().all(is_reached)
            && after.selected.iter().all(|selected| before.contains(&identity(selected)) || is_meant(selected))
    }

    fn mends_it(&self, after: &MatchSet<'_>) -> bool {
        let left = (self.checks)(after);
        left.iter().all(|it| it.rule != self.finding.rule || it.path != self.finding.path)
            && has_none_new(&left, || (self.checks)(self.selection))
    }

    /// Whether each other selector that the steps bear on keeps its pods, and gets no new finding.
    fn spares_others(&self, fix: &Fix, view: View<'_>) -> bool {
        let before = Context { before: None, ..self.selection.context };
        let after = Context { view, ..before };
        let is_another = |object: &&SelectorObject| object.id() != self.selection.subject.id();
        let changed = fix.steps.iter().filter_map(|step| view.selecting(step.kind, &step.name));
        let mut others = Vec::from_iter(changed.filter(is_another));
        for (old, new) in fix.steps.iter().flat_map(|step| labelled_by(step, before.view, view)) {
            let labels = Vec::from_iter(old.labels().iter().chain(new.labels().iter()));
            for other in before.view.selecting_within(&labels).filter(is_another) {
                match (matches(other, old), matches(other, new)) {
                    (true, false) => return false,
                    (false, true) => others.push(other),
                    (true, true) | (false, false) => {}
                }
            }
        }
        let findings = |object: &SelectorObject, context: Context<'_>| {
            MatchSet::for_judging(object, context).map(|it| (self.checks)(&it)).unwrap_or_default()
        };
        others.len() <= before.limits.selectors
            && others.iter().all(|other| {
                let stored = before.view.selecting(other.kind, &other.name).unwrap_or(other);
                has_none_new(&findings(other, after), || findings(stored, before))
            })
    }
}

/// `before` is asked for only if something is left, since it costs as much as the whole judgement did.
fn has_none_new(after: &[Finding], before: impl FnOnce() -> Vec<Finding>) -> bool {
    let before = if after.is_empty() { Vec::new() } else { before() };
    only_new(after.to_vec(), &before, Finding::repeats).is_empty()
}

/// The templates, pods or Service that a step gives labels to, each as it is before and after the fix.
fn labelled_by<'a>(step: &Step, before: View<'a>, after: View<'a>) -> Vec<(Target<'a>, Target<'a>)> {
    let pods = |name: &str| Some((Target::Pods(before.pod(name)?), Target::Pods(after.pod(name)?)));
    let service = |view: View<'a>| Target::service(view.selecting(step.kind, &step.name)?);
    let Some((old, new)) = before.workload(step.kind, &step.name).zip(after.workload(step.kind, &step.name)) else {
        return Vec::from_iter(if step.kind == Kind::Pod {
            pods(&step.name)
        } else {
            service(before).zip(service(after))
        });
    };
    let running = before.pods_of(old).filter_map(|group| pods(group.pods().next()?.name));
    Target::templates_of(old).zip(Target::templates_of(new)).chain(running).collect()
}

fn matches(object: &SelectorObject, target: Target<'_>) -> bool {
    matches!(target, Target::Service(..)) == (object.main.selects == Kind::Service)
        && target.is_selected_by(&object.main.selector)
}

fn identity<'a>(selected: &Match<'a>) -> Identity<'a> {
    (selected.elsewhere, selected.target.id(), selected.target.template_position().unwrap_or(0))
}

/// The matches that the subject has an effect on, each with how many of its pods that is.
fn reached<'a>(selection: &MatchSet<'a>) -> HashMap<Identity<'a>, usize> {
    let count = |selected: &Match<'_>| selected.target.objects(selection.selector).count();
    let reached = selection.selected.iter().filter(|selected| selection.sends_clients_to(selected));
    reached.map(|selected| (identity(selected), count(selected))).collect()
}
