//! A sorted list of small values, in about half the memory of a `BTreeSet`. A value may be in it several times.

/// A run is split when it grows past this, so that an insertion never moves much.
const LONGEST_RUN: usize = 256;

/// The values in order, cut into runs of which none is empty.
#[derive(Clone, Debug, Default)]
pub struct SortedList<T>(Vec<Vec<T>>);

impl<T: Ord + Copy> SortedList<T> {
    pub fn insert(&mut self, value: T) {
        let number = self.run_for(value).min(self.0.len().saturating_sub(1));
        let Some(run) = self.0.get_mut(number) else { return self.0.push(vec![value]) };
        let position = run.partition_point(|other| *other < value);
        if run.len() == run.capacity() {
            run.reserve_exact(4 + run.len() / 8);
        }
        run.insert(position, value);
        if run.len() > LONGEST_RUN {
            let upper = run.split_off(run.len() / 2);
            run.shrink_to_fit();
            self.0.insert(number + 1, upper);
        }
    }

    pub fn remove(&mut self, value: T) {
        let number = self.run_for(value);
        let Some(run) = self.0.get_mut(number) else { return };
        let Ok(position) = run.binary_search(&value) else { return };
        run.remove(position);
        if run.is_empty() {
            self.0.remove(number);
        } else if run.len() < run.capacity() / 2 {
            run.shrink_to_fit();
        }
    }

    pub fn len(&self) -> usize {
        self.0.iter().map(Vec::len).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The values that are not less than this one, in order.
    pub fn starting_at(&self, first: T) -> impl Iterator<Item = T> {
        let mut runs = self.0[self.run_for(first)..].iter();
        let rest_of_run = runs.next().map_or(&[][..], |run| &run[run.partition_point(|value| *value < first)..]);
        rest_of_run.iter().chain(runs.flatten()).copied()
    }

    /// The number of the first run that reaches this value, or else the number of runs.
    fn run_for(&self, value: T) -> usize {
        self.0.partition_point(|run| run.last() < Some(&value))
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*};

    use super::*;

    #[test]
    fn it_holds_what_a_sorted_vec_would_as_it_grows_and_empties() {
        let values = || vec(0..1000_u16, 0..3000);
        let outcome = ringfence_test_support::generate::runner(20).run(&[values(), values(), values()], |rounds| {
            let (mut list, mut expected) = (SortedList::default(), Vec::new());
            let [added, removed, added_again] = rounds;
            for (values, is_added) in
                [(added, true), (removed, false), (Vec::from_iter(0..900), false), (added_again, true)]
            {
                for value in values {
                    if is_added {
                        list.insert(value);
                        expected.insert(expected.partition_point(|other| *other < value), value);
                    } else {
                        list.remove(value);
                        _ = expected.binary_search(&value).map(|position| expected.remove(position));
                    }
                    let next = expected.partition_point(|other| *other < value);
                    prop_assert_eq!(list.starting_at(value).next(), expected.get(next).copied());
                }
                prop_assert!(list.starting_at(0).eq(expected.iter().copied()));
            }
            Ok(())
        });
        outcome.unwrap_or_else(|failure| panic!("{failure}"));
    }
}
