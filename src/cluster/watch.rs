//! Keeps the index equal to the cluster, and says when it can't.
//!
//! kube's `watcher` never reports that a broken watch is whole again, and what is unknown must not
//! be taken for known. So the loop of list and watch is here.

use std::{
    collections::BTreeSet,
    sync::Arc,
    time::{Duration, Instant},
};

use backon::{BackoffBuilder, ExponentialBuilder};
use futures::{StreamExt, stream::FuturesUnordered};
use kube::Client;
use parking_lot::{Mutex, RwLock, RwLockReadGuard};
use tokio::time::{sleep, timeout};
use tracing::{info, warn};

use super::{
    api::{Collection, Error, Item, Sparing, WATCH_SECONDS, WatchEvent},
    discovery::Groups,
};
use crate::{
    index::{Index, Reduced},
    kinds::{Kind, Kinds},
    metrics::{Fault, Metrics},
    threads::Threads,
};

/// Jitter adds up to as much again, so that replicas and kinds don't all retry at once.
const LONGEST_RETRY: Duration = Duration::from_secs(4);
const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(250))
    .with_max_delay(LONGEST_RETRY)
    .without_max_times()
    .with_jitter();
/// The API server sends a bookmark 2 s before a watch ends, so a watch this short gets one after 1 s.
const CATCH_UP_SECONDS: u32 = 3;
/// How often to look for a CRD that is not installed.
const ABSENT_POLL: Duration = Duration::from_secs(5);
/// How often to try a kind that is forbidden. Each try is a refusal in the audit log.
const FORBIDDEN_POLL: Duration = Duration::from_secs(10);
/// How often to see whether a reload has changed the table of kinds.
const TABLE_POLL: Duration = Duration::from_secs(1);
/// The scan goes on without a kind that has been forbidden or broken for this long. Sooner, a hiccup would clear
/// findings.
const GIVEN_UP_AFTER: Duration = Duration::from_secs(180);
/// A watch that ends sooner than this counts as a failure, when pacing retries.
const HEALTHY_WATCH: Duration = Duration::from_secs(2);

/// The index of a live cluster, or an empty one when there is no cluster.
pub struct ClusterCache {
    /// While a snapshot is out, a change copies what it touches. So the watches never wait for a long judgement.
    index: RwLock<Arc<Index>>,
    /// The namespaces that the scan has yet to hear of a change in.
    changed: Mutex<BTreeSet<Box<str>>>,
    progress: Mutex<Vec<Progress>>,
    metrics: Arc<Metrics>,
}

/// How the watch of one kind is doing.
struct Progress {
    kind: Kind,
    health: Health,
    /// It has synced, or proved forbidden, absent or broken, at least once.
    settled: bool,
    /// It has been up to date at least once, so the index has something to go by.
    has_synced: bool,
    /// When the API server last showed the watch to be alive.
    heard: Instant,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Health {
    Starting,
    Live,
    /// The cluster does not serve the kind.
    Absent,
    /// The watch can't go on from where it was, and needs a new list.
    Expired,
    Forbidden,
    /// The API server does not answer, or answers with an error.
    Away,
}

impl ClusterCache {
    pub fn detached(metrics: Arc<Metrics>) -> Arc<Self> {
        Arc::new(Self { index: RwLock::default(), changed: Mutex::default(), progress: Mutex::default(), metrics })
    }

    /// An index of which no kind is known until [`Self::watch`] has listed it.
    pub fn unsynced(kinds: &Kinds, metrics: Arc<Metrics>) -> Arc<Self> {
        let cache = Self::detached(metrics);
        cache.change(|index| index.kinds = kinds.clone());
        kinds.watched().for_each(|kind| cache.expect(kind, false));
        cache
    }

    /// A kind that is `settled` from the start does not make the replica unready.
    fn expect(&self, kind: Kind, settled: bool) {
        let mut all = self.progress.lock();
        if all.iter().all(|progress| progress.kind != kind) {
            all.push(Progress { kind, health: Health::Starting, settled, has_synced: false, heard: Instant::now() });
            drop(all);
            self.change(|index| index.set_known(kind, false));
        }
    }

    /// Drops all trace of a kind that has left the table.
    fn forget(&self, kind: Kind) {
        self.progress.lock().retain(|progress| progress.kind != kind);
        self.change(|index| index.begin_list(kind));
        self.sweep(kind);
        self.change(|index| index.set_known(kind, true));
    }

