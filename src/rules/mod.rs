//! The rules: pure functions from an object, the configuration and a view of its namespace to
//! edits or findings. The webhook, `check`, `audit` and `explain` all call these.

pub mod edits;
pub mod selectors;

use crate::{
    config::Config,
    model::{Kind, Map, NamespaceSettings, Object, Site, View},
};

/// All that a rule may know besides its subject.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub config: &'a Config,
    /// `None` if the Namespace could not be read.
    pub namespace: Option<&'a NamespaceSettings>,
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
    Unknown,
}

/// How much of a namespace one judgement looks at.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// How many templates and groups of like pods are examined for one selector, besides its owner's own.
    pub matches: usize,
    /// How many Services an arriving workload is judged against.
    pub services: usize,
}

impl Limits {
    /// A selector that matches a whole namespace must not keep every other review waiting.
    pub const REVIEW: Self = Self { matches: 5000, services: 50 };
    /// The commands have no deadline, and must be exact.
    pub const NONE: Self = Self { matches: usize::MAX, services: usize::MAX };
}

/// An object that is being written.
#[derive(Clone, Copy, Debug)]
pub struct Subject<'a> {
    pub kind: Kind,
    pub object: &'a Object<'a>,
    /// What is stored, on an UPDATE.
    pub old: Option<&'a Object<'a>>,
    /// The review that brought it, if it came through an API server.
    pub body: Option<&'a str>,
}

impl<'a> Subject<'a> {
    pub fn created(kind: Kind, object: &'a Object<'a>) -> Self {
        Self { kind, object, old: None, body: None }
    }

    /// The labels of its first pod template, which `podLabels` in an `owners` entry is matched against.
    pub fn template_labels(&self) -> &'a Map<'a> {
        Site::all(self.kind, self.object).first().map_or(Map::EMPTY, Site::labels)
    }

    /// Velero strips owner references, so an object that has one was made by its owner, label and all.
    fn is_being_restored(&self) -> bool {
        self.old.is_none() && self.object.has_restore_label() && self.object.references().is_empty()
    }
}
