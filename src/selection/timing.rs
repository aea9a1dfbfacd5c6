//! Whether what a selector sees at admission is only a stage of an install or an upgrade.
//!
//! A release's objects are written one by one, and Helm deletes the old ones last. The scan judges the end result.

use std::{collections::HashMap, time::Duration};

use super::{Match, MatchSet, Moment, words};
use crate::{
    decode::Timestamp,
    labels::Selector,
    model::{Release, SelectorObject, Target},
};

/// Helm creates all of a release's objects of one kind within this time.
const ONE_BATCH: Duration = Duration::from_secs(3);

impl MatchSet<'_> {
    /// Whether the subject is being created or changed, and not just judged again.
    pub fn is_being_written(&self) -> bool {
        let Self { subject, context, .. } = self;
        context.moment != Moment::Settled && context.view.selecting(subject.kind, &subject.name) != Some(subject)
    }

    /// Whether the other objects of the subject's release may be about to come, or to change.
    pub fn is_mid_install(&self) -> bool {
        let moment = self.context.moment;
        let is_new = |selected: &Match<'_>| !moment.has_settled(selected.target.created_at());
        moment == Moment::Upgrade
            || (self.subject.release.is_some() && (self.is_being_written() || self.selected.iter().any(is_new)))
    }

    /// Whether a release has just got an object that differs from an older one only in its name, as after a change of
    /// `fullnameOverride`. Helm is then about to delete the older.
    pub fn is_mid_rename(&self) -> bool {
        self.context.moment != Moment::Settled && (self.succeeds_a_twin() || self.selects_a_successor())
    }

    fn succeeds_a_twin(&self) -> bool {
        let Self { subject, context, .. } = self;
        let Some(release) = subject.release.as_deref().filter(|it| it.is_helms() && !it.is_named_by_a_label()) else {
            return false;
        };
        let is_of_it = |twin: &SelectorObject| twin.release.as_deref().is_some_and(|other| other.is(release));
        // Two Services may well have one selector, and it is their workloads that tell.
        subject.as_service().is_none()
            && subject.as_autoscaler().is_none()
            && context.view.selecting(subject.kind, &subject.name).is_none()
            && self.twins().into_iter().any(is_of_it)
    }

    fn selects_a_successor(&self) -> bool {
        let mut first_of_each: HashMap<_, &Match<'_>> = HashMap::new();
        self.selected.iter().any(|selected| {
            let Some(likeness) = likeness(selected) else { return false };
            let first = *first_of_each.entry(likeness).or_insert(selected);
            let mut pair = [first, selected];
            pair.sort_by_key(|it| it.target.created_at());
            let [older, newer] = pair;
            older.id() != newer.id()
                && !self.context.moment.has_settled(newer.target.created_at())
                && (have_other_prefixes(older.id().name, newer.id().name)
                    || are_of_two_batches(older.target.created_at(), newer.target.created_at()))
        })
    }
}

/// What a workload or a Service has in common with its renamed copy.
fn likeness<'a>(selected: &Match<'a>) -> Option<(&'a str, &'a str, &'a Selector, bool)> {
    let release: &Release = selected.chain.release.filter(|it| it.is_helms() && !it.is_named_by_a_label())?;
    let (selector, is_headless) = match selected.target {
        Target::Template(workload, _) if workload.kind.is_long_running() => (&workload.selector, false),
        Target::Service(service, details) => (&service.main.selector, details.is_headless),
        Target::Template(..) | Target::Pods(_) => return None,
    };
    Some((&release.name, selected.id().kind, selector, is_headless))
}

fn have_other_prefixes(one: &str, other: &str) -> bool {
    words::split(one).first() != words::split(other).first()
}

fn are_of_two_batches(older: Option<Timestamp>, newer: Option<Timestamp>) -> bool {
    older.zip(newer).is_none_or(|(older, newer)| newer.time() >= older.time() + ONE_BATCH)
}