    /// Watches on a thread of its own, so that decoding a long list never holds up a review.
    pub fn start(
        config: kube::Config,
        table: impl Fn() -> Kinds + Send + Sync + 'static,
        threads: &Threads,
        metrics: Arc<Metrics>,
    ) -> std::io::Result<Arc<Self>> {
        let cache = Self::unsynced(&table(), metrics);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let shared = cache.clone();
        // A client does its work on the runtime that it was made on.
        let watch = async move {
            match Client::try_from(config) {
                Ok(client) => shared.watch(&client, table).await,
                Err(error) => warn!(%error, "cannot watch the cluster"),
            }
        };
        cache.spawn(threads, move || runtime.block_on(watch))?;
        Ok(cache)
    }

    /// Follows every kind for as long as it is in the table, without end.
    pub async fn watch(&self, client: &Client, table: impl Fn() -> Kinds) {
        let table = &table;
        let (groups, mut followed, mut watches) = (&Groups::default(), BTreeSet::new(), FuturesUnordered::new());
        loop {
            let kinds = table();
            if self.read().kinds != kinds {
                self.change(|index| index.kinds = kinds.clone());
            }
            for kind in kinds.watched().filter(|kind| followed.insert(*kind)) {
                self.expect(kind, true);
                watches.push(async move {
                    tokio::select! {
                        () = self.follow(client, groups, kind) => kind,
                        () = has_left(table, kind) => kind,
                    }
                });
            }
            if let Ok(Some(kind)) = timeout(TABLE_POLL, watches.next()).await {
                followed.remove(&kind);
                self.forget(kind);
            }
        }
    }

    /// Runs the watches. However they end, the index is dead from then on.
    fn spawn(
        self: &Arc<Self>,
        threads: &Threads,
        watches: impl FnOnce() + Send + 'static,
    ) -> std::io::Result<std::thread::JoinHandle<()>> {
        let this = self.clone();
        threads.spawn("watch", move || {
            let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(watches));
            this.change(|index| index.known_kinds().into_iter().for_each(|kind| index.set_known(kind, false)));
            this.metrics.count(Fault::Watch);
        })
    }

    pub fn has_synced(&self, kind: Kind) -> bool {
        self.progress.lock().iter().any(|progress| progress.kind == kind && progress.has_synced)
    }

