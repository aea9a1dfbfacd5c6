//! What `explain` says about one selector.

use std::collections::BTreeMap;

use serde::Serialize;
use termtree::Tree;

use super::{Facts, ends::Ends};
use crate::{
    engine::Engine,
    kinds::{Effect, Kind},
    model::{Involved, Mode, SelectorObject},
    report::human::{marked, safe},
    selection::{Exemption, MatchSet, Picture, Reached, Relation},
    text,
};

/// The tree shows this many pods of a workload. JSON has them all.
const PODS_SHOWN: usize = 10;

/// What an object selects, by owner, and why it passes or fails.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SelectorExplanation {
    kind: &'static str,
    namespace: String,
    name: String,
    owner: String,
    /// The labels that it requires.
    selector: BTreeMap<String, String>,
    /// Its other terms, as `kubectl get -l` takes them.
    expressions: Vec<String>,
    selected: Vec<Branch>,
    /// If it has no match, what comes closest. Otherwise, the running pods that it misses although it has their
    /// template.
    nearest_misses: Vec<NearMiss>,
    /// For a Service: who declares each port that it targets.
    ports: Vec<PortRow>,
    /// For a budget on a cluster: what its status says.
    #[serde(skip_serializing_if = "Option::is_none")]
    evictions: Option<String>,
    /// The tie that it has or lacks, or why no rule applies.
    basis: String,
    #[serde(flatten)]
    ends: Ends,
    #[serde(skip)]
    selector_text: String,
    #[serde(skip)]
    selects: Kind,
}

/// The selected pods of one workload, or one selected Service.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Branch {
    owner: String,
    relation: &'static str,
    workload: String,
    /// The workload's template is selected too.
    template: bool,
    pods: Vec<String>,
    /// Those of the pods whose status says that they are not Ready.
    not_ready: Vec<String>,
    /// Those of them that have yet to start.
    pending: Vec<String>,
    scaled_to_zero: bool,
}

#[derive(Serialize)]
struct NearMiss {
    workload: String,
    /// What it has in place of each term that it fails.
    differences: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PortRow {
    target: String,
    declared_by: Vec<String>,
    not_declared_by: Vec<String>,
}

impl SelectorExplanation {
    pub fn new(engine: Engine<'_>, namespace: &str, subject: &SelectorObject, facts: &Facts) -> Self {
        engine.with_context(namespace, |context| {
            let selection = MatchSet::whole(subject, context);
            let (picture, basis) = (selection.picture(), basis(&selection, engine.mode(namespace)));
            let evictions =
                if subject.main.effect == Effect::Budget { facts.evictions(namespace, &subject.name) } else { None };
            Self {
                kind: subject.kind.name(),
                namespace: namespace.into(),
                name: subject.name.to_string(),
                owner: if subject.is_co_owned { "several owners".into() } else { selection.owner.to_string() },
                selector: selection.selector.labels.iter().map(|(key, value)| (key.into(), value.into())).collect(),
                expressions: texts(selection.selector.expressions()),
                nearest_misses: near_misses(&picture),
                ports: ports(&picture),
                selected: branches(picture.reached, namespace, facts),
                evictions: evictions.map(|evictions| format!("It {evictions}.")),
                basis,
                selector_text: selection.selector.to_string(),
                ends: Ends::of(&selection, facts),
                selects: subject.main.selects,
            }
        })
    }
}

fn basis(selection: &MatchSet<'_>, mode: Mode) -> String {
    if mode == Mode::Off {
        "No rule applies: its namespace is exempt or off.".into()
    } else if let Some(exemption) = Exemption::of(selection.subject, selection.context) {
        format!("No rule applies: {exemption}.")
    } else if selection.subject.as_autoscaler().is_some() {
        "It goes by its target's selector.".into()
    } else if selection.owner.involved().is_none() {
        "It has no owner, so its selector needs no tie.".into()
    } else if selection.owner.name().is_none() {
        "An application has no rivals, so its selector needs no tie.".into()
    } else if let Some(tie) = selection.tie {
        format!("The selector is tied to its owner: {tie}.")
    } else {
        "Nothing ties the selector to its owner.".into()
    }
}

/// The owner's own come first, then rivals, strays and the rest.
fn branches(mut reached: Vec<Reached>, namespace: &str, facts: &Facts) -> Vec<Branch> {
    reached.sort_by_cached_key(|it| (it.relation, it.owner.to_string(), it.workload.to_string()));
    let branch = |Reached { workload, owner, relation, has_template, is_scaled_to_zero, pods }| {
        let home = if let Involved::Elsewhere(other, _) = &workload { other } else { namespace };
        let relation = match relation {
            Relation::Own => "own",
            Relation::Rival(_) => "rival",
            Relation::Stray => "stray",
            Relation::Undecided => "other",
        };
        let not_ready = pods.iter().filter(|pod| facts.is_unready(home, pod)).cloned().collect();
        let pending = pods.iter().filter(|pod| facts.is_pending(home, pod)).cloned().collect();
        let (owner, workload) = (owner.to_string(), workload.to_string());
        Branch {
            owner,
            relation,
            workload,
            template: has_template,
            pods,
            not_ready,
            pending,
            scaled_to_zero: is_scaled_to_zero,
        }
    };
    reached.into_iter().map(branch).collect()
}

fn near_misses(picture: &Picture) -> Vec<NearMiss> {
    let nearest = picture.nearest_misses.iter().map(|(near, misses)| (near.to_string(), misses));
    let running = picture.missed_pods.iter().map(|(it, misses)| (format!("each running pod of {it}"), misses));
    nearest.chain(running).map(|(workload, misses)| NearMiss { workload, differences: texts(misses) }).collect()
}

fn ports(picture: &Picture) -> Vec<PortRow> {
    let rows = picture.ports.iter().map(|(target, with, without)| PortRow {
        target: target.to_string(),
        declared_by: texts(with),
        not_declared_by: texts(without),
    });
    rows.collect()
}

fn texts(items: &[impl ToString]) -> Vec<String> {
    items.iter().map(ToString::to_string).collect()
}

impl SelectorExplanation {
    pub(super) fn sentences(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for NearMiss { workload, differences } in &self.nearest_misses {
            lines.push(format!("Near miss: {workload} has {}.", text::listing(differences)));
        }
        lines.extend(self.ports.iter().filter_map(PortRow::sentence));
        lines.extend(self.evictions.iter().chain(&self.ends.scaling).cloned());
        lines.push(self.basis.clone());
        lines
    }

