//! Labels in which each pod has a value of its own, such as the number of a Spark executor.
//!
//! Pods that differ only in those share one label set, which has a placeholder for each. The values are kept beside it,
//! in the order of the placeholders' slots. No placeholder is valid in a real label.

use compact_str::{CompactString, format_compact};

/// What stands in a shared label set for the value in this slot.
pub fn placeholder(slot: usize) -> CompactString {
    format_compact!("*{slot}")
}

/// The slot that a value stands for, if it is a placeholder.
pub fn slot(value: &str) -> Option<usize> {
    value.strip_prefix('*')?.parse().ok()
}

/// What a selector asks of the value in one slot. Only a particular pod can answer that.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Condition {
    slot: usize,
    listed: Vec<CompactString>,
    /// The value must be among `listed`. Otherwise it must not.
    must_be_listed: bool,
}

impl Condition {
    pub(super) fn one_of<'a>(slot: usize, listed: impl Iterator<Item = &'a str>) -> Self {
        Self { slot, listed: listed.map(Into::into).collect(), must_be_listed: true }
    }

    pub(super) fn none_of<'a>(slot: usize, listed: impl Iterator<Item = &'a str>) -> Self {
        Self { must_be_listed: false, ..Self::one_of(slot, listed) }
    }

    /// Whether it holds for a pod that has these values.
    pub fn holds(&self, values: &[CompactString]) -> bool {
        values.get(self.slot).is_some_and(|value| self.listed.contains(value)) == self.must_be_listed
    }
}
