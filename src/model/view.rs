//! What rules may ask about the other objects of a namespace.

use super::{PodGroup, Selectable, Selecting, Workload};
use crate::{
    kinds::{Kind, Purpose},
    labels::{LabelSet, Selector},
};

/// The answer to a look-up, produced as it is read.
pub type Found<'a, T> = Box<dyn Iterator<Item = T> + 'a>;

/// A read-only view of one namespace. Objects of a kind that is not up to date are left out of every answer.
pub trait View {
    /// Whether a kind is up to date.
    fn is_known(&self, kind: Kind) -> bool;

    /// Whether every kind that Ringfence can't do without is up to date.
    fn is_complete(&self) -> bool {
        Kind::ALL.into_iter().all(|kind| kind.has_optional_rights() || self.is_known(kind))
    }

    /// The pods and templates that have these labels, or would with their workload's own labels and its owner labels.
    /// A few that don't may be among them.
    fn selectables_with(&self, labels: &LabelSet) -> Found<'_, Selectable<'_>>;

    /// The objects whose selector matches these labels, or would without its owner labels. Others may be among them.
    fn selecting_within(&self, labels: &[(&str, &str)]) -> Found<'_, &Selecting>;

    /// The Services that have these labels of their own. A few that don't may be among them.
    fn services_with(&self, labels: &LabelSet) -> Found<'_, Selectable<'_>>;

    fn selecting(&self, kind: Kind, name: &str) -> Option<&Selecting>;

    fn workload(&self, kind: Kind, name: &str) -> Option<&Workload>;

    /// The group that holds this live pod.
    fn pod(&self, name: &str) -> Option<&PodGroup>;

    /// Every other namespace that has objects, with its name.
    fn other_namespaces(&self) -> Found<'_, (&str, &dyn View)>;

    /// Whether those hold all the objects of this kind. A command may have listed just one namespace.
    fn is_known_everywhere(&self, kind: Kind) -> bool;

    /// Whether some of its objects are here only because their manifests name no namespace.
    fn is_assumed(&self) -> bool;
}

impl<'v> dyn View + 'v {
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
            Purpose::Traffic | Purpose::Budget | Purpose::Policy | Purpose::ScrapePods => {
                self.selectables_with(&selector.labels)
            }
            Purpose::ScrapeServices => self.services_with(&selector.labels),
        });
        candidates.into_iter().flatten().filter(|candidate| candidate.is_selected_by(selector))
    }
}