    pub(super) fn tree(&self) -> Tree<String> {
        let Self { kind, namespace, name, owner, selector_text, .. } = self;
        let mut tree = Tree::new(safe(&format!("{kind} {namespace}/{name} of {owner} selects {{{selector_text}}}")));
        tree.extend(self.ends.prometheuses.iter().map(|line| safe(line)));
        for branches in self.selected.chunk_by(|a, b| (&a.owner, a.relation) == (&b.owner, b.relation)) {
            let mut owner = Tree::new(marked(&branches[0].owner, branches[0].relation));
            for branch in branches {
                let scrapes = self.ends.scrapes.get(&branch.workload).into_iter().flatten().map(|line| safe(line));
                let leaves = scrapes.chain(branch.leaves());
                if branch.workload == branch.owner {
                    owner.extend(leaves);
                } else {
                    owner.push(Tree::new(safe(&branch.workload)).with_leaves(leaves));
                }
            }
            tree.push(owner);
        }
        if self.selected.is_empty() && matches!(self.selects, Kind::Pod | Kind::Service) {
            tree.push(if self.selects == Kind::Service { "no Service" } else { "no pod or template" }.to_owned());
        }
        tree.extend(self.ends.branches());
        tree
    }
}

impl Branch {
    /// Pods that are not Ready come first, since those are what the reader is looking for.
    fn leaves(&self) -> Vec<String> {
        let template = if self.scaled_to_zero { "its pod template (scaled to 0)" } else { "its pod template" };
        let mut leaves = Vec::from_iter(self.template.then(|| template.to_owned()));
        let state = |pod| if self.pending.binary_search(pod).is_ok() { "Pending" } else { "not Ready" };
        let not_ready = self.not_ready.iter().map(|pod| format!("pod {pod} ({})", state(pod)));
        let others =
            self.pods.iter().filter(|pod| self.not_ready.binary_search(pod).is_err()).map(|pod| format!("pod {pod}"));
        leaves.extend(not_ready.chain(others).take(PODS_SHOWN).map(|line| safe(&line)));
        if self.pods.len() > PODS_SHOWN {
            leaves.push(format!("and {} more", self.pods.len() - PODS_SHOWN));
        }
        leaves
    }
}

impl PortRow {
    fn sentence(&self) -> Option<String> {
        let (with, without) = (text::listing(&self.declared_by), text::listing(&self.not_declared_by));
        match (self.declared_by.is_empty(), self.not_declared_by.is_empty()) {
            (true, true) => None,
            (true, false) => Some(format!("Port {} is declared by no selected pod.", self.target)),
            (false, true) => Some(format!("Port {} is declared by {with}.", self.target)),
            (false, false) => Some(format!("Port {} is declared by {with}, and not by {without}.", self.target)),
        }
    }
}
