//! The selectors that match a pod or a workload.

use std::collections::BTreeSet;

use serde::Serialize;
use termtree::Tree;

use super::Facts;
use crate::{engine::Dependent, labels::Selector, model::Target, report::human::safe};

/// One selector that matches.
#[derive(Serialize, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct SelectedBy {
    kind: String,
    namespace: String,
    name: String,
    /// Which of the object's selectors it is, if not its main one.
    #[serde(skip_serializing_if = "Option::is_none")]
    through: Option<String>,
    selector: String,
    /// The keys that it goes by.
    pub labels: BTreeSet<String>,
}

impl SelectedBy {
    /// The objects that select, and then the workloads whose placement terms do.
    pub fn all(namespace: &str, targets: &[Target<'_>], dependents: &[Dependent<'_>], facts: &Facts) -> Vec<Self> {
        let objects = dependents.iter().map(|it| {
            let through = (*it.field != it.object.main).then(|| it.field.path.to_string());
            Self::new(it.object.kind.name(), &it.namespace, &it.object.name, through, &it.selector)
        });
        let terms = facts.terms.iter().filter(|(home, _, term)| {
            let looks_here = if term.namespaces.is_empty() {
                home == namespace
            } else {
                term.namespaces.contains(&namespace.into())
            };
            looks_here && targets.iter().any(|it| it.is_selected_by(&term.selector))
        });
        let terms = terms.map(|(home, it, term)| {
            Self::new(&it.kind, home, &it.name, Some(term.placement.to_string()), &term.selector)
        });
        objects.chain(BTreeSet::from_iter(terms)).collect()
    }

    pub fn new(kind: &str, namespace: &str, name: &str, through: Option<String>, selector: &Selector) -> Self {
        let labels = selector.terms().map(|term| term.key.into()).collect();
        Self {
            kind: kind.into(),
            namespace: namespace.into(),
            name: name.into(),
            through,
            selector: selector.to_string(),
            labels,
        }
    }

    pub fn tree(title: &str, all: &[Self]) -> Tree<String> {
        let mut tree = Tree::new(safe(&format!("{title} is selected by")));
        for Self { kind, namespace, name, through, selector, .. } in all {
            let through = through.as_ref().map_or(String::new(), |through| format!(", in its {through},"));
            tree.push(safe(&format!("{kind} {namespace}/{name}{through} with {{{selector}}}")));
        }
        if all.is_empty() {
            tree.push("nothing".to_owned());
        }
        tree
    }
}
