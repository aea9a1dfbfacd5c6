//! `ringfence serve`: starts the listeners and the watches, and stops them on a signal.
//!
//! A review goes from [`listener`] through [`routes`] and [`body`] to [`reviewer`].

mod admin;
mod body;
mod config_file;
mod fights;
mod listener;
mod live_reads;
mod logging;
mod options;
mod reload;
mod reporting;
pub mod reviewer;
mod routes;
pub mod scan;
mod tls;
mod turns;

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use anyhow::Context;
use futures::FutureExt;
use hyper::service::service_fn;
use hyper_util::service::TowerToHyperService;
use kube::Client;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tracing::info;
use tracing_appender::non_blocking::ErrorCounter;

pub use self::options::Options;

use self::{
    body::BodyLimit,
    fights::Fights,
    listener::Listener,
    reviewer::Reviewer,
    scan::Scan,
    tls::{Acceptor, Certificate},
};
use crate::{
    cluster::{ClusterCache, Events, Live},
    metrics::Metrics,
    threads::Threads,
};

/// After SIGTERM, how long the API servers get to learn that this replica is going.
const DRAIN: Duration = Duration::from_secs(5);

/// What the handlers share.
struct State {
    reviewer: Arc<Reviewer>,
    threads: Threads,
    bodies: BodyLimit,
    certificate: Arc<Certificate>,
    draining: CancellationToken,
    dropped_log_lines: ErrorCounter,
}

pub fn run(options: &Options) -> anyhow::Result<()> {
    let log = logging::Log::start(options.log_level);
    // One thread answers far more reviews than an API server can send.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let served = runtime.block_on(serve(options, log.dropped.clone()));
    runtime.shutdown_background();
    log.finish();
    served
}

async fn serve(options: &Options, dropped_log_lines: ErrorCounter) -> anyhow::Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let metrics = Arc::new(Metrics::default());
    let cluster = options.cluster().await?;
    let namespace = options.own_namespace(cluster.as_ref());
    let config = config_file::follow(options.config.clone(), namespace.clone(), metrics.clone())?;

    let client = cluster.clone().map(Client::try_from).transpose().context("cannot make a client for the cluster")?;
    let certificate = Certificate::provide(options, client.clone().zip(namespace.clone()), &metrics)?;
    let acceptor = Acceptor::new(certificate.clone(), options.client_ca.clone())?;
    let webhook = Listener::bind(options.listen(), listener::room_for_reviews(), metrics.clone()).await?;
    let admin = Listener::bind(options.admin_listen(), listener::ROOM_FOR_ADMIN, metrics.clone()).await?;
    let (listen, admin_listen) = (webhook.address()?, admin.address()?);
    info!(%listen, %admin_listen, cluster = cluster.is_some(), version = env!("CARGO_PKG_VERSION"), "listening");

    let threads = Threads::default();
    let reviewer = Reviewer {
        config: config.clone(),
        cache: match cluster.clone() {
            Some(cluster) => {
                ClusterCache::start(cluster, move || config.load().kinds.clone(), &threads, metrics.clone())?
            }
            None => ClusterCache::detached(metrics.clone()),
        },
        live: client.clone().map(|client| Live::new(client, metrics.clone())),
        events: client.map(|client| Events::start(client, metrics.clone())),
        fights: Fights::new(),
        metrics,
        clock: SystemTime::now,
        queues: Default::default(),
    };
    let state = Arc::new(State {
        reviewer: Arc::new(reviewer),
        threads,
        bodies: BodyLimit::default(),
        certificate,
        draining: CancellationToken::new(),
        dropped_log_lines,
    });
    if let Some(cluster) = cluster {
        let Reviewer { config, cache, metrics, .. } = &*state.reviewer;
        let scan = Scan {
            cluster,
            config: config.clone(),
            cache: cache.clone(),
            certificate: state.certificate.clone(),
            metrics: metrics.clone(),
            name: options.webhook_configuration.clone(),
            namespace,
            stopping: state.draining.clone(),
        };
        scan.start(&state.threads)?;
    }
    let closing = CancellationToken::new();
    tokio::spawn(admin.serve(TowerToHyperService::new(admin::router(state.clone())), None, CancellationToken::new()));
    let shared = state.clone();
    let routes = service_fn(move |request| routes::handle(shared.clone(), request).map(Ok));
    let webhook = tokio::spawn(webhook.serve(routes, Some(acceptor), closing.clone()));

    let graceful = async {
        terminate.recv().await;
        info!("draining");
        state.draining.cancel();
        tokio::time::sleep(DRAIN).await;
        closing.cancel();
        webhook.await
    };
    tokio::select! {
        finished = graceful => finished?,
        _ = interrupt.recv() => {}
    }
    info!("stopped");
    Ok(())
}
