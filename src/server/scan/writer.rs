//! Writes the standing findings as Events and Reports, while this replica holds the Lease.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::{Duration, Instant},
};

use kube::Client;
use parking_lot::Mutex;
use tokio::time::sleep;

use super::{
    duties::{FORBIDDEN_POLL, Term, Trouble, in_time},
    standing::{Outcomes, Standing},
};
use crate::{
    cluster::{EventRequest, Events, ReportKey, Reports, api::Error, references},
    engine::{Judged, Outcome},
    metrics::{Fault, Metrics},
    model::{ObjectId, Reference, owner_label::short_digest},
    report::open_report,
    rules::{Involved, checks},
    server::reporting::{camel_case, reference},
};

const TICK: Duration = Duration::from_millis(500);
/// Ten writes a second at most.
const PACE: Duration = Duration::from_millis(100);
const RETRY_AFTER: Duration = Duration::from_secs(2);
/// How many of each are written before the latest findings are looked at again.
const BATCH: usize = 20;
/// How often to look for the Reports' CRD.
const ABSENT_POLL: Duration = Duration::from_secs(5);
/// How soon a Report comes back that was deleted by someone else, or along with an object that was then created again.
const RELIST_AFTER: Duration = Duration::from_secs(30);
/// How many of the owners whose pods a selector reaches get an Event.
const MOST_TOLD: usize = 3;

/// What makes a finding the same one: its namespace, subject and rule, and for the other side's Event that side.
type EventKey = (Box<str>, ObjectId, &'static str, Option<Involved>);

/// The writing half of the scan.
pub struct Writer<'a> {
    client: Client,
    standing: Arc<Mutex<Standing>>,
    term: &'a Term,
    metrics: &'a Metrics,
}

/// What has been written in this term.
#[derive(Default)]
struct Written {
    /// The findings that stood when the term began. An earlier writer may have made their Events.
    inherited: Option<BTreeSet<EventKey>>,
    events: BTreeSet<EventKey>,
    /// The digest of each Report, or `None` if the cluster has no such kind or it can't be listed.
    reports: Option<BTreeMap<ReportKey, String>>,
    list_again_at: Option<Instant>,
    /// The generation of findings that needs no more writes.
    done: u64,
}

impl<'a> Writer<'a> {
    pub fn new(client: Client, standing: Arc<Mutex<Standing>>, term: &'a Term, metrics: &'a Metrics) -> Self {
        Self { client, standing, term, metrics }
    }

    pub async fn run(self) {
        let (reports, mut written) = (Reports::new(self.client.clone()), Written::default());
        let mut with_events = Trouble::new("write the scan's Events", Fault::Event);
        let mut with_reports = Trouble::new("write Reports", Fault::Report);
        loop {
            sleep(TICK).await;
            if !self.term.is_running() {
                written = Written::default();
                continue;
            }
            if written.list_again_at.is_none_or(|at| at <= Instant::now()) {
                let listed = in_time(reports.list()).await;
                with_reports.note(&listed, self.metrics);
                let pause = match &listed {
                    Ok(Some(_)) => RELIST_AFTER,
                    Ok(None) => ABSENT_POLL,
                    Err(_) => FORBIDDEN_POLL,
                };
                (written.reports, written.list_again_at) = (listed.ok().flatten(), Some(Instant::now() + pause));
                written.done = if written.reports.is_some() { 0 } else { written.done };
            }
            let (outcomes, generation) = {
                let standing = self.standing.lock();
                if standing.generation == 0 || standing.generation == written.done {
                    continue;
                }
                (standing.outcomes.clone(), standing.generation)
            };
            let more_events = self.write_events(&outcomes, &mut written, &mut with_events).await;
            let more_reports = self.write_reports(&reports, &outcomes, &mut written, &mut with_reports).await;
            if !more_events && !more_reports {
                written.done = generation;
            }
        }
    }

    /// Returns whether there are more to write.
    async fn write_events(&self, outcomes: &Outcomes, written: &mut Written, trouble: &mut Trouble) -> bool {
        let mut wanted = BTreeMap::new();
        for (namespace, outcomes) in outcomes {
            for judged in outcomes.iter().flat_map(Outcome::told) {
                let finding = &judged.finding;
                let reached = if checks::reaches_other_owners(finding.rule) { &finding.involved[..] } else { &[] };
                // The witnesses don't say which release they belong to, so only one can be found.
                let most = if matches!(reached.first(), Some(Involved::Release(..))) { 1 } else { MOST_TOLD };
                for side in [None].into_iter().chain(reached.iter().take(most).cloned().map(Some)) {
                    wanted.insert((namespace.clone(), finding.subject.clone(), finding.rule.name, side), judged);
                }
            }
        }
        written.events.retain(|key| wanted.contains_key(key));
        let inherited = written.inherited.get_or_insert_with(|| wanted.keys().cloned().collect());
        inherited.retain(|key| wanted.contains_key(key));

        // After a hand-over, a finding that is really new must not wait for all the old ones.
        let mut new: Vec<_> = wanted.iter().filter(|(key, _)| !written.events.contains(*key)).collect();
        new.sort_by_key(|(key, judged)| (inherited.contains(*key), !judged.verdict().is_denied_when_enforced()));
        for (key, judged) in new.iter().take(BATCH).take_while(|_| self.term.is_running()) {
            let (namespace, .., side) = key;
            let result = self.write_event(namespace, judged, side.as_ref(), inherited.contains(*key)).await;
            if self.is_worth_another_try(&result, trouble).await {
                return true;
            }
            written.events.insert((*key).clone());
        }
        new.len() > BATCH
    }

