//! Tries a fix on a model of the namespace, step by step, before anyone is told of it.

use std::collections::{HashMap, HashSet};

use super::{Advice, Change, Fix, changed::Changed};
use crate::{
    kinds::{Kind, Purpose},
    labels::LabelSet,
    model::{ObjectId, Selectable, Selecting},
    rules::{Finding, Rule},
    selection::{Context, Limits, Selected, Selection},
};

/// Runs every check. They are above this module, so the caller lends them.
pub type Checks = fn(&Selection<'_>) -> Vec<Finding>;

/// What stays the same about a match when its labels change: its namespace, its object, and which template it is.
type Identity<'a> = (Option<&'a str>, ObjectId<&'a str>, usize);

/// A finding, and what its check advises.
pub struct Trial<'t, 'a> {
    pub selection: &'t Selection<'a>,
    pub rule: &'static Rule,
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
        to_keep.retain(|identity, _| !to_drop.contains(identity));
        let fix = self.advice.candidates.iter().find(|fix| self.holds(fix, &to_keep))?;
        Some(Fix { caution: self.advice.caution, ..fix.clone() })
    }

    fn holds(&self, fix: &Fix, to_keep: &HashMap<Identity<'_>, usize>) -> bool {
        let mut changed = Changed::new(self.selection.context.view, self.selection.subject);
        for (number, step) in (1..).zip(&fix.steps) {
            if changed.apply(step).is_none() {
                return false;
            }
            // A new label takes nothing from a selector that requires labels. The last look covers those that forbid
            // one.
            let is_last = number == fix.steps.len();
            if !is_last && matches!(step.change, Change::Template { .. } | Change::OwnLabels(_)) {
                continue;
            }
            let view = changed.view();
            // Each of the subjects that share a match is tried, and none needs every other named.
            let Context { mut limits, .. } = self.selection.context;
            if self.selection.shared.is_some() {
                limits.selectors = Limits::REVIEW.selectors;
            }
            let after = Selection::within_limits(
                &changed.selecting[0],
                Context { view: &view, limits, ..self.selection.context },
            );
            let now = reached(&after);
            if !to_keep.iter().all(|(identity, count)| now.get(identity) >= Some(count)) {
                return false;
            }
            if is_last {
                return (!self.changes_its_matches(fix) || self.selects_what_was_meant(&after))
                    && self.mends_it(&after)
                    && self.spares_others(&changed);
            }
        }
        false
    }

    /// Some steps change only what the subject does with its matches, or who picks the subject up.
    fn changes_its_matches(&self, fix: &Fix) -> bool {
        !fix.steps.iter().all(|step| match step.change {
            Change::PeerPods(..)
            | Change::PeerNamespaces(..)
            | Change::OpenPort(..)
            | Change::AllowOne(_)
            | Change::ScrapedPort(_) => true,
            Change::OwnLabels(_) => step.kind == self.selection.subject.kind && step.kind != Kind::Service,
            _ => false,
        })
    }

    fn selects_what_was_meant(&self, after: &Selection<'_>) -> bool {
        let before: HashSet<_> = self.selection.selected.iter().map(identity).collect();
        let is_meant = |gained: &Selected<'_>| {
            self.advice
                .to_reach
                .iter()
                .any(|meant| meant.source() == gained.source() && meant.elsewhere == gained.elsewhere)
        };
        let is_reached = |meant: &Selected<'_>| after.selected.iter().any(|it| identity(it) == identity(meant));
        // Without its tie, the selector would match the next instance too.
        let keeps_its_tie = self.selection.tie.is_none() || after.tie.is_some();
        !after.selected.is_empty()
            && !after.is_partial
            && keeps_its_tie
            && self.advice.to_reach.iter().all(is_reached)
            && after.selected.iter().all(|selected| before.contains(&identity(selected)) || is_meant(selected))
    }

    fn mends_it(&self, after: &Selection<'_>) -> bool {
        let left = (self.checks)(after);
        left.iter().all(|finding| finding.rule != self.rule) && has_none_new(&left, || (self.checks)(self.selection))
    }

    /// Whether each other selector that the steps bear on keeps its pods, and gets no new finding.
    fn spares_others(&self, changed: &Changed<'_>) -> bool {
        let (before, view) = (self.selection.context, changed.view());
        let after = Context { view: &view, ..before };
        let mut others: Vec<&Selecting> = changed.selecting.iter().skip(1).collect();
        for (selectable, labels) in &changed.relabelled {
            let all_labels = Vec::from_iter(selectable.labels().iter().chain(labels.iter()));
            for other in before.view.selecting_within(&all_labels).filter(|it| it.id() != self.selection.subject.id()) {
                match (matches(other, *selectable, selectable.labels()), matches(other, *selectable, labels)) {
                    (true, false) => return false,
                    (false, true) => others.push(other),
                    (true, true) | (false, false) => {}
                }
            }
        }
        let findings = |object: &Selecting, context: Context<'_>| {
            Selection::for_judging(object, context).map(|it| (self.checks)(&it)).unwrap_or_default()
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
    after.iter().all(|finding| before.iter().any(|earlier| earlier.rule == finding.rule))
}

fn matches(object: &Selecting, selectable: Selectable<'_>, labels: &LabelSet) -> bool {
    matches!(selectable, Selectable::Service(..)) == (object.purpose() == Purpose::ScrapeServices)
        && selectable.would_be_selected_by(&object.selector, labels)
}

fn identity<'a>(selected: &Selected<'a>) -> Identity<'a> {
    (selected.elsewhere, selected.selectable.id(), selected.selectable.template_position().unwrap_or(0))
}

/// The matches that the subject has an effect on, each with how many of its pods that is.
fn reached<'a>(selection: &Selection<'a>) -> HashMap<Identity<'a>, usize> {
    let count = |selected: &Selected<'_>| selected.selectable.objects(selection.selector).count();
    let reached = selection.selected.iter().filter(|selected| selection.sends_clients_to(selected));
    reached.map(|selected| (identity(selected), count(selected))).collect()
}
