//! What rules may ask about the other objects of a namespace.

use super::{Foreign, ObjectId, Ownership, PodGroup, Selectable, Selecting, Workload};
use crate::{
    kinds::{Kind, Purpose},
    labels::{LabelSet, Selector, placeholders},
};

/// The answer to a look-up, produced as it is read.
pub type Found<'a, T> = Box<dyn Iterator<Item = T> + 'a>;

/// A read-only view of one namespace. Objects of a kind that is not up to date are left out of every answer.
pub trait View {
    /// Whether a kind is up to date.
    fn is_known(&self, kind: Kind) -> bool;

    /// Those that are not, in the order of the table.
    fn unknown_kinds(&self) -> Found<'_, Kind>;

    /// Whether pods are up to date, and so are the workloads that Ringfence labels and whose pods serve.
    fn knows_all_servers(&self) -> bool {
        [Kind::Pod, Kind::ReplicaSet, Kind::Deployment, Kind::StatefulSet, Kind::DaemonSet]
            .into_iter()
            .all(|it| self.is_known(it))
    }

    /// Whether pods are up to date, and so is every kind of workload.
    fn knows_all_pods(&self) -> bool {
        self.unknown_kinds().all(|kind| kind != Kind::Pod && !kind.is_workload())
    }

    /// The pods and templates that have these labels, or would with their workload's own labels and its owner labels.
    /// A few that don't may be among them.
    fn selectables_with(&self, labels: &LabelSet) -> Found<'_, Selectable<'_>>;

    /// The finished pods of Jobs that have these labels. A few that don't may be among them.
    fn finished_pods_with(&self, labels: &LabelSet) -> Found<'_, &PodGroup>;

    /// The objects whose selector matches these labels, or would without its owner labels. Others may be among them.
    fn selecting_within(&self, labels: &[(&str, &str)]) -> Found<'_, &Selecting>;

    /// The Services that have these labels of their own. A few that don't may be among them.
    fn services_with(&self, labels: &LabelSet) -> Found<'_, Selectable<'_>>;

    /// The autoscalers whose target has this name, whatever its kind.
    fn autoscalers_named(&self, target: &str) -> Found<'_, &Selecting>;

    /// The autoscalers whose target's selector matches these labels. Others may be among them.
    fn autoscalers_over(&self, labels: &[(&str, &str)]) -> Found<'_, &Selecting>;

    /// The policies that have a peer which matches these labels. Others may be among them, and some more than once.
    fn policies_with_a_peer_within(&self, labels: &[(&str, &str)]) -> Found<'_, &Selecting>;

    /// Every Prometheus in any namespace, with that namespace's name.
    fn prometheuses(&self) -> Found<'_, (&str, &Selecting)>;

    fn selecting(&self, kind: Kind, name: &str) -> Option<&Selecting>;

    fn workload(&self, kind: Kind, name: &str) -> Option<&Workload>;

    /// The group that holds this live pod.
    fn pod(&self, name: &str) -> Option<&PodGroup>;

    /// The live pods whose direct owner is this workload.
    fn pods_owned_by<'s>(&'s self, owner: &'s Workload) -> Found<'s, &'s PodGroup>;

    fn workloads_owned_by<'s>(&'s self, owner: &'s Workload) -> Found<'s, &'s Workload>;

    /// The Rollout or the Canary that points at this workload.
    fn borrower_of(&self, workload: &Workload) -> Option<&Workload>;

    /// The Argo Rollout that names this Service, and so adds the hash of its own pods to that Service's selector.
    fn rollout_naming(&self, service: &str) -> Option<&Workload>;

    /// The monitors of every kind.
    fn monitors(&self) -> Found<'_, &Selecting>;

    /// What owns an object of a kind that Ringfence does not know, if a file has that object.
    fn ownership_of_foreign(&self, id: ObjectId<&str>) -> Option<&Ownership>;

    /// Those objects of unknown kinds that tell something about the others.
    fn foreign(&self) -> Found<'_, &Foreign>;

