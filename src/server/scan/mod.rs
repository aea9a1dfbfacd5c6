//! The scan: keeps judging what the index holds, since faults also arise between writes.
//!
//! It has two threads of its own, so that no review waits for it. [`scanner`] judges and fills the gauge. On the other,
//! [`writer`] turns that into Events and Reports in the order of its [`plan`], and [`duties`] holds the Lease and looks
//! at the registration.

mod duties;
pub mod judge;
mod plan;
mod scanner;
mod standing;
mod writer;

use std::sync::Arc;

use arc_swap::ArcSwap;
use kube::Client;
use tokio_util::sync::CancellationToken;

use self::{judge::Judge, scanner::Scanner, standing::Standing, writer::Writer};
use super::tls::Certificate;
use crate::{
    cluster::{ClusterCache, Election, Live},
    config::Config,
    metrics::Metrics,
    threads::Threads,
};

/// What the scan works with.
pub struct Scan {
    pub cluster: kube::Config,
    pub config: Arc<ArcSwap<Config>>,
    pub cache: Arc<ClusterCache>,
    pub certificate: Arc<Certificate>,
    pub metrics: Arc<Metrics>,
    /// The name of both webhook configurations, and of the Lease.
    pub name: String,
    /// Where the Lease is. With none, nothing is written.
    pub namespace: Option<String>,
    /// Once this is cancelled, the replica gives up the Lease.
    pub stopping: CancellationToken,
}

impl Scan {
    pub fn start(self, threads: &Threads) -> anyhow::Result<()> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        // A client does its work on the runtime that it was made on.
        let client = {
            let _entered = runtime.enter();
            Client::try_from(self.cluster.clone())?
        };
        let standing = Arc::new(ArcSwap::default());
        let live = Live::new(client.clone(), self.metrics.clone());
        let judge = Arc::new(Judge { live, metrics: self.metrics.clone() });
        let (config, cache) = (self.config.clone(), self.cache.clone());
        let scanner = Scanner::new(config, cache, judge.clone(), runtime.handle().clone(), standing.clone());
        threads.spawn("scan", || scanner.run())?;
        threads.spawn("scan-writer", move || runtime.block_on(self.talk(client, &judge, standing)))?;
        Ok(())
    }

    async fn talk(self, client: Client, judge: &Judge, standing: Arc<ArcSwap<Standing>>) {
        let writing = async {
            let Some(namespace) = &self.namespace else { return };
            let term = duties::LeaseTerm::default();
            let election = Election::new(client.clone(), namespace, &self.name);
            let writer = Writer {
                client: client.clone(),
                config: &self.config,
                cache: &self.cache,
                judge,
                standing,
                term: &term,
            };
            tokio::join!(duties::hold_the_lease(election, &term, &self.stopping, &self.metrics), writer.run());
        };
        tokio::join!(writing, duties::watch_the_registration(&client, &self.name, &self.certificate, &self.metrics));
    }
}
