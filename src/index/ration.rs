//! Lets a caller stop a judgement that turns out to be long, and make it again where that holds nobody up.

use std::cell::Cell;

/// How many objects a judgement may still look at. Once it is spent, every look-up ends early, so the judgement's
/// outcome means nothing.
#[derive(Debug)]
pub struct Ration {
    /// `None` once it is spent.
    left: Cell<Option<usize>>,
}

impl Ration {
    pub fn of(objects: usize) -> Self {
        Self { left: Cell::new(Some(objects)) }
    }

    pub fn is_spent(&self) -> bool {
        self.left.get().is_none()
    }

    /// Returns whether there was that much left.
    pub(super) fn spend(&self, objects: usize) -> bool {
        self.left.set(self.left.get().and_then(|left| left.checked_sub(objects)));
        !self.is_spent()
    }
}
