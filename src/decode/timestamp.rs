//! When an object was created.

use std::{
    num::NonZeroU32,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

/// A time in whole seconds, as the API server records it. It takes a quarter of the room of a `SystemTime`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Timestamp(NonZeroU32);

impl Timestamp {
    /// `None` outside the years 1970 to 2106.
    pub fn of(time: SystemTime) -> Option<Self> {
        let seconds = time.duration_since(UNIX_EPOCH).ok()?.as_secs();
        NonZeroU32::new(seconds.try_into().ok()?).map(Self)
    }

    pub fn time(self) -> SystemTime {
        UNIX_EPOCH + Duration::from_secs(self.0.get().into())
    }
}