    /// Notes a write's result and keeps the pace. A refusal would only be repeated, but a busy server may recover.
    async fn is_worth_another_try(&self, result: &Result<(), Error>, trouble: &mut Trouble) -> bool {
        trouble.note(result, self.metrics);
        let may_pass = result.as_ref().is_err_and(|error| match error {
            Error::Refused(status) => status.code == 429 || status.code >= 500,
            Error::Client(_) | Error::Io(_) | Error::Timeout(_) => true,
            Error::Decode(_) | Error::Request(_) | Error::Name(_) => false,
        });
        sleep(if may_pass { RETRY_AFTER } else { PACE }).await;
        may_pass
    }

    async fn write_event(
        &self,
        namespace: &str,
        judged: &Judged,
        side: Option<&Involved>,
        only_if_new: bool,
    ) -> Result<(), Error> {
        let finding = &judged.finding;
        let (recipient, message) = match side {
            None => {
                let in_enforce_mode =
                    if judged.verdict().is_denied_when_enforced() { ", which enforce mode would deny" } else { "" };
                (judged.recipient.clone(), format!("Found ({}){in_enforce_mode}: {}", finding.rule, finding.message()))
            }
            Some(side) => {
                let Some(recipient) = in_time(self.other_side(namespace, judged, side)).await? else { return Ok(()) };
                (recipient, format!("Found ({}), on another owner's object: {}", finding.rule, finding.summary))
            }
        };
        // A warning at admission has the same topic, so the two make one Event.
        let topic = format!("{} {}", finding.rule, finding.subject.name);
        let request =
            EventRequest { on: reference(&recipient, namespace), topic, reason: camel_case(finding.rule), message };
        Events::write_now(&self.client, request, only_if_new).await
    }

    /// The owner whose pods are reached. A release is no object, so one of its own that is reached stands in for it.
    async fn other_side(&self, namespace: &str, judged: &Judged, side: &Involved) -> Result<Option<Reference>, Error> {
        let witnesses = judged.finding.proof.witnesses().iter().flat_map(|witnesses| &witnesses.0);
        let itself = if let Involved::Object(owner) = side { Some(owner) } else { None };
        for witness in itself.into_iter().chain(witnesses) {
            let wanted = match side {
                Involved::Object(owner) => owner,
                Involved::Release(..) => witness,
                Involved::Elsewhere(..) => return Ok(None),
            };
            if let Some(found) = references::find(&self.client, namespace, witness, wanted).await? {
                return Ok(Some(found));
            }
        }
        // No witness was this rival's. An Event with no UID is missed by `kubectl describe`, but not by `kubectl get`.
        let Involved::Object(owner) = side else { return Ok(None) };
        let of_its_kind = Reference { id: owner.clone(), uid: "".into(), ..judged.recipient.clone() };
        Ok(owner.has_kind_of(&judged.recipient.id).then_some(of_its_kind))
    }

    /// Returns whether there are more to write. One that is refused is tried again after the next list.
    async fn write_reports(
        &self,
        reports: &Reports,
        outcomes: &Outcomes,
        written: &mut Written,
        trouble: &mut Trouble,
    ) -> bool {
        let Some(stored) = &mut written.reports else { return false };
        let mut wanted = BTreeMap::new();
        for (namespace, outcome) in outcomes.iter().flat_map(|(name, all)| all.iter().map(move |it| (name, it))) {
            let Some(subject) = outcome.findings.first().map(|judged| &judged.finding.subject) else { continue };
            let results = open_report::results(&outcome.findings);
            let digest = short_digest(&results.to_string());
            wanted.insert((namespace.to_string(), open_report::name(subject)), (subject, results, digest));
        }
        let clean: Vec<_> = stored.keys().filter(|key| !wanted.contains_key(*key)).take(BATCH).cloned().collect();
        let changed: Vec<_> =
            wanted.into_iter().filter(|(key, (.., digest))| stored.get(key) != Some(digest)).take(BATCH).collect();
        let has_more = clean.len() == BATCH || changed.len() == BATCH;

        for key in clean.into_iter().take_while(|_| self.term.is_running()) {
            if self.is_worth_another_try(&in_time(reports.delete(&key)).await, trouble).await {
                return true;
            }
            stored.remove(&key);
        }
        for (key, (subject, results, digest)) in changed.into_iter().take_while(|_| self.term.is_running()) {
            let write = async {
                let Some(subject) = references::find(&self.client, &key.0, subject, subject).await? else {
                    return Ok(());
                };
                reports.apply(&key, &digest, open_report::render(&subject, &key.0, results)).await
            };
            if self.is_worth_another_try(&in_time(write).await, trouble).await {
                return true;
            }
            stored.insert(key, digest);
        }
        has_more
    }
}
