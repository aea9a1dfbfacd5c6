//! Which workloads each selector gains and loses.

use std::collections::BTreeSet;

use rayon::prelude::*;
use serde::Serialize;

use super::{
    Change, Excuse,
    reach::{self, Effect, End, IsReady, Reach, Share},
};
use crate::{
    engine::Engine,
    index::{Index, View},
    kinds::Kind,
    labels::LabelSet,
    model::{Involved, ObjectId, Selectable, Selecting, Workload},
    selection::Selection,
};

/// What a change does to one effect of one object.
#[derive(Debug)]
pub struct Shift {
    pub namespace: Box<str>,
    pub subject: ObjectId,
    pub fate: Fate,
    pub effect: Effect,
    /// Each workload that it gains or loses, with its share before, just after the writes, and after the rollouts.
    pub moved: Vec<(End, [Option<Share>; 3])>,
    /// At those moments: how many workloads it has in all, and how many Ready pods if that is known.
    pub totals: [(usize, Option<usize>); 3],
    /// If it is left with nothing and has no finding for that: the reason.
    pub excuse: Option<Excuse>,
}

/// What becomes of the object that selects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Fate {
    Added,
    Kept,
    Removed,
}

impl Change<'_> {
    /// Every shift, in order.
    pub(super) fn shifts(&self, is_ready: IsReady<'_>) -> Vec<Shift> {
        let namespaces = self.namespaces_to_judge();
        let subjects = Vec::from_iter(
            namespaces.iter().flat_map(|name| self.touched_in(name).into_iter().map(move |it| (name, it))),
        );
        subjects
            .into_par_iter()
            .flat_map_iter(|(namespace, (kind, name))| self.shifts_of(namespace, kind, name, is_ready))
            .collect()
    }

    /// The objects that select and that the change may bear on. A few that it does not may be among them.
    fn touched_in(&self, namespace: &str) -> BTreeSet<(Kind, &str)> {
        let mut touched = BTreeSet::new();
        for (one, other) in [(&self.before, &self.after), (&self.after, &self.before)] {
            let (view, other_view) = (one.view(namespace), other.view(namespace));
            let differs = |it: &&Selecting| other_view.selecting(it.kind, &it.name) != Some(it);
            let labels = changed_labels(view, other_view);
            let labels = Vec::from_iter(BTreeSet::from_iter(labels.iter().flat_map(LabelSet::iter)));
            let nearby =
                view.selecting_within(&labels).chain(view.autoscalers_over(&labels)).filter(|_| !labels.is_empty());
            let nearby = BTreeSet::from_iter(nearby.map(Selecting::id));
            let is_touched =
                |it: &&Selecting| differs(it) || it.depends_on_other_namespaces() || nearby.contains(&it.id());
            touched.extend(view.all_selecting().filter(is_touched).map(|it| (it.kind, it.name.as_str())));
        }
        touched
    }

    fn shifts_of(&self, namespace: &str, kind: Kind, name: &str, is_ready: IsReady<'_>) -> Vec<Shift> {
        let reach_in = |index: &Index| {
            Engine::new(self.config, index).with_context(namespace, |context| {
                Some(reach::of(&Selection::whole(context.view.selecting(kind, name)?, context), is_ready))
            })
        };
        let reaches = [&self.before, &self.written, &self.after].map(reach_in);
        let fate = match &reaches {
            [None, ..] => Fate::Added,
            [.., None] => Fate::Removed,
            _ => Fate::Kept,
        };
        let reaches = reaches.map(Option::unwrap_or_default);
        let effects = BTreeSet::from_iter(reaches.iter().flat_map(Reach::keys));
        let shifts = effects.into_iter().filter_map(|effect| {
            let targets =
                BTreeSet::from_iter(reaches.iter().filter_map(|reach| reach.get(effect)).flat_map(|it| it.keys()));
            let shares = |target: &End| {
                self.settle(namespace, target, reaches.each_ref().map(|reach| reach.get(effect)?.get(target).copied()))
            };
            // Without a policy all is open too, so one that comes or goes changes nothing about that.
            let targets = targets.into_iter().filter(|target| fate == Fate::Kept || **target != End::Everyone);
            let all = Vec::from_iter(targets.map(|target| (target, shares(target))));
            let moved = Vec::from_iter(
                all.iter().filter(|(_, shares)| has_moved(shares)).map(|(target, shares)| ((*target).clone(), *shares)),
            );
            let totals = [0, 1, 2].map(|moment| {
                let shares = || all.iter().filter_map(|(_, shares)| shares[moment]);
                (shares().count(), shares().map(|share| share.ready_pods).sum())
            });
            let subject = ObjectId::of(kind, name).into_owned();
            (!moved.is_empty()).then(|| Shift {
                namespace: namespace.into(),
                subject,
                fate,
                effect: *effect,
                moved,
                totals,
                excuse: None,
            })
        });
        shifts.collect()
    }

    /// Accounts for the pods that a template stands for: they are not there just after the write, and are in the end.
    fn settle(
        &self,
        namespace: &str,
        target: &End,
        [before, mut written, mut after]: [Option<Share>; 3],
    ) -> [Option<Share>; 3] {
        let End::One(target) = target else { return [before, written, after] };
        let (home, id) = match target {
            Involved::Elsewhere(home, target) => (home.as_str(), &**target),
            _ => (namespace, target),
        };
        let Involved::Object(id) = id else { return [before, written, after] };
        let Some(kind) = id.known_kind().filter(|kind| kind.is_workload()) else { return [before, written, after] };
        let (old, new) = (self.before.view(home), self.after.view(home));
        let (old, new) = (old.workload(kind, &id.name), new.workload(kind, &id.name));
        let starts = kind.is_long_running() && old.is_none_or(|old| old.replicas == Some(0));
        written.take_if(|share| starts && share.pods == 0);
        if let Some(share) = after.as_mut().filter(|_| old != new && kind.is_long_running()) {
            share.ready_pods = share.wanted.or(share.ready_pods);
        } else if let Some(share) = after.as_mut() {
            share.ready_pods.get_or_insert(0);
        }
        let counted =
            |share: Option<Share>| share.map(|share| Share { ready_pods: share.ready_pods.or(Some(0)), ..share });
        [counted(before), counted(written), after]
    }
}

/// Whether it comes or goes at some moment, or other pods of it are selected.
fn has_moved(shares: &[Option<Share>; 3]) -> bool {
    match shares {
        [Some(before), Some(written), Some(_)] => before.pods != written.pods,
        _ => shares.iter().any(Option::is_some),
    }
}

/// The labels of whatever can be selected in one view, and is otherwise or missing in the other.
fn changed_labels(view: View<'_>, other: View<'_>) -> Vec<LabelSet> {
    let differs = |it: &Workload| other.workload(it.kind, &it.name) != Some(it);
    let all = view.selectables_with(&LabelSet::default()).filter(|selectable| match *selectable {
        Selectable::Template(workload, _) => differs(workload),
        Selectable::Pods(group) => group.pods().any(|pod| other.pod(pod.name).is_none_or(|it| it.shape != group.shape)),
        Selectable::Service(..) => false,
    });
    // Even what has no label at all is matched by an empty selector.
    all.map(|selectable| selectable.labels_of_any().chain([("", "")]).collect()).collect()
}
