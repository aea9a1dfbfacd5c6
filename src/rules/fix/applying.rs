//! Takes one step of a fix in an overlay, as the API server and the controllers would on a cluster.

use super::{Change, Label, Step};
use crate::{
    decode::{Allowance, Amount, Namespaces, ScrapedPort, Target},
    index::{Overlay, Reduced, Rollout, View},
    kinds::{Kind, Purpose},
    labels::LabelSet,
    model::{Details, Workload},
};

impl Step {
    /// The overlay of `view` once the step is taken. `None` if the object is not there, or the API server would refuse.
    pub(super) fn applied_to(&self, view: View<'_>) -> Option<Overlay> {
        let mut overlay = view.overlay();
        match &self.change {
            Change::Template { position, labels, .. } => {
                let old = view.workload(self.kind, &self.name)?;
                let new = with_a_labelled_template(old, *position, labels, view)?;
                Rollout::completed(view, old, &new).apply_to_overlay(&mut overlay);
                overlay.put(Reduced::Workload(new));
            }
            Change::OwnLabels(labels) if self.kind == Kind::Pod => {
                let mut group = view.pod(&self.name).inspect(|old| overlay.stop(old))?.clone();
                group.shape.labels = with(&group.shape.labels, labels);
                overlay.put(Reduced::Pod(group));
            }
            Change::Selector(change) => {
                let mut object = view.selecting(self.kind, &self.name)?.clone();
                object.selector = change.applied_to(&object.selector);
                let is_written_so = object.as_policy().is_none_or(|it| it.translated.is_none());
                (is_written_so && !object.selector.has_no_terms()).then(|| overlay.put(Reduced::Selecting(object)))?;
            }
            change => {
                let mut object = view.selecting(self.kind, &self.name)?.clone();
                change_details(&mut object.details, change, self.kind)?;
                overlay.put(Reduced::Selecting(object));
            }
        }
        Some(overlay)
    }
}

fn with_a_labelled_template(old: &Workload, position: usize, labels: &[Label], view: View<'_>) -> Option<Workload> {
    let (before, mut new) = (&old.templates.get(position)?.labels, old.clone());
    let after = with(before, labels);
    // A Job's template is immutable, and a ReplicaSet leaves its pods as they are.
    let can_roll = !matches!(old.kind, Kind::Job | Kind::JobSet) && !old.kind.is_replicator();
    // Some templates are only derived from another, and have no field to write to.
    let can_roll = can_roll && old.kind.paths().is_none_or(|paths| position < paths.templates.len());
    let has_them = |own: &LabelSet| labels.iter().all(|label| own.get(&label.key) == Some(&label.value));
    let changes_nothing = has_them(before) && view.pods_of(old).all(|group| has_them(&group.shape.labels));
    let keeps_its_own_selector = old.selector.misses(&after).len() <= old.selector.misses(before).len();
    new.templates[position].labels = after;
    ((can_roll || changes_nothing) && keeps_its_own_selector && !old.name.is_empty()).then_some(new)
}

fn change_details(details: &mut Details, change: &Change, kind: Kind) -> Option<()> {
    match (details, change) {
        (Details::Service(service), Change::OwnLabels(labels)) => service.labels = with(&service.labels, labels),
        (Details::Monitor(monitor), Change::OwnLabels(labels)) => monitor.labels = with(&monitor.labels, labels),
        (Details::Service(service), Change::TargetPort(position, target)) => {
            service.ports.get_mut(*position)?.target = target.clone();
        }
        (Details::Budget(allowance), Change::AllowOne(_)) => *allowance = Allowance::MaxUnavailable(Amount::Pods(1)),
        (Details::Monitor(monitor), Change::Namespaces(names)) if kind != Kind::PodMonitoring => {
            monitor.namespaces = Namespaces::Named(names.to_vec().into());
        }
        (Details::Monitor(monitor), Change::ScrapedPort(name)) => {
            *monitor.ports.first_mut()? = match kind.purpose()? {
                Purpose::ScrapeServices => ScrapedPort::OfService(name.clone()),
                _ => ScrapedPort::Declared(Target::Name(name.clone())),
            };
        }
        (Details::Policy(policy), Change::PeerPods(position, change)) => {
            let peer = policy.peers.get_mut(*position).filter(|peer| !peer.is_translated)?;
            peer.pods = change.applied_to(&peer.pods);
        }
        (Details::Policy(policy), Change::PeerNamespaces(position, change)) => {
            let namespaces = policy.peers.get_mut(*position).filter(|peer| !peer.is_translated)?.namespaces.as_mut()?;
            **namespaces = change.applied_to(namespaces);
        }
        (Details::Policy(policy), Change::OpenPort(position, target)) => {
            policy.ports.get_mut(*position)?.port = Some(target.clone());
        }
        (Details::Autoscaler(autoscaler), Change::Target(kind, name)) => {
            autoscaler.target = [kind.group().into(), kind.name().into(), name.clone()];
        }
        _ => return None,
    }
    Some(())
}

fn with(own: &LabelSet, labels: &[Label]) -> LabelSet {
    own.iter().chain(labels.iter().map(Label::pair)).collect()
}
