//! The workloads of one namespace, or its objects that select.

use derive_more::Deref;

use super::{
    postings::Term,
    table::{Row, Table},
};
use crate::kinds::Kind;

/// A table of objects, which also knows the relist that last returned each.
#[derive(Clone, Debug, Deref)]
pub struct Objects<T> {
    #[deref]
    table: Table<T>,
    /// By the row's number. These are kept apart, so that a relist copies no row that a snapshot shares.
    relists: Vec<u16>,
}

impl<T> Default for Objects<T> {
    fn default() -> Self {
        Self { table: Table::default(), relists: Vec::new() }
    }
}

impl<T> Objects<T>
where
    T: PartialEq + for<'a> Row<Key<'a> = (Kind, &'a str)> + 'static,
{
    /// Removes the row that this object replaces. If nothing changed, as in most events, that stays, and this is false.
    pub fn make_way_for(&mut self, object: &T, relist: u16) -> bool {
        let Some(id) = self.table.find(object.key()) else { return true };
        let has_changed = self.table.get(id) != object;
        if has_changed {
            self.table.remove(id);
        } else {
            self.relists[id as usize] = relist;
        }
        has_changed
    }

    /// Adds an object whose name is new, under these of its terms.
    pub fn insert(&mut self, terms: Vec<Term>, object: T, relist: u16) {
        let id = self.table.insert(terms, object) as usize;
        self.relists.resize(self.relists.len().max(id + 1), 0);
        self.relists[id] = relist;
    }

    pub fn named(&self, kind: Kind, name: &str) -> Option<&T> {
        self.table.find((kind, name)).map(|id| self.table.get(id))
    }

    pub fn remove(&mut self, kind: Kind, name: &str) {
        if let Some(id) = self.table.find((kind, name)) {
            self.table.remove(id);
        }
    }

    /// Forgets the objects of a kind that this relist did not return.
    pub fn sweep(&mut self, kind: Kind, relist: u16) {
        self.table.retain(|id, object| object.key().0 != kind || self.relists[id as usize] == relist);
    }

    pub fn count(&self, kind: Kind) -> usize {
        self.table.iter().filter(|object| object.key().0 == kind).count()
    }
}
