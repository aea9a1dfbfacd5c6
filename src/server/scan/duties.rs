//! Two small loops: one holds the Lease, and one keeps `ringfence_registered` true.

use std::{
    cell::Cell,
    time::{Duration, Instant},
};

use kube::Client;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tracing::{info, warn};

use crate::{
    cluster::{
        Election,
        api::Error,
        registration::{self, Registered},
    },
    metrics::{Fault, Metrics},
    server::tls::Certificate,
};

const LEASE_POLL: Duration = Duration::from_secs(2);
const REGISTRATION_POLL: Duration = Duration::from_secs(5);
/// Each try without the right is a refusal in the audit log.
pub const FORBIDDEN_POLL: Duration = Duration::from_secs(20);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(5);

/// Until when this replica may write.
#[derive(Default)]
pub struct LeaseTerm(Cell<Option<Instant>>);

impl LeaseTerm {
    pub fn is_running(&self) -> bool {
        self.0.get().is_some_and(|end| Instant::now() < end)
    }
}

/// Says once that something can't be done, until it can again.
pub struct Trouble {
    what: &'static str,
    fault: Fault,
    is_told: bool,
}

impl Trouble {
    pub fn new(what: &'static str, fault: Fault) -> Self {
        Self { what, fault, is_told: false }
    }

    pub fn note<T>(&mut self, result: &Result<T, Error>, metrics: &Metrics) {
        if let Err(error) = result {
            metrics.count(self.fault);
            if !self.is_told {
                warn!(%error, "cannot {}; reviews go on as before", self.what);
            }
        }
        self.is_told = result.is_err();
    }
}

pub async fn in_time<T>(request: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    timeout(REQUEST_TIMEOUT, request).await?
}

fn pause_after<T>(result: &Result<T, Error>, usual: Duration) -> Duration {
    if result.as_ref().is_err_and(|error| error.code() == Some(403)) { FORBIDDEN_POLL } else { usual }
}

pub async fn hold_the_lease(mut election: Election, term: &LeaseTerm, stopping: &CancellationToken, metrics: &Metrics) {
    let mut trouble =
        Trouble::new("take part in the Lease, and so writes no Events or Reports for the scan", Fault::Lease);
    while !stopping.is_cancelled() {
        let stepped = in_time(election.step()).await;
        trouble.note(&stepped, metrics);
        term.0.set(election.term());
        if metrics.scan_writer.set(term.is_running().into()) == 0 && term.is_running() {
            info!("this replica holds the Lease, and writes the scan's Events and Reports");
        }
        stopping.run_until_cancelled(sleep(pause_after(&stepped, LEASE_POLL))).await;
    }
    term.0.set(None);
    metrics.scan_writer.set(0);
    trouble.note(&in_time(election.resign()).await, metrics);
}

/// While the registration can't be read, the gauge stays as it was.
pub async fn watch_the_registration(client: &Client, name: &str, certificate: &Certificate, metrics: &Metrics) {
    let mut trouble = Trouble::new("read the webhook configurations for ringfence_registered", Fault::LiveRead);
    loop {
        let Some(pem) = certificate.pem() else {
            sleep(LEASE_POLL).await;
            continue;
        };
        let read = in_time(registration::read(client, name, Some(&pem))).await;
        trouble.note(&read, metrics);
        if let Ok(state) = read {
            metrics.registered.get_or_create(&[]).set((state == Registered::Yes).into());
        }
        sleep(pause_after(&read, REGISTRATION_POLL)).await;
    }
}
