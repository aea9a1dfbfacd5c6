//! The one engine behind the webhook, `check`, `audit` and `explain`.
//!
//! [`judge_write`] judges one CREATE or UPDATE. An [`Engine`] judges what an index holds, and [`create_all`] fills one
//! from manifests as a cluster would. All of them run the same rules, and take each finding's action from [`levels`].

mod arrival;
mod inventory;
pub mod levels;
mod manifests;
mod modes;
mod newcomer;
mod outcome;
mod selecting;
mod write;

pub use self::{
    inventory::{FinishedJobSet, Inventory, Listed},
    manifests::create_all,
    outcome::{Decision, Judged, Outcome},
    write::{Phase, judge_write, recipient},
};
use crate::{
    config::Config,
    index::Index,
    kinds::Kind,
    model::{Mode, NamespaceSettings, Selecting},
    rules::{Context, Limits, Nearby, edits},
};

/// Judges the objects in an index, exactly and with no limits. It needs none of their JSON.
#[derive(Clone, Copy)]
pub struct Engine<'a> {
    pub config: &'a Config,
    pub index: &'a Index,
}

impl Engine<'_> {
    /// Judges every object that selects, and returns each outcome that has a finding, with its namespace.
    pub fn scan(self) -> Vec<(Box<str>, Outcome)> {
        let mut outcomes = Vec::new();
        for namespace in self.index.namespaces() {
            for subject in self.index.view(&namespace).all_selecting() {
                let outcome = self.judge(&namespace, subject);
                if !outcome.findings.is_empty() {
                    outcomes.push((namespace.clone(), outcome));
                }
            }
        }
        outcomes
    }

    /// What the webhook would make of this object if it were created now, after any repair.
    pub fn judge(self, namespace: &str, subject: &Selecting) -> Outcome {
        let repaired = self.repaired(namespace, subject);
        self.with_context(namespace, |context| {
            let judge = |context: Context<'_>| selecting::judge_new(repaired.as_ref().unwrap_or(subject), context);
            modes::apply(context, judge, edits::Mutation::default)
        })
    }

    /// The object as it would be stored if it were created now, or `None` if it would not be repaired.
    pub fn repaired(self, namespace: &str, subject: &Selecting) -> Option<Selecting> {
        match self.mode(namespace) {
            Mode::Enforce | Mode::Warn => self.with_context(namespace, |context| edits::repaired(subject, context)),
            Mode::Audit | Mode::Off => None,
        }
    }

    pub fn mode(self, namespace: &str) -> Mode {
        self.with_context(namespace, modes::of)
    }

    /// Lends out what a rule may know of one namespace.
    pub fn with_context<T>(self, namespace: &str, look: impl FnOnce(Context<'_>) -> T) -> T {
        let view = self.index.view(namespace);
        // Where Namespaces are known, one that no object describes has no settings of its own.
        let no_settings = NamespaceSettings::default();
        let is_known = self.index.is_known(Kind::Namespace);
        look(Context {
            config: self.config,
            namespace,
            settings: view.settings().or(is_known.then_some(&no_settings)),
            view: &view,
            nearby: Nearby::Current(&view),
            limits: Limits::NONE,
        })
    }
}
