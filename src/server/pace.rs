//! Keeps long reviews off the thread that answers the ordinary ones.
//!
//! A review is first tried where it arrives, with a small ration. Few need more. Those are made again from the start on
//! another thread, which is safe because a review only reads until it has its verdict.

use crate::{index::Ration, rules::Write};

/// A larger body takes longer to decode than an ordinary review does in all.
const BRIEF_BYTES: usize = 128 << 10;
const BRIEF_REPLICATED_JOBS: usize = 16;
/// Templates, groups of pods and selectors together.
const BRIEF_OBJECTS: usize = 256;

/// How long a review may take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    /// Other reviews are waiting for this thread.
    Brief,
    /// It has a thread to itself.
    Unhurried,
}

/// A brief review was given up.
#[derive(Debug, thiserror::Error)]
#[error("the review needs a thread of its own")]
pub struct TooLong;

impl Pace {
    pub fn allows_body(self, body: &[u8]) -> Result<(), TooLong> {
        self.allows(body.len() <= BRIEF_BYTES)
    }

    pub fn allows_write(self, write: Write<'_>) -> Result<(), TooLong> {
        let mut specs = [write.object].into_iter().chain(write.old).filter_map(|object| object.spec.as_ref());
        self.allows(specs.all(|spec| spec.replicated_jobs.len() <= BRIEF_REPLICATED_JOBS))
    }

    /// Lends a brief review its ration. What was made of one that ran out is thrown away.
    pub fn with_ration<T>(self, look: impl FnOnce(Option<&Ration>) -> T) -> Result<T, TooLong> {
        let ration = Ration::of(BRIEF_OBJECTS);
        let seen = look((self == Self::Brief).then_some(&ration));
        self.allows(!ration.is_spent()).map(|()| seen)
    }

    fn allows(self, is_brief: bool) -> Result<(), TooLong> {
        if is_brief || self == Self::Unhurried { Ok(()) } else { Err(TooLong) }
    }
}
