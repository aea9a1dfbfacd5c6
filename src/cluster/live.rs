//! The only API calls that a review waits for: what a denial or a TTL rests on, the ports of a few pods, and what a
//! new workload's labels depend on while the index may be behind.

use std::{
    collections::BTreeMap,
    num::NonZeroUsize,
    sync::Arc,
    time::{Duration, Instant},
};

use futures::future::join_all;
use kube::Client;
use lru::LruCache;
use parking_lot::Mutex;
use tokio::time::timeout;
use tracing::debug;

use super::api::{Collection, Error};
use crate::{
    decode::{Object, Port},
    index::{Index, Reduced},
    kinds::Kind,
    labels::LabelSet,
    metrics::{Fault, Metrics},
    model::Pod,
};

/// A review makes two rounds of reads at most, and the webhook's timeout is 3 s.
const DEADLINE: Duration = Duration::from_millis(800);
/// Long enough that an operator's retry loop does not become a stream of reads.
const CACHED_FOR: Duration = Duration::from_secs(2);
const MAX_CACHED: NonZeroUsize = NonZeroUsize::new(1024).unwrap();
const MAX_CACHED_PORTS: NonZeroUsize = NonZeroUsize::new(4096).unwrap();

/// What came of reading one object from the API server.
#[derive(Clone, Debug)]
pub enum Read {
    Found(Arc<Reduced>),
    /// Not there, or no longer of any account.
    Gone,
    /// The read failed, or took too long.
    Unknown,
}

type Key = (Kind, String, String);
/// A pod's namespace, its name, and the bits of its UID that the index keeps.
type PodKey = (String, Box<str>, u16);

/// Reads objects from the API server within a deadline, and remembers them briefly.
pub struct Live {
    client: Client,
    cache: Mutex<LruCache<Key, (Instant, Read)>>,
    /// A pod's ports never change, so these don't expire.
    ports: Mutex<LruCache<PodKey, Arc<[Port]>>>,
    metrics: Arc<Metrics>,
}

impl Live {
    pub fn new(client: Client, metrics: Arc<Metrics>) -> Self {
        Self { client, cache: LruCache::new(MAX_CACHED).into(), ports: LruCache::new(MAX_CACHED_PORTS).into(), metrics }
    }

    pub async fn read(&self, kind: Kind, namespace: &str, name: &str) -> Read {
        let key = (kind, namespace.to_owned(), name.to_owned());
        if let Some((_, read)) = self.cache.lock().get(&key).filter(|(at, _)| at.elapsed() < CACHED_FOR) {
            return read.clone();
        }
        self.read_afresh(kind, namespace, name).await
    }

    /// A read that no earlier one can answer.
    pub async fn read_afresh(&self, kind: Kind, namespace: &str, name: &str) -> Read {
        let key = (kind, namespace.to_owned(), name.to_owned());
        let read = self.in_time(namespace, self.fetch(kind, namespace, name)).await.unwrap_or(Read::Unknown);
        self.cache.lock().put(key, (Instant::now(), read.clone()));
        read
    }

    /// The ports of each of these pods, by its name. Those that can't be read are left out.
    pub async fn ports(&self, namespace: &str, pods: &[Pod]) -> BTreeMap<Box<str>, Arc<[Port]>> {
        let reads =
            pods.iter().map(|pod| Box::pin(async { Some((pod.name.clone(), self.ports_of(namespace, pod).await?)) }));
        join_all(reads).await.into_iter().flatten().collect()
    }

    async fn ports_of(&self, namespace: &str, pod: &Pod) -> Option<Arc<[Port]>> {
        let key = (namespace.to_owned(), pod.name.clone(), pod.uid_bits);
        if let Some(ports) = self.ports.lock().get(&key) {
            return Some(ports.clone());
        }
        let Read::Found(object) = self.read(Kind::Pod, namespace, &pod.name).await else { return None };
        let Reduced::Pod(group) = &*object else { return None };
        if group.pods().any(|read| read.uid_bits != pod.uid_bits) {
            return None;
        }
        let ports: Arc<[Port]> = group.shape.ports.as_deref()?.into();
        self.ports.lock().put(key, ports.clone());
        Some(ports)
    }

    /// An index of some of the objects that have these labels, or `None` if they can't be listed.
    pub async fn sample(&self, kinds: &[Kind], namespace: &str, labels: &LabelSet) -> Option<Index> {
        let list = async {
            let mut index = Index::default();
            for &kind in kinds {
                let Some(collection) = Collection::find(&self.client, kind, Some(namespace)).await? else { continue };
                collection.sample(labels, |item| _ = index.put(kind, namespace, &item.name, item.reduce(kind))).await?;
            }
            Ok(index)
        };
        self.in_time(namespace, list).await
    }

    async fn in_time<T>(&self, namespace: &str, read: impl Future<Output = Result<T, Error>>) -> Option<T> {
        let read = timeout(DEADLINE, read).await.unwrap_or_else(|late| Err(late.into()));
        if let Err(error) = &read {
            self.metrics.count(Fault::LiveRead);
            debug!(namespace, %error, "a live read failed");
        }
        read.ok()
    }

    async fn fetch(&self, kind: Kind, namespace: &str, name: &str) -> Result<Read, Error> {
        let Some(collection) = Collection::find(&self.client, kind, Some(namespace)).await? else {
            return Ok(Read::Gone);
        };
        let Some(json) = collection.get(name).await? else { return Ok(Read::Gone) };
        let reduced = Reduced::new(kind, &Object::decode(kind, &json)?, &[]);
        Ok(reduced.map_or(Read::Gone, |reduced| Read::Found(Arc::new(reduced))))
    }
}
