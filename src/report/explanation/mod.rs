//! What `explain` says about one object.

mod ends;
mod facts;
mod node;
mod pod;
mod selected_by;
mod selector;
mod target;
mod workload;

use serde::Serialize;
use termtree::Tree;

pub use self::{
    facts::Facts, node::NodeExplanation, pod::PodExplanation, selector::SelectorExplanation, target::ObjectToExplain,
    workload::WorkloadExplanation,
};
use super::{Appendix, human::safe, mermaid::Graph};

/// An explanation of any kind of object. Each is a tree, and some sentences after it.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Explanation {
    Node(NodeExplanation),
    Pod(PodExplanation),
    Selector(Box<SelectorExplanation>),
    Workload(WorkloadExplanation),
}

impl Explanation {
    pub fn picture(&self) -> String {
        Graph::of_tree(&self.parts().0).render()
    }

    fn parts(&self) -> (Tree<String>, Vec<String>) {
        match self {
            Self::Node(it) => (it.tree(), it.sentences()),
            Self::Pod(it) => (it.tree(), it.sentences()),
            Self::Selector(it) => (it.tree(), it.sentences()),
            Self::Workload(it) => (it.tree(), it.sentences()),
        }
    }
}

impl Appendix for Explanation {
    fn before(&self) -> String {
        let (tree, sentences) = self.parts();
        format!("{tree}\n{}\n", String::from_iter(sentences.iter().map(|line| safe(line) + "\n")))
    }
}
