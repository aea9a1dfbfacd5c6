//! Rows that can be found by key or by label.

use std::hash::Hash;

use hashbrown::HashTable;
use triomphe::Arc;

use super::{
    Found,
    postings::{Id, Postings, Term, hash},
};

const IN_USE: &str = "a row's number is filed only while the row is there";

/// Something that a [`Table`] can hold.
pub trait Row: Clone {
    type Key<'a>: Hash + Eq
    where
        Self: 'a;

    fn key(&self) -> Self::Key<'_>;

    /// The labels to find it by. They must not change while it is in a table.
    fn terms(&self) -> Vec<Term>;
}

/// A set of rows with two indexes: one by key, and one by label.
#[derive(Clone, Debug)]
pub struct Table<T> {
    /// A copy of the table shares these, and the room kept for growth is only a pointer for each. This `Arc` has no
    /// count of weak references, which would push most rows into a larger block.
    rows: Vec<Option<Arc<T>>>,
    /// The numbers of the rows that have been removed, to use again.
    free: Vec<Id>,
    by_key: HashTable<Id>,
    by_label: Postings,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { rows: Vec::new(), free: Vec::new(), by_key: HashTable::new(), by_label: Postings::default() }
    }
}

impl<T: Row> Table<T> {
    pub fn find<'a>(&'a self, key: T::Key<'a>) -> Option<Id> {
        self.by_key.find(hash(&key), |id| self.get(*id).key() == key).copied()
    }

    pub fn get(&self, id: Id) -> &T {
        self.rows[id as usize].as_ref().expect(IN_USE)
    }

    pub fn get_mut(&mut self, id: Id) -> &mut T {
        Arc::make_mut(self.rows[id as usize].as_mut().expect(IN_USE))
    }

    /// Adds a row whose key is new, under these of its terms.
    pub fn insert(&mut self, terms: impl IntoIterator<Item = Term>, row: T) -> Id {
        let key = hash(row.key());
        let id = self.free.pop().unwrap_or_else(|| {
            self.rows.push(None);
            self.rows.len() as Id - 1
        });
        self.rows[id as usize] = Some(Arc::new(row));
        self.by_key.insert_unique(key, id, |id| hash(self.rows[*id as usize].as_ref().expect(IN_USE).key()));
        terms.into_iter().for_each(|term| self.by_label.insert(term, id));
        id
    }

    pub fn remove(&mut self, id: Id) {
        let row = self.rows[id as usize].take().expect(IN_USE);
        self.free.push(id);
        if let Ok(entry) = self.by_key.find_entry(hash(row.key()), |other| *other == id) {
            entry.remove();
        }
        row.terms().into_iter().for_each(|term| self.by_label.remove(term, id));
    }

    pub fn retain(&mut self, keep: impl Fn(Id, &T) -> bool) {
        let is_gone = |id: &Id| self.rows[*id as usize].as_ref().is_some_and(|row| !keep(*id, row));
        let gone = Vec::from_iter((0..self.rows.len() as Id).filter(is_gone));
        gone.into_iter().for_each(|id| self.remove(id));
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.rows.iter().flatten().map(|row| &**row)
    }

    pub fn len(&self) -> usize {
        self.by_key.len()
    }

    pub fn postings(&self) -> &Postings {
        &self.by_label
    }

    /// For the terms that come and go while a row stays. The caller must take those out before it removes the row.
    pub fn postings_mut(&mut self) -> &mut Postings {
        &mut self.by_label
    }

    pub fn with(&self, term: Term) -> Found<'_, &T> {
        Box::new(self.by_label.with(term).map(|id| self.get(id)))
    }

    /// The rows that are filed under all of these terms.
    pub fn with_all(&self, terms: impl Iterator<Item = Term>) -> Found<'_, &T> {
        let terms: Vec<_> = terms.collect();
        if terms.is_empty() {
            return Box::new(self.iter());
        }
        Box::new(self.by_label.with_all(terms).map(|id| self.get(id)))
    }
}
