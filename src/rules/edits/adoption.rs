//! Finds the running pods that a new workload is about to adopt, and the parent that a new Job follows.
//!
//! Deleting with `--cascade=orphan` and creating again is how people resize volumes without a
//! restart. It works only while the template stays as it was, with the labels that it had and no others.

use crate::{
    index::View,
    kinds::Kind,
    labels::{LabelSet, Selector, keys, ordinals, own},
    model::{ObjectId, Target, Workload},
    rules::Write,
    selection::{Context, Nearby},
};

/// What to ask the API server before labelling a new workload, because the index may be behind.
#[derive(Debug, PartialEq, Eq)]
pub enum Question {
    /// Which objects of these kinds have these labels?
    Orphans(&'static [Kind], LabelSet),
    /// What is stored for this parent?
    Parent(Kind, String),
}

impl Question {
    /// `None` if the index can be trusted, as it nearly always can.
    pub fn about(write: Write<'_>, view: View<'_>) -> Option<Self> {
        if let Some((kind, name)) = parent_of(write) {
            return view.workload(kind, name).is_none().then(|| Self::Parent(kind, name.into()));
        }
        let selector = adopting_selector(write)?;
        let kinds: &[Kind] = if write.kind == Kind::Deployment { &[Kind::ReplicaSet, Kind::Pod] } else { &[Kind::Pod] };
        let is_unknown = kinds.iter().any(|kind| !view.is_known(*kind));
        // Some operators try a CREATE on each pass, which must not become a stream of lists.
        let exists = view.workload(write.kind, write.object.name()).is_some_and(|it| !it.is_terminating);
        let has_leftovers = || view.targets_with(&selector.labels).any(|target| is_of_predecessor(write, target));
        (is_unknown || (!exists && has_leftovers())).then_some(Self::Orphans(kinds, selector.labels))
    }

    /// The kinds that the answer is made of.
    pub fn kinds(&self) -> &[Kind] {
        match self {
            Self::Orphans(kinds, _) => kinds,
            Self::Parent(kind, _) => std::slice::from_ref(kind),
        }
    }
}

/// What a new workload will find when it looks for pods to adopt.
pub enum Orphans {
    None,
    /// The labels that all of them have.
    Having(LabelSet),
    Unknown,
}

pub fn orphans(write: Write<'_>, context: Context<'_>) -> Orphans {
    let Some(selector) = adopting_selector(write) else { return Orphans::None };
    let (view, may_be_behind) = match context.nearby {
        Nearby::Current(view) => (view, false),
        Nearby::LastKnown(view) => (view, true),
        Nearby::Unknown => return Orphans::Unknown,
    };
    let orphans = view.targets_with(&selector.labels).take(context.limits.matches).filter(|target| {
        let is_free = target.ownership().owner().is_none() || (may_be_behind && is_of_predecessor(write, *target));
        is_free && can_adopt(write, *target) && target.is_selected_by(&selector)
    });
    let in_common = orphans
        .map(|pods| LabelSet::from_iter(pods.labels().iter().filter(|(_, value)| own::slot(value).is_none())))
        .reduce(|common, labels| common.iter().filter(|(key, value)| labels.get(key) == Some(value)).collect());
    in_common.map_or(Orphans::None, Orphans::Having)
}

/// The selector of a new workload of a kind that adopts orphans.
fn adopting_selector(write: Write<'_>) -> Option<Selector> {
    let adopts = matches!(write.kind, Kind::Deployment | Kind::StatefulSet | Kind::DaemonSet);
    // Asking for the labels is asking for the restart. Put off, it would come with some later UPDATE.
    let asks_for_labels = write.object.annotations().flag(keys::INJECT) == Some(true);
    if write.old.is_some() || !adopts || asks_for_labels {
        return None;
    }
    Some(write.object.selector()?.reduce()).filter(|selector| !selector.has_no_terms())
}

fn can_adopt(write: Write<'_>, target: Target<'_>) -> bool {
    match (write.kind, target) {
        (Kind::Deployment, Target::Template(workload, _)) => workload.kind == Kind::ReplicaSet,
        (Kind::Deployment, Target::Pods(group)) => group.shape.labels.get("pod-template-hash").is_some(),
        (Kind::StatefulSet, Target::Pods(group)) => {
            let prefix = format!("{}-", write.object.name());
            group.pods().any(|pod| ordinals::number_after(&prefix, pod.name).is_some())
        }
        (_, target) => matches!(target, Target::Pods(_)),
    }
}

/// Whether these pods belong to an earlier workload of the same name. If the CREATE is to succeed,
/// that one is gone, and they may be orphans by now.
fn is_of_predecessor(write: Write<'_>, target: Target<'_>) -> bool {
    let Target::Pods(group) = target else { return false };
    let name = write.object.name();
    let Some(owner) = group.shape.ownership.owner() else { return false };
    match (write.kind, group.shape.labels.get("pod-template-hash")) {
        // A ReplicaSet is named after its Deployment and its hash.
        (Kind::Deployment, Some(hash)) => owner.name == format!("{name}-{hash}"),
        _ => owner.built_in_kind() == Some(write.kind) && owner.name == name,
    }
}

/// The JobSet or CronJob that makes this new Job.
fn parent_of<'a>(write: Write<'a>) -> Option<(Kind, &'a str)> {
    if write.kind != Kind::Job || write.old.is_some() {
        return None;
    }
    let owner = write.object.owner()?;
    let kind = ObjectId::from(owner).built_in_kind()?;
    matches!(kind, Kind::JobSet | Kind::CronJob).then_some((kind, &owner.name))
}

/// Why a Job gets no labels on account of its parent, if that is so. Neither controller copies annotations to its Jobs.
pub fn parents_objection(write: Write<'_>, context: Context<'_>) -> Option<&'static str> {
    let (kind, name) = parent_of(write)?;
    let (Nearby::Current(view) | Nearby::LastKnown(view)) = context.nearby else {
        return Some("its parent is unknown, and may have opted out");
    };
    let wants_labels = |parent: &Workload| {
        let labels = write.template_labels();
        parent.inject.unwrap_or_else(|| {
            context.config.owner_settings(context.namespace, parent.ownership.owner(), labels).inject
        })
    };
    (!wants_labels(view.workload(kind, name)?)).then_some("its parent has opted out")
}
