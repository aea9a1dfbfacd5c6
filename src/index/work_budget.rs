//! Lets a caller stop a judgement that turns out to be long, and make it again where that holds nobody up.

use std::cell::Cell;

/// Many callers need only the first few items of an answer, however long it is.
const FIRST_FEW: usize = 16;

/// How many objects a judgement may still look at. Once it is spent, every look-up ends early, so the judgement's
/// outcome means nothing.
#[derive(Debug)]
pub struct WorkBudget {
    /// `None` once it is spent.
    left: Cell<Option<usize>>,
}

impl WorkBudget {
    pub fn of(objects: usize) -> Self {
        Self { left: Cell::new(Some(objects)) }
    }

    pub fn is_spent(&self) -> bool {
        self.left.get().is_none()
    }

    /// Charges for each item of an answer. A caller that reads past the first few is charged for all the rest at once,
    /// since counting them costs far less than judging them only to run out.
    pub(super) fn charge<T>(&self, answer: impl Iterator<Item = T>) -> impl Iterator<Item = T> {
        let mut answer = answer.take_while(|_| self.spend(1));
        let (mut given, mut rest) = (0, None);
        std::iter::from_fn(move || {
            given += 1;
            if given <= FIRST_FEW {
                return answer.next();
            }
            let rest = rest.get_or_insert_with(|| Vec::from_iter(answer.by_ref()).into_iter());
            if self.is_spent() { None } else { rest.next() }
        })
    }

    /// Returns whether there was that much left.
    pub(super) fn spend(&self, objects: usize) -> bool {
        self.left.set(self.left.get().and_then(|left| left.checked_sub(objects)));
        !self.is_spent()
    }
}