    /// For a look that is sure to be brief, since the watches wait for it.
    pub fn read(&self) -> RwLockReadGuard<'_, Arc<Index>> {
        self.index.read()
    }

    /// The index as it is now, to be read for any length of time.
    pub fn snapshot(&self) -> Arc<Index> {
        self.index.read().clone()
    }

    /// The namespaces that have changed since the last call.
    pub fn take_changed(&self) -> BTreeSet<Box<str>> {
        std::mem::take(&mut self.changed.lock())
    }

    /// Stores an object, or with `None` forgets it.
    pub fn put(&self, kind: Kind, namespace: &str, name: &str, object: Option<Reduced>) {
        if self.change(|index| index.put(kind, namespace, name, object)) {
            self.mark(if kind == Kind::Namespace { name } else { namespace });
        }
    }

    fn change<T>(&self, change: impl FnOnce(&mut Index) -> T) -> T {
        change(Arc::make_mut(&mut self.index.write()))
    }

    fn mark(&self, namespace: &str) {
        let mut changed = self.changed.lock();
        if !changed.contains(namespace) {
            changed.insert(namespace.into());
        }
    }

    /// Which kinds are known, or `None` while one is away that should soon be back, as in an outage or a relist.
    pub fn steady_kinds(&self) -> Option<Vec<Kind>> {
        let is_given_up = |it: &&Progress| {
            let may_last = it.health == Health::Forbidden || (it.kind.is_custom() && it.health == Health::Away);
            may_last && (!it.has_synced || it.heard.elapsed() > GIVEN_UP_AFTER)
        };
        let given_up: Vec<_> = self.progress.lock().iter().filter(is_given_up).map(|it| it.kind).collect();
        let index = self.read();
        let is_steady = index.kinds.all().all(|kind| index.is_known(kind) || given_up.contains(&kind));
        is_steady.then(|| index.known_kinds())
    }

    /// The kinds that readiness still waits for. A later fault does not add to them: an unready
    /// webhook would not help an API server that is coming back.
    pub fn unsettled(&self) -> Vec<Kind> {
        self.progress.lock().iter().filter(|progress| !progress.settled).map(|progress| progress.kind).collect()
    }

    pub fn update_metrics(&self) {
        let all: Vec<_> = self.progress.lock().iter().map(|it| (it.kind, it.heard)).collect();
        let index = self.snapshot();
        // A kind that has left the table must leave the metrics too.
        self.metrics.index_objects.clear();
        self.metrics.index_synced.clear();
        self.metrics.index_age.clear();
        for (kind, heard) in all {
            let labels = [("kind", kind.unique_name())];
            self.metrics.index_objects.get_or_create(&labels).set(index.count(kind) as i64);
            self.metrics.index_synced.get_or_create(&labels).set(index.is_known(kind).into());
            self.metrics.index_age.get_or_create(&labels).set(heard.elapsed().as_secs_f64());
        }
    }

    async fn follow(&self, client: &Client, groups: &Groups, kind: Kind) {
        let mut version = None;
        let mut delays = BACKOFF.build();
        loop {
            let started = Instant::now();
            match self.attempt(client, groups, kind, &mut version).await {
                Ok(Health::Absent) => {
                    self.report(kind, Health::Absent, None);
                    sleep(ABSENT_POLL).await;
                    continue;
                }
                Ok(_) => {}
                Err(error) => {
                    let health = match error.code() {
                        Some(403) => Health::Forbidden,
                        Some(404 | 410) => Health::Expired,
                        _ => Health::Away,
                    };
                    // After a lost connection or a busy server, a watch can go on from where it was.
                    if !matches!(error.code(), None | Some(429 | 503)) || matches!(error, Error::Decode(_)) {
                        version = None;
                    }
                    self.report(kind, health, Some(&error));
                }
            }
            if self.health(kind) == Some(Health::Forbidden) {
                sleep(FORBIDDEN_POLL).await;
            } else if version.is_some() && started.elapsed() > HEALTHY_WATCH {
                delays = BACKOFF.build();
            } else {
                sleep(delays.next().unwrap_or(LONGEST_RETRY)).await;
            }
        }
    }

    /// Lists if there is no version to go on from, and then watches for as long as it can.
    async fn attempt(
        &self,
        client: &Client,
        groups: &Groups,
        kind: Kind,
        version: &mut Option<String>,
    ) -> Result<Health, Error> {
        let found =
            if groups.may_have(client, kind).await? { Collection::find(client, kind, None).await? } else { None };
        let Some(collection) = found else {
            *version = None;
            if self.health(kind) != Some(Health::Absent) {
                self.change(|index| index.begin_list(kind));
                self.sweep(kind);
            }
            return Ok(Health::Absent);
        };
        if self.health(kind) != Some(Health::Live)
            && let Some(resumed) = version
            && !self.catch_up(&collection, kind, resumed).await?
        {
            *version = None;
        }
        let version = match version {
            Some(version) => version,
            None => {
                self.change(|index| index.begin_list(kind));
                let listed = collection.list(Sparing::Memory, |item| self.store(kind, &item)).await?;
                self.sweep(kind);
                self.metrics.index_lists.get_or_create(&[("kind", kind.unique_name())]).inc();
                version.insert(listed)
            }
        };
        let watch = collection.watch(version, WATCH_SECONDS, |change| {
            self.apply(kind, &change);
            self.report(kind, Health::Live, None);
        });
        watch.await.map(|()| Health::Live)
    }

    /// Replays what a broken watch missed. Returns whether that was surely all of it: a bookmark
    /// comes after the backlog, and a watch that ends with nothing to say had none.
    async fn catch_up(&self, collection: &Collection, kind: Kind, version: &mut String) -> Result<bool, Error> {
        let (mut changes, mut has_bookmark) = (0, false);
        let watch = collection.watch(version, CATCH_UP_SECONDS, |change| {
            self.apply(kind, &change);
            changes += usize::from(matches!(change, WatchEvent::Stored(_) | WatchEvent::Deleted(_)));
            has_bookmark |= matches!(change, WatchEvent::Bookmark);
        });
        let started = Instant::now();
        watch.await?;
        Ok(has_bookmark || (changes == 0 && started.elapsed() > HEALTHY_WATCH))
    }

    fn apply(&self, kind: Kind, change: &WatchEvent<'_>) {
        match change {
            WatchEvent::Opened | WatchEvent::Bookmark => {}
            WatchEvent::Stored(item) => self.store(kind, item),
            WatchEvent::Deleted(item) => self.put(kind, &item.namespace, &item.name, None),
        }
    }

    fn store(&self, kind: Kind, item: &Item<'_>) {
        if item.object.is_err() {
            self.metrics.count(Fault::UnreadableObject);
            warn!(
                ?kind,
                namespace = &*item.namespace,
                name = &*item.name,
                "left an unreadable object out of the index"
            );
        }
        self.put(kind, &item.namespace, &item.name, item.reduce(kind));
    }

    /// Takes the lock for one namespace at a time, to let reviews in between.
    fn sweep(&self, kind: Kind) {
        let namespaces = self.read().namespaces();
        for namespace in namespaces {
            if self.change(|index| index.sweep(kind, &namespace)) {
                self.mark(&namespace);
            }
        }
    }

    fn health(&self, kind: Kind) -> Option<Health> {
        self.progress.lock().iter().find(|progress| progress.kind == kind).map(|progress| progress.health)
    }

    /// Logs only a change, so that an outage takes one line and not one for each retry.
    fn report(&self, kind: Kind, health: Health, error: Option<&Error>) {
        let known = matches!(health, Health::Live | Health::Absent);
        if self.read().is_known(kind) != known {
            self.change(|index| index.set_known(kind, known));
        }
        let mut all = self.progress.lock();
        let Some(progress) = all.iter_mut().find(|progress| progress.kind == kind) else { return };
        // A broken CRD must not keep every new replica unready.
        progress.settled |= known || health == Health::Forbidden || (kind.is_custom() && error.is_some());
        if known {
            progress.has_synced = true;
            progress.heard = Instant::now();
        }
        if std::mem::replace(&mut progress.health, health) == health {
            return;
        }
        drop(all);
        match (health, error) {
            (Health::Absent, _) => info!(?kind, "the cluster does not serve this kind"),
            (Health::Expired, _) => info!(?kind, "the watch has expired; listing again"),
            (_, None) => info!(?kind, "the index is up to date"),
            (_, Some(error)) => {
                self.metrics.count(Fault::Watch);
                warn!(?kind, %error, "cannot watch this kind; treating it as unknown until that mends");
            }
        }
    }
}

