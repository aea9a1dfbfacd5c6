//! Records what a judgement looked up, so that after a small change only the judgements that it can alter are redone.

use std::cell::RefCell;

use super::{
    Index,
    postings::{Term, hash},
    table::{Row, Table},
};
use crate::kinds::Kind;

/// Something that can be looked up. An object that comes or goes changes the answers for its own topics alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Topic(u64);

/// The part of a namespace that a look-up is made in.
#[derive(Clone, Copy, Hash)]
pub(super) enum Part {
    Workloads,
    SelectorObject,
}

impl Topic {
    /// What a look into other namespaces depends on.
    pub const EVERYTHING: Self = Self(0);

    /// The objects that are filed under a term. With no term, that is all of them.
    pub(super) fn filed(namespace: &str, part: Part, term: Option<Term>) -> Self {
        Self(hash((namespace, part, term)))
    }

    pub(super) fn named(namespace: &str, kind: Kind, name: &str) -> Self {
        Self(hash((namespace, kind, name)))
    }
}

/// The topics that were looked up through a view. Pods, foreign objects and a Namespace's settings have none, so after
/// a change to one of those the whole namespace must be judged again.
#[derive(Debug, Default)]
pub struct Reads(RefCell<Vec<Topic>>);

impl Reads {
    pub(super) fn note(&self, topic: Topic) {
        let mut topics = self.0.borrow_mut();
        if topics.last() != Some(&topic) {
            topics.push(topic);
        }
    }

    /// Hands over those since the last call.
    pub fn take(&self) -> Vec<Topic> {
        self.0.take()
    }
}

impl Index {
    /// The topics whose answers a stored workload or selecting object may be in.
    pub fn topics_of(&self, kind: Kind, namespace: &str, name: &str) -> Vec<Topic> {
        let Some(objects) = self.namespaces.get(namespace) else { return Vec::new() };
        let (part, terms) = if kind.is_selecting() {
            (Part::SelectorObject, filed_terms(&objects.selecting, (kind, name)))
        } else {
            (Part::Workloads, filed_terms(&objects.workloads, (kind, name)))
        };
        let filed = terms.into_iter().map(Some).chain([None]).map(|term| Topic::filed(namespace, part, term));
        filed.chain([Topic::named(namespace, kind, name), Topic::EVERYTHING]).collect()
    }
}

fn filed_terms<'a, T: Row>(table: &'a Table<T>, key: T::Key<'a>) -> Vec<Term> {
    let Some(id) = table.find(key) else { return Vec::new() };
    table.get(id).terms().into_iter().filter(|term| table.postings().has(*term, id)).collect()
}
