//! Has the user's own Helm and kustomize render what a repository holds, and reads what they print.

pub mod chart;
mod checkout;
mod complaint;
pub mod dependencies;
pub mod gitops;
mod helm;
pub mod helm_source;
pub mod kustomization;
mod kustomize;
pub mod kustomize_labels;
pub mod program;
mod pull;
mod schema;
pub mod secrets;

use std::{
    collections::BTreeSet,
    path::PathBuf,
    sync::atomic::{AtomicUsize, Ordering},
};

use parking_lot::Mutex;

pub use self::kustomize_labels::gets_kustomize_labels;
use self::{checkout::Checkouts, pull::Puller};
use super::options::Options;

/// What the renders of one run share.
pub struct Renderer<'a> {
    pub options: &'a Options<'a>,
    checkouts: Checkouts,
    puller: Puller,
    begun: AtomicUsize,
    notes: Mutex<BTreeSet<String>>,
}

impl<'a> Renderer<'a> {
    pub fn new(paths: &[PathBuf], options: &'a Options<'a>) -> Self {
        Self {
            options,
            checkouts: Checkouts::around(paths),
            puller: Puller::default(),
            begun: AtomicUsize::new(0),
            notes: Mutex::default(),
        }
    }

    /// What the user should know about the renders.
    pub fn into_notes(self) -> BTreeSet<String> {
        self.notes.into_inner()
    }

    fn note(&self, text: &str) {
        self.notes.lock().insert(text.into());
    }

    fn show_progress(&self, what: &str) {
        (self.options.progress)(&format!("render {}: {what}", self.begun.fetch_add(1, Ordering::Relaxed) + 1));
    }
}