async fn has_left(table: impl Fn() -> Kinds, kind: Kind) {
    // Only a kind that is read by path can, and the others need not wake up to look.
    if !kind.is_read_by_path() {
        return std::future::pending().await;
    }
    while table().has(kind) {
        sleep(TABLE_POLL).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn when_the_watches_panic_every_kind_is_unknown_and_the_replica_is_unhealthy() {
        let (cache, threads) = (ClusterCache::detached(Arc::default()), Threads::default());
        assert!(cache.read().is_known(Kind::Pod));
        cache.spawn(&threads, || panic!("a bug")).unwrap().join().unwrap();
        assert_eq!((threads.dead(), cache.read().known_kinds()), (Some("watch"), vec![]));
    }

    #[test]
    fn a_change_neither_waits_for_a_snapshot_nor_shows_in_it() {
        let (cache, kind) = (ClusterCache::detached(Arc::default()), Kind::Service);
        let put = |app: &str| {
            let json = serde_json::json!({"metadata": {"name": "web"}, "spec": {"selector": {"app": app}}}).to_string();
            cache.put(kind, "demo", "web", Reduced::new(kind, &serde_json::from_str(&json).unwrap(), &[]));
        };
        put("old");
        let before = cache.snapshot();
        put("new");
        let selectors = [before, cache.snapshot()]
            .map(|index| index.view("demo").all_selecting().map(|it| it.main.selector.to_string()).collect::<String>());
        assert_eq!(selectors, ["app=old", "app=new"]);
    }

    #[test]
    fn retries_are_jittered_and_bounded() {
        let [one, other] = [(); 2].map(|()| BACKOFF.build().take(20).collect::<Vec<_>>());
        assert_ne!(one, other);
        assert!(one.len() == 20 && one.iter().all(|delay| *delay <= 2 * LONGEST_RETRY));
    }
}
