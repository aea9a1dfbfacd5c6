//! What `explain` needs and the index does not keep. It is gathered as the objects go by.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    decode::{BudgetStatus, Edit, Object, PlacementTerm, PodTemplateRef},
    index::Reduced,
    kinds::{Kind, Purpose},
    model::{ObjectId, Selecting},
    text::counted,
};

/// The object to explain, and the state of those around it. Keys are a namespace and a name.
pub struct Facts {
    pub target: (Kind, String),
    /// Each object of the target's kind and name, with its namespace.
    pub found: Vec<(String, Reduced)>,
    unready_pods: BTreeSet<(String, String)>,
    pending_pods: BTreeSet<(String, String)>,
    budgets: BTreeMap<(String, String), BudgetStatus>,
    /// Every workload's spread constraints and anti-affinity terms, with its namespace.
    pub(super) terms: Vec<(String, ObjectId, PlacementTerm)>,
}

impl Facts {
    pub fn about(target: (Kind, String)) -> Self {
        let (found, unready_pods, pending_pods, budgets, terms) = Default::default();
        Self { target, found, unready_pods, pending_pods, budgets, terms }
    }

    pub fn note(&mut self, kind: Kind, namespace: &str, object: &Object<'_>, edits: &[Edit]) {
        let key = || (namespace.to_owned(), object.name().to_owned());
        if kind == self.target.0 && object.name() == self.target.1 {
            // The index leaves out what is terminating, but its selector can be explained.
            let selecting = kind.is_selecting().then(|| Reduced::Selecting(Selecting::reduce(kind, object, edits)));
            let running = || Reduced::new(kind, object, edits).filter(|it| !matches!(it, Reduced::FinishedPod(_)));
            self.found.extend(selecting.or_else(running).map(|it| (namespace.into(), it)));
        }
        if kind == Kind::Pod && object.is_ready_pod() == Some(false) {
            self.unready_pods.insert(key());
        }
        if kind == Kind::Pod && object.is_pending_pod() {
            self.pending_pods.insert(key());
        }
        if kind.purpose() == Some(Purpose::Budget) {
            self.budgets.extend(object.budget_status().map(|status| (key(), status)));
        }
        // A workload that another one makes has the same terms as its parent.
        let has_a_parent =
            ObjectId::owner_of(object).and_then(|owner| owner.known_kind()).is_some_and(Kind::is_workload);
        if kind.is_workload() && !has_a_parent {
            for term in PodTemplateRef::all(kind, object).iter().flat_map(PodTemplateRef::placement_terms) {
                self.terms.push((namespace.into(), ObjectId::of(kind, object.name()).into_owned(), term));
            }
        }
    }

    pub(super) fn is_unready(&self, namespace: &str, pod: &str) -> bool {
        self.unready_pods.contains(&(namespace.into(), pod.into()))
    }

    pub(super) fn is_pending(&self, namespace: &str, pod: &str) -> bool {
        self.pending_pods.contains(&(namespace.into(), pod.into()))
    }

    /// What a budget's status says about evictions, as a clause that can follow its name.
    pub(super) fn evictions(&self, namespace: &str, budget: &str) -> Option<String> {
        Some(match self.budgets.get(&(namespace.into(), budget.into()))? {
            BudgetStatus::SyncFailed(cause) => {
                format!("allows no eviction, because its pods can't be counted: {cause}")
            }
            BudgetStatus::Counted { allowed, healthy, needed } => {
                let allowed = if *allowed > 0 { counted(*allowed as usize, "eviction") } else { "no eviction".into() };
                format!("allows {allowed} now: it needs {needed} of its pods to be healthy, and has {healthy}")
            }
        })
    }
}
