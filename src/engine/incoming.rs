//! An object that is about to be stored, reduced so that its selectors can be judged apart from the request.

use super::{Outcome, arrival, modes, selecting, workload};
use crate::{
    decode::{Edit, Map, Object, PodTemplateRef, Timestamp},
    index::{Reduced, Rollout, View},
    kinds::Role,
    labels::keys,
    model::{PodGroup, Reference, SelectorObject, Target, Workload},
    rules::{Finding, Write, edits::Mutation, only_new},
    selection::{Context, Moment},
};

/// One CREATE or UPDATE, with Ringfence's edits.
pub struct IncomingObject {
    new: Reduced,
    /// What is stored, on an UPDATE.
    old: Option<Reduced>,
    /// The UPDATE changes a chart or version label, so the objects around it are about to change too.
    is_upgrade: bool,
    /// The UPDATE leaves the selector as it was written, as when a Service only ceases to be an ExternalName.
    keeps_its_terms: bool,
    recipient: Reference,
}

impl IncomingObject {
    /// `None` if the write can't bring a finding, as when it changes nothing that the index keeps.
    pub(super) fn reduce(write: Write<'_>, edits: &[Edit], context: Context<'_>) -> Option<Self> {
        let Write { kind, object, old: stored, .. } = write;
        let has_selectors = context.view.all_selecting().next().is_some();
        let (new, old) = match kind.role() {
            // A configured row has taken the place of the built-in one.
            _ if !context.config.kinds.has(kind) => return None,
            Role::Pod if stored.is_none() && has_selectors => {
                // A workload's own pod brings nothing that its template did not.
                let pod = PodGroup::reduce(object, edits)
                    .filter(|pod| Target::Pods(pod).maker(&context.config.kinds).is_none())?;
                (Reduced::Pod(pod), None)
            }
            Role::Workload { .. } => {
                let mut new = Workload::reduce(kind, object, edits)
                    .filter(|it| has_selectors || workload::has_something_to_judge(it))?;
                new.created_at = created_at(&new, stored, context);
                (Reduced::Workload(new), stored.and_then(|old| Reduced::new(kind, old, &[])))
            }
            Role::HasSelectors => {
                let reduce = |object| Reduced::SelectorObject(SelectorObject::reduce(kind, object, &[]));
                (reduce(object), stored.map(reduce))
            }
            Role::Namespace | Role::Pod => return None,
        };
        let terms = |object: &Object<'_>| object.selector().map(|selector| selector.reduce());
        (old.as_ref() != Some(&new)).then(|| Self {
            new,
            old,
            is_upgrade: is_upgrade(write),
            keeps_its_terms: stored.is_some_and(|old| terms(old) == terms(object)),
            recipient: write.recipient(),
        })
    }

    /// The findings that it brings, on itself and on the selectors around it, in the mode of its namespace.
    pub fn judge(&self, context: Context<'_>) -> Outcome {
        let context = if self.is_upgrade { Context { moment: Moment::Upgrade, ..context } } else { context };
        modes::apply(context, |context| self.enforce(context), Mutation::default)
    }

    fn enforce(&self, context: Context<'_>) -> Outcome {
        // The index may be behind the request.
        let mut overlay_before = context.view.overlay();
        self.old.iter().for_each(|old| overlay_before.put(old.clone()));
        let before = context.view.with(&overlay_before);
        let mut outcome = match (&self.new, &self.old) {
            (Reduced::SelectorObject(new), Some(Reduced::SelectorObject(old))) => {
                return selecting::judge_update(
                    new,
                    old,
                    self.keeps_its_terms,
                    Context { before: Some(before), ..context },
                );
            }
            (Reduced::SelectorObject(new), _) => selecting::judge_new(new, None, context),
            _ => Outcome::default(),
        };
        let mut overlay = before.overlay();
        overlay.put(self.new.clone());
        if let (Reduced::Workload(new), Some(Reduced::Workload(old))) = (&self.new, &self.old) {
            Rollout::of(before, old, new).apply_to_overlay(&mut overlay);
        }
        let context = Context { view: before.with(&overlay), before: Some(before), ..context };
        if let Reduced::Workload(new) = &self.new {
            let findings = self.new_findings_on(new, before, context);
            workload::add(findings, new, &self.recipient, context, &mut outcome);
        }
        if outcome.denial().is_none() {
            arrival::judge(&self.new, self.old.as_ref(), context, &mut outcome);
        }
        outcome
    }

    fn new_findings_on(&self, new: &Workload, before: View<'_>, context: Context<'_>) -> Vec<Finding> {
        let earlier = match &self.old {
            Some(Reduced::Workload(old)) if old.ignore == new.ignore => {
                workload::findings(old, Context { view: before, before: None, ..context })
            }
            _ => Vec::new(),
        };
        only_new(workload::findings(new, context), &earlier, Finding::repeats)
    }
}

/// A new workload is as old as the review, unless a dry run or a retry repeats the CREATE of one that is stored.
fn created_at(workload: &Workload, old: Option<&Object<'_>>, context: Context<'_>) -> Option<Timestamp> {
    match (old, context.view.workload(workload.kind, &workload.name), context.moment) {
        (Some(old), ..) => old.created_at(),
        (None, Some(stored), _) => stored.created_at,
        (None, None, Moment::Admission(now)) => Timestamp::of(now),
        (None, None, _) => None,
    }
}

fn is_upgrade(write: Write<'_>) -> bool {
    let Some(old) = write.old else { return false };
    let differs = |new: &Map<'_>, old: &Map<'_>| {
        new.iter().any(|(key, value)| keys::is_version(key) && old.get(key) != Some(value))
    };
    differs(write.object.labels(), old.labels())
        || differs(write.template_labels(), PodTemplateRef::first_labels(write.kind, old))
}
