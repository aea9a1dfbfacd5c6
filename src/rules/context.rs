//! What a rule may know besides the object that it judges.

use crate::{
    config::Config,
    model::{NamespaceSettings, View},
};

/// The configuration, and the namespace that the object is in.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub config: &'a Config,
    /// The namespace's name.
    pub namespace: &'a str,
    /// What the Namespace's labels and annotations say, or `None` if it could not be read.
    pub settings: Option<&'a NamespaceSettings>,
    /// The other objects in the namespace.
    pub view: &'a dyn View,
    pub nearby: Nearby<'a>,
    pub limits: Limits,
}

/// What is known of the objects that a new workload's labels depend on: the pods that it may adopt, and its parent.
#[derive(Clone, Copy)]
pub enum Nearby<'a> {
    /// They come from files, or the API server has just been asked.
    Current(&'a dyn View),
    /// They come from a watch, which may be behind.
    LastKnown(&'a dyn View),
    /// No watch has ever seen them, and the API server did not answer.
    Unknown,
}

/// How much of a namespace one judgement looks at.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// How many templates and groups of like pods are examined for one selector, besides its owner's own.
    pub matches: usize,
    /// How many selectors an arriving workload is judged against.
    pub selectors: usize,
}

impl Limits {
    /// A selector that matches a whole namespace must not keep every other review waiting.
    pub const REVIEW: Self = Self { matches: 5000, selectors: 50 };
    /// The commands have no deadline, and must be exact.
    pub const NONE: Self = Self { matches: usize::MAX, selectors: usize::MAX };
}
