//! Ringfence's own certificates: one CA and one serving pair in a Secret that all replicas share.
//!
//! There is no leader. Each replica works out what the Secret should hold, and writes it only if
//! the Secret is still as it read it. Whoever loses takes what the winner wrote.

mod bundle;
mod issue;
mod secret;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use kube::Client;
use time::OffsetDateTime;
use tokio::{
    sync::Notify,
    time::{sleep, timeout},
};
use tracing::{info, warn};

use super::api::{self, Collection, WatchEvent};
use crate::metrics::{Fault, Metrics};

pub use self::issue::{Material, Policy, validity};

/// How long the API servers get to learn of a new CA before a certificate of its is served.
const PROPAGATION: Duration = Duration::from_secs(3);
/// How long the other replicas get to leave a CA that has gone from the Secret.
const HANDOVER: Duration = Duration::from_secs(30);
const RETRY: Duration = Duration::from_secs(1);
const RETRY_AFTER_ERROR: Duration = Duration::from_secs(3);
const LONGEST_PAUSE: Duration = Duration::from_secs(300);
const ROUND_TIMEOUT: Duration = Duration::from_secs(30);

/// Why the certificates could not be brought up to date.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Api(#[from] api::Error),
    #[error("cannot issue a certificate: {0}")]
    Issue(#[from] rcgen::Error),
}

/// The names of the objects to keep right.
#[derive(Clone, Debug)]
pub struct Names {
    pub namespace: String,
    pub secret: String,
    /// Of both the mutating and the validating configuration.
    pub registration: String,
}

struct Keeper<F> {
    client: Client,
    names: Names,
    policy: Policy,
    served: Option<Material>,
    /// The CA that both configurations trust, and since when this replica has seen them do so.
    trusted: Option<(String, Instant)>,
    /// A CA that the Secret does not have, and when this replica last served under it.
    outgoing: Option<(String, Instant)>,
    serve: F,
}

/// Runs for ever, and calls `serve` with each certificate once the API server will trust it.
pub async fn keep(client: Client, names: Names, policy: Policy, metrics: Arc<Metrics>, serve: impl Fn(&Material)) {
    let changed = Arc::new(Notify::new());
    let secrets = format!("/api/v1/namespaces/{}/secrets", names.namespace);
    let configurations = bundle::URLS.map(|url| Collection::named(&client, url, &names.registration));
    for object in configurations.into_iter().chain([Collection::named(&client, &secrets, &names.secret)]) {
        tokio::spawn(notify_of_changes(object, changed.clone()));
    }
    let idle = (policy.lifetime.min(policy.ca_lifetime) / 20).clamp(RETRY, LONGEST_PAUSE);
    let mut keeper = Keeper { client, names, policy, served: None, trusted: None, outgoing: None, serve };
    let mut failing = false;
    loop {
        let round =
            timeout(ROUND_TIMEOUT, keeper.reconcile()).await.unwrap_or_else(|late| Err(Error::Api(late.into())));
        let failed_before = std::mem::take(&mut failing);
        let pause = match round {
            Ok(true) => idle,
            Ok(false) => RETRY,
            // Another replica got there first.
            Err(Error::Api(error)) if error.code() == Some(409) => RETRY,
            Err(error) => {
                metrics.count(Fault::Certificate);
                if !failed_before {
                    warn!(%error, "cannot keep the certificate Secret and the caBundles right; will retry");
                }
                failing = true;
                RETRY_AFTER_ERROR
            }
        };
        // Bounds the rate of writes if something else keeps changing the same field.
        sleep(RETRY / 4).await;
        let _ = timeout(pause, changed.notified()).await;
    }
}

impl<F: Fn(&Material)> Keeper<F> {
    /// Returns whether this replica now serves what the Secret holds.
    async fn reconcile(&mut self) -> Result<bool, Error> {
        // Read before the Secret: if another replica publishes a newer bundle meanwhile, the patch
        // below then conflicts, and does not put an older one back.
        let configurations = bundle::read(&self.client, &self.names.registration).await?;
        let (secret, stored) = secret::read(&self.client, &self.names).await?;
        let material =
            match issue::renew(stored.as_ref(), self.served.as_ref(), &self.policy, OffsetDateTime::now_utc())? {
                Some((renewed, why)) => {
                    secret::write(&self.client, &self.names, secret, &renewed).await?;
                    info!(why, "wrote the certificate Secret");
                    renewed
                }
                None => stored.unwrap_or_default(),
            };
        let bundle = self.bundle(&material);
        if bundle::publish(&self.client, &self.names.registration, &configurations, &bundle).await? {
            info!("updated the caBundle");
        }
        let ca = material.signing_ca();
        let since =
            self.trusted.take().filter(|(trusted, _)| trusted == ca).map_or_else(Instant::now, |(_, since)| since);
        self.trusted = Some((ca.to_owned(), since));
        let is_safe = since.elapsed() >= PROPAGATION
            || self.served.as_ref().map_or(material.bundle == ca, |served| served.signing_ca() == ca);
        if is_safe && self.served.as_ref() != Some(&material) {
            (self.serve)(&material);
            self.served = Some(material);
        }
        Ok(is_safe)
    }

    /// A Secret that comes back from a backup knows nothing of the CA that is being served.
    fn bundle(&mut self, stored: &Material) -> String {
        if let Some(ca) = self.served.as_ref().map(Material::signing_ca).filter(|ca| !stored.bundle.contains(ca)) {
            self.outgoing = Some((ca.into(), Instant::now()));
        }
        self.outgoing.take_if(|(ca, since)| since.elapsed() > HANDOVER || stored.bundle.contains(ca.as_str()));
        [stored.bundle.as_str(), self.outgoing.as_ref().map_or("", |(ca, _)| ca)].concat()
    }
}

async fn notify_of_changes(object: Collection, changed: Arc<Notify>) {
    loop {
        // With no version, a watch begins with the object as it is now.
        let watch = object
            .watch(&mut String::new(), api::WATCH_SECONDS, |change| {
                if matches!(change, WatchEvent::Stored(_) | WatchEvent::Deleted(_)) {
                    changed.notify_one();
                }
            })
            .await;
        // The next round reports whatever is wrong, and covers a deletion between two watches.
        sleep(if watch.is_ok() { RETRY } else { RETRY_AFTER_ERROR }).await;
        changed.notify_one();
    }
}
