//! The rules: pure functions from an object, the configuration and a view of its namespace to
//! edits or findings. The webhook, `check`, `audit` and `explain` all call these.

pub mod edits;
pub mod selectors;

use crate::{
    config::Config,
    model::{Kind, NamespaceSettings, Object, View},
};

/// All that a rule may know besides its subject.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub config: &'a Config,
    /// `None` if the Namespace could not be read.
    pub namespace: Option<&'a NamespaceSettings>,
    pub view: &'a dyn View,
}

/// An object that is being written.
#[derive(Clone, Copy, Debug)]
pub struct Subject<'a> {
    pub kind: Kind,
    pub object: &'a Object<'a>,
    /// What is stored, on an UPDATE.
    pub old: Option<&'a Object<'a>>,
}

impl<'a> Subject<'a> {
    pub fn created(kind: Kind, object: &'a Object<'a>) -> Self {
        Self { kind, object, old: None }
    }

    /// A backup brings back what ran before, so it is no new object.
    fn is_restored_from_backup(&self) -> bool {
        self.old.is_none() && self.object.is_restored_from_backup()
    }
}
