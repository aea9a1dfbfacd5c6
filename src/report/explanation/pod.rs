//! Everything that selects one pod.

use std::collections::BTreeSet;

use serde::Serialize;
use termtree::Tree;

use super::Facts;
use crate::{
    kinds::Purpose,
    model::{PodGroup, Selectable, Selecting},
    report::{Appendix, human::safe},
    text,
};

/// The selectors that match a pod, and what they mean for a drain.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PodExplanation {
    namespace: String,
    name: String,
    not_ready: bool,
    selected_by: Vec<SelectedBy>,
    evictions: String,
}

/// One selector that matches the pod.
#[derive(Serialize, PartialEq, Eq, PartialOrd, Ord)]
struct SelectedBy {
    kind: String,
    namespace: String,
    name: String,
    /// For a workload: "spread constraint" or "anti-affinity term".
    #[serde(skip_serializing_if = "Option::is_none")]
    through: Option<String>,
    selector: String,
}

impl PodExplanation {
    /// `subjects` are the objects that select it, each with its namespace.
    pub fn new(namespace: &str, pod: &PodGroup, subjects: &[(Box<str>, &Selecting)], facts: &Facts) -> Self {
        let name = Selectable::Pods(pod).id().name;
        let objects = subjects.iter().map(|(namespace, subject)| SelectedBy {
            kind: subject.kind.to_string(),
            namespace: namespace.to_string(),
            name: subject.name.to_string(),
            through: None,
            selector: subject.selector.to_string(),
        });
        let terms = facts.terms.iter().filter(|(home, _, term)| {
            let looks_here = if term.namespaces.is_empty() {
                home == namespace
            } else {
                term.namespaces.contains(&namespace.into())
            };
            looks_here && Selectable::Pods(pod).is_selected_by(&term.selector)
        });
        let terms = terms.map(|(home, workload, term)| SelectedBy {
            kind: workload.kind.to_string(),
            namespace: home.clone(),
            name: workload.name.to_string(),
            through: Some(term.placement.to_string()),
            selector: term.selector.to_string(),
        });
        let budgets = subjects.iter().filter(|(_, subject)| subject.purpose() == Purpose::Budget);
        Self {
            namespace: namespace.into(),
            name: name.into(),
            not_ready: facts.is_unready(namespace, name),
            selected_by: objects.chain(BTreeSet::from_iter(terms)).collect(),
            evictions: evictions(
                namespace,
                name,
                &Vec::from_iter(budgets.map(|(_, budget)| budget.name.as_str())),
                facts,
            ),
        }
    }
}

fn evictions(namespace: &str, pod: &str, budgets: &[&str], facts: &Facts) -> String {
    match budgets {
        [] => "It is under no budget.".into(),
        _ if facts.is_pending(namespace, pod) => "It is Pending, so no budget holds it back yet.".into(),
        [only] => {
            format!("Its budget, {only}, {}.", facts.evictions(namespace, only).unwrap_or("has no status".into()))
        }
        several => {
            format!("It can't be evicted, because it is under more than one budget: {}.", text::listing(several))
        }
    }
}

impl Appendix for PodExplanation {
    fn before(&self) -> String {
        let state = if self.not_ready { " (not Ready)" } else { "" };
        let mut tree = Tree::new(safe(&format!("Pod {}/{}{state} is selected by", self.namespace, self.name)));
        for SelectedBy { kind, namespace, name, through, selector } in &self.selected_by {
            let through = through.as_ref().map_or(String::new(), |through| format!(", in its {through},"));
            tree.push(safe(&format!("{kind} {namespace}/{name}{through} with {{{selector}}}")));
        }
        if self.selected_by.is_empty() {
            tree.push("nothing".to_owned());
        }
        format!("{tree}\n{}\n\n", safe(&self.evictions))
    }
}
