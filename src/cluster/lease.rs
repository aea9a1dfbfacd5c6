//! Chooses the one replica that writes the scan's Events and Reports.

use std::time::{Duration, Instant};

use k8s_openapi::{
    api::coordination::v1::{Lease, LeaseSpec},
    apimachinery::pkg::apis::meta::v1::MicroTime,
    jiff::Timestamp,
};
use kube::{
    Api, Client,
    api::{ObjectMeta, Patch, PatchParams, PostParams},
};

use super::api::Error;

/// The other replicas take over once they have seen no renewal for this long.
const DURATION: Duration = Duration::from_secs(15);
const RENEW_AFTER: Duration = Duration::from_secs(4);
/// The holder stops writing this long after its last renewal, which is before any other can begin.
const GOOD_FOR: Duration = Duration::from_secs(10);

/// One replica's part in the election.
pub struct Election {
    api: Api<Lease>,
    name: String,
    identity: String,
    /// The Lease's version, and when this replica first saw it. The replicas' clocks need not agree.
    seen: Option<(Option<String>, Instant)>,
    renewed_at: Option<Instant>,
}

impl Election {
    pub fn new(client: Client, namespace: &str, name: &str) -> Self {
        let host = std::env::var("HOSTNAME").unwrap_or("ringfence".into());
        let identity = format!("{host}_{:x}", Timestamp::now().as_nanosecond() as u64 ^ u64::from(std::process::id()));
        Self { api: Api::namespaced(client, namespace), name: name.into(), identity, seen: None, renewed_at: None }
    }

    /// Until when this replica may write, if it holds the Lease.
    pub fn term(&self) -> Option<Instant> {
        self.renewed_at.map(|at| at + GOOD_FOR)
    }

    /// Takes or renews the Lease, if that is due.
    pub async fn step(&mut self) -> Result<(), Error> {
        if self.renewed_at.is_some_and(|at| at.elapsed() < RENEW_AFTER) {
            return Ok(());
        }
        let started = Instant::now();
        let written = match self.api.get_opt(&self.name).await? {
            // A role that names the Lease can create it only by a server-side apply. Of two at once, one conflicts.
            None => {
                let metadata = ObjectMeta { name: Some(self.name.clone()), ..ObjectMeta::default() };
                let lease = Lease { metadata, spec: Some(self.claim(LeaseSpec::default())) };
                self.api.patch(&self.name, &PatchParams::apply(&self.identity), &Patch::Apply(lease)).await
            }
            Some(lease) if self.may_take(&lease) => {
                let spec = Some(self.claim(lease.spec.unwrap_or_default()));
                self.api.replace(&self.name, &PostParams::default(), &Lease { metadata: lease.metadata, spec }).await
            }
            Some(_) => {
                self.renewed_at = None;
                return Ok(());
            }
        };
        match written.map_err(Error::from) {
            Ok(_) => self.renewed_at = Some(started),
            Err(error) if error.code() == Some(409) => self.renewed_at = None,
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// Lets another replica take over at once.
    pub async fn resign(&mut self) -> Result<(), Error> {
        if self.renewed_at.take().is_none() {
            return Ok(());
        }
        let mut lease = self.api.get(&self.name).await?;
        if lease.spec.as_mut().and_then(|spec| spec.holder_identity.take()).as_ref() == Some(&self.identity) {
            self.api.replace(&self.name, &PostParams::default(), &lease).await?;
        }
        Ok(())
    }

    fn may_take(&mut self, lease: &Lease) -> bool {
        let version = &lease.metadata.resource_version;
        if self.seen.as_ref().is_none_or(|(seen, _)| seen != version) {
            self.seen = Some((version.clone(), Instant::now()));
        }
        let holder = lease.spec.as_ref().and_then(|spec| spec.holder_identity.as_deref()).unwrap_or("");
        holder.is_empty()
            || holder == self.identity
            || self.seen.as_ref().is_some_and(|(_, at)| at.elapsed() > DURATION)
    }

    fn claim(&self, mut spec: LeaseSpec) -> LeaseSpec {
        let now = MicroTime(Timestamp::now());
        if spec.holder_identity.as_ref() != Some(&self.identity) {
            spec.acquire_time = Some(now.clone());
            spec.lease_transitions = Some(spec.lease_transitions.map_or(0, |count| count.saturating_add(1)));
        }
        let lease_duration_seconds = Some(DURATION.as_secs() as i32);
        LeaseSpec {
            holder_identity: Some(self.identity.clone()),
            renew_time: Some(now),
            lease_duration_seconds,
            ..spec
        }
    }
}
