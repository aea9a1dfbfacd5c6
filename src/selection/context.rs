//! What a rule may know besides the object that it judges.

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, SystemTime},
};

use crate::{
    config::Config,
    decode::{Port, Timestamp},
    index::View,
    model::{Mode, NamespaceSettings},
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
    pub view: View<'a>,
    /// The namespace before the change that is being judged, if there is one. `view` has the change.
    pub before: Option<View<'a>>,
    pub nearby: Nearby<'a>,
    pub limits: Limits,
    pub moment: Moment,
    pub pod_ports: &'a PodPorts,
    pub audience: Audience,
    /// Whether findings get their fixes and other ways out. Trying those costs more than the finding did.
    pub wants_advice: bool,
}

impl<'a> Context<'a> {
    /// The same as it was before the change.
    pub fn before_the_change(self) -> Option<Self> {
        Some(Self { view: self.before?, before: None, ..self })
    }

    /// The mode of the namespace. One whose Namespace is unknown, or has a misspelt mode, never enforces.
    pub fn mode(&self) -> Mode {
        if self.config.is_exempt(self.namespace) {
            return Mode::Off;
        }
        let configured = self.config.mode;
        match self.settings.map(|settings| &settings.mode) {
            Some(Some(Ok(labelled))) => *labelled,
            Some(None) => configured,
            None | Some(Some(Err(_))) if configured == Mode::Enforce => Mode::Warn,
            None | Some(Some(Err(_))) => configured,
        }
    }
}

/// Who will read a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Audience {
    /// Whoever runs a command, and has read every object with their own rights.
    User,
    /// Whoever may write or read in the subject's namespace. They are told the name of nothing outside it.
    Tenant,
}

/// The ports of the pods that were read for this review, by name. The server's index has only the pods' metadata.
pub type PodPorts = BTreeMap<Box<str>, Arc<[Port]>>;

/// When a judgement is made. The objects of one install arrive in any order, so some findings must wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    /// All the objects are there, as in a set of files or an audit.
    Settled,
    /// The same just after the writes of a change, while the old pods still run.
    AfterWrite,
    /// One object is being written at this time, and others may follow.
    Admission(SystemTime),
    /// The same, and the write changes a chart or version label, so the objects around it are about to change too.
    Upgrade,
}

impl Moment {
    /// How long an install is given to bring the rest of its objects.
    const INSTALL_TIME: Duration = Duration::from_secs(60);

    /// Whether the install that made an object at this time is over. One of unknown age is taken to be old.
    pub fn has_settled(self, created_at: Option<Timestamp>) -> bool {
        match self {
            Self::Settled | Self::AfterWrite => true,
            Self::Admission(now) => {
                created_at.is_none_or(|at| now.duration_since(at.time()).is_ok_and(|age| age >= Self::INSTALL_TIME))
            }
            Self::Upgrade => false,
        }
    }
}

/// What is known of the objects that a new workload's labels depend on: the pods that it may adopt, and its parent.
#[derive(Clone, Copy)]
pub enum Nearby<'a> {
    /// They come from files, or the API server has just been asked.
    Current(View<'a>),
    /// They come from a watch, which may be behind.
    LastKnown(View<'a>),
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