    /// The sets of labels that have a placeholder, among those that a selector with this purpose looks at.
    fn labels_with_placeholders(&self, purpose: Purpose) -> Found<'_, &LabelSet>;

    /// Every other namespace that has objects, with its name.
    fn other_namespaces(&self) -> Found<'_, (&str, &dyn View)>;

    /// The one among those that has this name.
    fn other_namespace(&self, name: &str) -> Option<(&str, &dyn View)>;

    /// The labels of the Namespace itself, if that is in view.
    fn namespace_labels(&self) -> Option<&LabelSet>;

    /// Whether the other namespaces hold all the objects of this kind. A command may have listed just one namespace.
    fn is_known_everywhere(&self, kind: Kind) -> bool;

    /// Whether some of its objects are here only because their manifests name no namespace.
    fn is_assumed(&self) -> bool;

    /// Whether its work budget has run out. Whatever is made of its answers is then thrown away, so a loop may as well end.
    fn is_spent(&self) -> bool;
}

impl<'v> dyn View + 'v {
    /// The live pods that a workload has made, itself or through its ReplicaSets.
    pub fn pods_of<'a>(&'a self, workload: &'a Workload) -> impl Iterator<Item = &'a PodGroup> + use<'a, 'v> {
        let replica_sets = workload.kind.may_make_replica_sets().then(|| self.workloads_owned_by(workload));
        let replica_sets = replica_sets.into_iter().flatten().filter(|owned| owned.kind.is_replicator());
        std::iter::once(workload).chain(replica_sets).flat_map(|maker| self.pods_owned_by(maker))
    }

    /// The workload that this one points at.
    pub fn target_of(&self, workload: &Workload) -> Option<&Workload> {
        let target = workload.target.as_deref()?;
        self.workload(target.known_kind()?, &target.name)
    }

    /// The workload that an autoscaler scales.
    pub fn scaled_by(&self, autoscaler: &Selecting) -> Option<&Workload> {
        let target = autoscaler.target()?;
        self.workload(target.known_kind()?, target.name)
    }

    pub fn autoscalers_of<'a>(&'a self, workload: &'a Workload) -> impl Iterator<Item = &'a Selecting> + use<'a, 'v> {
        self.autoscalers_named(&workload.name).filter(|it| it.target().is_some_and(|target| target.is(&workload.id())))
    }

    /// The selector that an object goes by. For an autoscaler, that is its target's.
    pub fn selector_of<'a>(&'a self, object: &'a Selecting) -> &'a Selector {
        self.scaled_by(object).map_or(&object.selector, |target| &target.selector)
    }

    /// Whether a selector may have a match here that no look-up gives.
    pub fn may_hide_a_match(&self, purpose: Purpose, selector: &Selector) -> bool {
        let may_match = |labels: &LabelSet| placeholders::may_match(selector, labels);
        let mut undecided = self.labels_with_placeholders(purpose).filter(|it| placeholders::decide(selector, it));
        let mut of_unknown_kinds =
            self.foreign().flat_map(|it| &it.pod_labels).filter(|_| purpose != Purpose::ScrapeServices);
        !selector.is_missing() && (undecided.any(may_match) || of_unknown_kinds.any(may_match))
    }

    /// Exactly the pods and templates that a selector matches.
    pub fn selected_by<'a, 's>(
        &'a self,
        selector: &'s Selector,
    ) -> impl Iterator<Item = Selectable<'a>> + use<'a, 's, 'v> {
        self.selected_for(Purpose::Traffic, selector)
    }

    /// Exactly what a selector with this purpose matches: pods and templates, or else Services.
    pub fn selected_for<'a, 's>(
        &'a self,
        purpose: Purpose,
        selector: &'s Selector,
    ) -> impl Iterator<Item = Selectable<'a>> + use<'a, 's, 'v> {
        let candidates = (!selector.is_missing()).then(|| match purpose {
            Purpose::ScrapeServices => self.services_with(&selector.labels),
            _ => self.selectables_with(&selector.labels),
        });
        candidates.into_iter().flatten().filter(|candidate| candidate.is_selected_by(selector))
    }
}
