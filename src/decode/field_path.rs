//! The path of a field. It locates a finding in a file, tells two findings apart, and addresses a fix.

use std::borrow::Cow;

use serde::Serialize;

/// A path such as `spec.ingress[0].from[1].podSelector`. It has field names and positions, and never a user's text.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, derive_more::Display, derive_more::From)]
#[serde(transparent)]
#[from(&'static str, String)]
pub struct FieldPath(Cow<'static, str>);

impl FieldPath {
    pub const METADATA: Self = Self(Cow::Borrowed("metadata"));

    /// `spec.replicatedJobs[0]` for `/spec/replicatedJobs/0`.
    pub fn of_pointer(pointer: &str) -> Self {
        pointer.split('/').fold("".into(), |path: Self, step| match step.parse::<usize>() {
            Ok(position) => path.join(&format!("[{position}]")),
            Err(_) => path.join(step),
        })
    }

    /// The path of a field below this one. With an empty name, it is this one.
    pub fn join(&self, below: &str) -> Self {
        let dot = if self.0.is_empty() || below.is_empty() || below.starts_with('[') { "" } else { "." };
        format!("{self}{dot}{below}").into()
    }

    /// Its field names and positions.
    pub fn steps(&self) -> impl Iterator<Item = &str> {
        self.0.split(['.', '[', ']']).filter(|step| !step.is_empty())
    }

    /// Whether both are the same but for their positions, which change when an item is added to a list.
    pub fn is_like(&self, other: &Self) -> bool {
        let is_a_name = |step: &&str| step.parse::<usize>().is_err();
        self.steps().filter(is_a_name).eq(other.steps().filter(is_a_name))
    }

    pub fn is_in_a_list(&self) -> bool {
        self.0.contains('[')
    }

    /// The item of the outermost list on the way, such as the rule that a peer is in.
    pub fn outermost_item(&self) -> Option<&str> {
        self.0.split_inclusive(']').next().filter(|_| self.is_in_a_list())
    }
}
