//! The only API calls that a review waits for: a Namespace that is not cached yet, and the objects
//! that a denial rests on.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use kube::Client;
use parking_lot::Mutex;
use tokio::time::timeout;
use tracing::debug;

use super::api::{Collection, Error};
use crate::{
    index::Reduced,
    metrics::{Fault, Metrics},
    model::Kind,
};

/// A review makes two rounds of reads at most, and the webhook's timeout is 3 s.
const DEADLINE: Duration = Duration::from_millis(800);
/// Long enough that an operator's retry loop does not become a stream of reads.
const CACHED_FOR: Duration = Duration::from_secs(2);
const MAX_CACHED: usize = 1024;

#[derive(Clone, Debug)]
pub enum Read {
    Found(Arc<Reduced>),
    /// Not there, or no longer of any account.
    Gone,
    Unknown,
}

type Key = (Kind, String, String);

pub struct Live {
    client: Client,
    cache: Mutex<HashMap<Key, (Instant, Read)>>,
    metrics: Arc<Metrics>,
}

impl Live {
    pub fn new(client: Client, metrics: Arc<Metrics>) -> Self {
        Self { client, cache: Mutex::default(), metrics }
    }

    pub async fn read(&self, kind: Kind, namespace: &str, name: &str) -> Read {
        let key = (kind, namespace.to_owned(), name.to_owned());
        if let Some((_, read)) = self.cache.lock().get(&key).filter(|(at, _)| at.elapsed() < CACHED_FOR) {
            return read.clone();
        }
        let read = timeout(DEADLINE, self.fetch(kind, namespace, name)).await.unwrap_or_else(|late| Err(late.into()));
        let read = read.unwrap_or_else(|error| {
            self.metrics.count(Fault::LiveRead);
            debug!(%kind, namespace, name, %error, "a live read failed");
            Read::Unknown
        });
        let mut cache = self.cache.lock();
        cache.retain(|_, (at, _)| at.elapsed() < CACHED_FOR);
        if cache.len() < MAX_CACHED {
            cache.insert(key, (Instant::now(), read.clone()));
        }
        read
    }

    async fn fetch(&self, kind: Kind, namespace: &str, name: &str) -> Result<Read, Error> {
        let Some(collection) = Collection::find(&self.client, kind, Some(namespace)).await? else {
            return Ok(Read::Gone);
        };
        let Some(json) = collection.get(name).await? else { return Ok(Read::Gone) };
        let reduced = Reduced::new(kind, &serde_json::from_str(&json)?, &[]);
        Ok(reduced.map_or(Read::Gone, |reduced| Read::Found(Arc::new(reduced))))
    }
}
