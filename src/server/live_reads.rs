//! The reads that one review may make of the API server, because the index could be behind.

use futures::future::join_all;
use tokio::time::{Instant, timeout_at};

use crate::{
    cluster::{ClusterCache, Live, Read},
    index::{Index, Reduced, View},
    kinds::{Kind, Kinds},
    model::{NamespaceSettings, ObjectId},
    rules::edits::Question,
};

/// Where to learn of the objects that a new workload's labels depend on: the pods that it may adopt, and its parent.
pub enum NearbySource {
    /// There was no need to ask the API server, or no answer, so the watches' index decides.
    Watches,
    /// The API server gave these.
    Live(Box<Index>),
    /// There was no answer, and the watches have never seen those kinds.
    Nowhere,
}

/// Asks the API server about the objects around a new workload, in the rare case that the index can't be trusted.
pub async fn nearby(live: &Live, cache: &ClusterCache, question: Question, namespace: &str) -> NearbySource {
    let index = match &question {
        Question::Orphans(kinds, labels) => Box::pin(live.sample(kinds, namespace, labels)).await,
        Question::Parent(kind, name) => {
            let mut index = Index::default();
            match Box::pin(live.read(*kind, namespace, name)).await {
                Read::Found(parent) => _ = index.put(*kind, namespace, name, Some((*parent).clone())),
                Read::Gone => {}
                Read::Unknown => return NearbySource::Nowhere,
            }
            Some(index)
        }
    };
    match index {
        Some(index) => NearbySource::Live(Box::new(index)),
        None if question.kinds().iter().all(|kind| cache.has_synced(*kind)) => NearbySource::Watches,
        None => NearbySource::Nowhere,
    }
}

/// The settings in a Namespace that was read live, or `None` if the read failed or was late.
pub async fn settings_by(deadline: Instant, read: impl Future<Output = Read>) -> Option<NamespaceSettings> {
    match Box::pin(timeout_at(deadline, read)).await.ok()? {
        Read::Found(object) => {
            let Reduced::Namespace(settings) = &*object else { return None };
            Some(settings.clone())
        }
        Read::Gone => Some(NamespaceSettings::default()),
        Read::Unknown => None,
    }
}

/// The witnesses of a denial, as the API server has them now.
#[derive(Default)]
pub struct WitnessReads(Vec<(ObjectId, Read)>);

impl WitnessReads {
    pub async fn fetch(live: &Live, kinds: &Kinds, namespace: &str, witnesses: Vec<ObjectId>) -> Self {
        let known = witnesses.into_iter().filter_map(|id| Some((id.kind_in(kinds)?, id)));
        let read = |(kind, id): (Kind, ObjectId)| {
            Box::pin(async move {
                let read = live.read(kind, namespace, &id.name).await;
                (id, read)
            })
        };
        Self(join_all(known.map(read)).await)
    }

    /// Whether this witness was read, and is just as the index has it.
    pub fn confirms(&self, witness: &ObjectId, view: View<'_>) -> bool {
        self.0.iter().any(|(id, read)| id == witness && matches!(read, Read::Found(object) if view.has(object)))
    }
}
