//! What `explain` says about one selector.

use std::collections::BTreeMap;

use serde::Serialize;
use termtree::Tree;

use super::{
    Appendix,
    human::{marked, safe},
};
use crate::{
    engine::Engine,
    model::{Mode, Selectable, Selecting},
    rules::selection::{Exemption, Relation, Selected, Selection, SelectorOwner},
};

/// The tree shows this many pods of a workload. JSON has them all.
const PODS_SHOWN: usize = 10;

/// What an object selects, by owner, and why it passes or fails.
#[derive(Serialize)]
pub struct Explanation {
    namespace: String,
    name: String,
    owner: String,
    selector: BTreeMap<String, String>,
    selected: Vec<Branch>,
    /// The tie that it has or lacks, or why no rule applies.
    basis: String,
}

/// The selected pods of one workload.
#[derive(Serialize)]
struct Branch {
    owner: String,
    relation: &'static str,
    workload: String,
    /// The workload's template is selected too.
    template: bool,
    pods: Vec<String>,
}

impl Explanation {
    /// It shows what the selector reaches as it stands, even where a new one would be repaired.
    pub fn new(engine: Engine<'_>, namespace: &str, subject: &Selecting) -> Self {
        engine.with_context(namespace, |context| {
            let selection = Selection::whole(subject, context);
            let mut basis = basis(&selection, engine.mode(namespace));
            if engine.repaired(namespace, subject).is_some() {
                basis += " If it were created now, Ringfence would repair it.";
            }
            Self {
                namespace: namespace.into(),
                name: subject.name.to_string(),
                owner: if subject.is_co_owned { "several owners".into() } else { selection.owner.to_string() },
                selector: subject.selector.labels.iter().map(|(key, value)| (key.into(), value.into())).collect(),
                selected: branches(&selection),
                basis,
            }
        })
    }
}

fn basis(selection: &Selection<'_>, mode: Mode) -> String {
    if mode == Mode::Off {
        "No rule applies: its namespace is exempt or off.".into()
    } else if let Some(exemption) = Exemption::of(selection.subject, selection.context) {
        format!("No rule applies: {exemption}.")
    } else if matches!(selection.owner, SelectorOwner::Nobody) {
        "It has no owner, so its selector needs no tie.".into()
    } else if let Some(tie) = selection.tie {
        format!("The selector is tied to its owner: {tie}.")
    } else {
        "Nothing ties the selector to its owner.".into()
    }
}

/// The owner's own come first, then rivals, strays and the rest.
fn branches(selection: &Selection<'_>) -> Vec<Branch> {
    let mut branches = BTreeMap::new();
    for selected in &selection.selected {
        let (order, relation, owner) = match selected.relation {
            Relation::Own => (0, "own", selection.owner.to_string()),
            Relation::Rival(name) => (1, "rival", selection.owner.instance(name).to_string()),
            Relation::Stray => (2, "stray", top(selected)),
            Relation::Undecided => (3, "other", top(selected)),
        };
        let workload = selected.source().to_string();
        let key = (order, owner.clone(), workload.clone());
        let branch =
            branches.entry(key).or_insert(Branch { owner, relation, workload, template: false, pods: Vec::new() });
        match selected.selectable {
            Selectable::Template(..) => branch.template = true,
            Selectable::Pods(group) => {
                branch.pods.extend(group.selected_by(&selection.subject.selector).map(|pod| pod.name.to_string()));
            }
        }
    }
    branches.values_mut().for_each(|branch| branch.pods.sort());
    branches.into_values().collect()
}

/// The release or the object at the top of a chain.
fn top(selected: &Selected<'_>) -> String {
    match selected.chain.release {
        Some(release) => release.to_string(),
        None => selected.chain.owners.last().copied().unwrap_or_else(|| selected.source()).to_string(),
    }
}

impl Appendix for Explanation {
    fn before(&self) -> String {
        let selector: Vec<_> = self.selector.iter().map(|(key, value)| format!("{key}={value}")).collect();
        let root =
            format!("Service {}/{} of {} selects {{{}}}", self.namespace, self.name, self.owner, selector.join(","));
        let mut tree = Tree::new(safe(&root));
        for branches in self.selected.chunk_by(|a, b| (&a.owner, a.relation) == (&b.owner, b.relation)) {
            let mut owner = Tree::new(marked(&branches[0].owner, branches[0].relation));
            for branch in branches {
                let mut leaves = Vec::from_iter(branch.template.then(|| "its pod template".to_owned()));
                leaves.extend(branch.pods.iter().take(PODS_SHOWN).map(|pod| safe(&format!("pod {pod}"))));
                leaves
                    .extend(branch.pods.len().checked_sub(PODS_SHOWN + 1).map(|more| format!("and {} more", more + 1)));
                if branch.workload == branch.owner {
                    owner.extend(leaves);
                } else {
                    owner.push(Tree::new(safe(&branch.workload)).with_leaves(leaves));
                }
            }
            tree.push(owner);
        }
        if self.selected.is_empty() {
            tree.push("no pod or template".to_owned());
        }
        format!("{tree}\n{}\n\n", safe(&self.basis))
    }
}
