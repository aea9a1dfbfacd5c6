//! Writes the standing findings as Events and Reports, while this replica holds the Lease.

use std::{
    collections::BTreeMap,
    slice,
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use arc_swap::ArcSwap;
use futures::{StreamExt, stream::FuturesUnordered};
use kube::Client;
use tokio::time::{MissedTickBehavior, interval, sleep};
use tracing::warn;

use super::{
    duties::{FORBIDDEN_POLL, LeaseTerm, Trouble, in_time},
    judge::{Batch, Judge},
    plan::{self, Ending, Task, WriteQueues},
    standing::{self, Standing},
};
use crate::{
    cluster::{ClusterCache, EventRequest, Events, ReportKey, Reports, api::Error, references},
    config::Config,
    engine::{Judged, Outcome},
    metrics::Fault,
    model::{Involved, ObjectId, Reference},
    report::open_report,
    server::reporting::{camel_case, reference},
};

const TICK: Duration = Duration::from_millis(500);
/// Ten writes a second at most.
const PACE: Duration = Duration::from_millis(100);
/// A write may hang on a webhook of its namespace, and the others must go on meanwhile.
const MOST_AT_ONCE: usize = 8;
/// How often to look for the Reports' CRD.
const ABSENT_POLL: Duration = Duration::from_secs(5);
/// How soon a Report comes back that was deleted by someone else, or along with an object that was then created again.
const RELIST_AFTER: Duration = Duration::from_secs(30);
/// Failed writes are all counted, but logged only this often.
const LOG_EVERY: Duration = Duration::from_secs(60);

/// The writing half of the scan.
pub struct Writer<'a> {
    pub client: Client,
    pub config: &'a ArcSwap<Config>,
    pub cache: &'a ClusterCache,
    pub judge: &'a Judge,
    pub standing: Arc<ArcSwap<Standing>>,
    pub term: &'a LeaseTerm,
}

/// How many objects a task wrote, or `None` if its finding was no longer there.
type Written = Result<Option<u32>, Error>;

impl Writer<'_> {
    pub async fn run(self) {
        loop {
            sleep(TICK).await;
            if self.term.is_running() {
                self.write_for_a_term().await;
            }
        }
    }

    async fn write_for_a_term(&self) {
        let metrics = &*self.judge.metrics;
        let told = Events::findings_told(&self.client).await;
        Trouble::new("list the scan's Events, and so may repeat some", Fault::Event).note(&told, metrics);
        let mut plan = WriteQueues::new(told.unwrap_or_default());

        let (mut with_the_list, mut logged_at) = (Trouble::new("list Reports", Fault::Report), None::<Instant>);
        let (mut listing, mut writes) = (Box::pin(self.list_reports(Duration::ZERO)), FuturesUnordered::new());
        let mut pace = interval(PACE);
        pace.set_missed_tick_behavior(MissedTickBehavior::Delay);
        while self.term.is_running() {
            tokio::select! {
                (listed, began) = &mut listing => {
                    with_the_list.note(&listed, metrics);
                    listing = Box::pin(self.list_reports(pause_after(&listed)));
                    // After a list that failed, what is known of the Reports still serves.
                    if let Ok(listed) = listed {
                        plan.take_list(listed, began);
                    }
                }
                Some((namespace, task, written)) = writes.next() => {
                    let namespace: Box<str> = namespace;
                    if let Ok(Some(objects @ 2..)) = written {
                        pace.reset_after(PACE * objects);
                    }
                    let ending = self.ending_of(&namespace, &task, written, &mut logged_at);
                    plan.settle(&namespace, task, ending, Instant::now());
                }
                _ = pace.tick() => {
                    plan.follow(&self.standing.load());
                    // While a kind is away, a finding would seem to have gone.
                    let may_write = writes.len() < MOST_AT_ONCE && self.cache.steady_kinds().is_some() && self.term.is_running();
                    match may_write.then(|| plan.next(Instant::now())).flatten() {
                        Some((namespace, task)) => writes.push(async move {
                            let written = in_time(self.perform(&namespace, &task)).await;
                            (namespace, task, written)
                        }),
                        None if writes.is_empty() => pace.reset_after(TICK),
                        None => {}
                    }
                }
            }
        }
    }

    async fn list_reports(&self, after: Duration) -> (Result<Option<BTreeMap<ReportKey, String>>, Error>, Instant) {
        sleep(after).await;
        let began = Instant::now();
        (Reports::new(self.client.clone()).list().await, began)
    }

    fn ending_of(&self, namespace: &str, task: &Task, written: Written, logged_at: &mut Option<Instant>) -> Ending {
        let error = match written {
            Ok(Some(_)) => return Ending::Done,
            Ok(None) => return Ending::Overtaken,
            Err(error) => error,
        };
        let (fault, what) =
            if matches!(task, Task::Tell { .. }) { (Fault::Event, "an Event") } else { (Fault::Report, "a Report") };
        self.judge.metrics.count(fault);
        if logged_at.is_none_or(|at| at.elapsed() > LOG_EVERY) {
            *logged_at = Some(Instant::now());
            warn!(namespace, %error, "cannot write {what} for the scan; the other namespaces go on");
        }
        Ending::Failed
    }

    async fn perform(&self, namespace: &str, task: &Task) -> Written {
        let reports = Reports::new(self.client.clone());
        match task {
            Task::Tell { subject, rule, is_new, .. } => {
                let outcome = self.in_words(namespace, subject).await;
                let Some(judged) = outcome.told().iter().find(|judged| judged.finding.rule == *rule) else {
                    return Ok(None);
                };
                self.tell(namespace, judged, *is_new).await.map(Some)
            }
            Task::Report { subject, digest } => {
                let outcome = self.in_words(namespace, subject).await;
                let found =
                    references::find(&self.client, &self.config.load_full().kinds, namespace, subject, subject).await?;
                let Some(found) = found.filter(|_| !outcome.findings.is_empty()) else { return Ok(None) };
                let report = open_report::render(&found, namespace, &outcome.findings, SystemTime::now());
                reports.apply(&(namespace.into(), open_report::name(subject)), digest, report).await.map(|()| Some(1))
            }
            Task::DeleteReport(name) => reports.delete(&(namespace.into(), name.clone())).await.map(|()| Some(1)),
        }
    }

    async fn in_words(&self, namespace: &str, subject: &ObjectId) -> Outcome {
        let (config, index) = (&self.config.load_full(), &self.cache.snapshot());
        let batch = Batch { config, index, namespace, subjects: slice::from_ref(subject), wants_advice: true };
        self.judge.outcomes(&batch).await.0.pop().unwrap_or_default()
    }

    /// Returns how many Events it wrote. The owner's comes last, since that one says that the finding has been told.
    async fn tell(&self, namespace: &str, judged: &Judged, is_new: bool) -> Result<u32, Error> {
        let (finding, mut written) = (&judged.finding, 0);
        // A warning at admission has the same topic, so the two make one Event.
        let request = |recipient: &Reference, message: String| EventRequest {
            on: reference(recipient, namespace),
            topic: format!("{} {}", finding.rule, finding.subject.name),
            reason: camel_case(finding.rule),
            message,
        };
        for side in standing::other_sides(judged) {
            let Some(recipient) = self.other_side(namespace, judged, side).await? else { continue };
            let message = format!("Found ({}), on another owner's object: {}", finding.rule, finding.summary);
            Events::write_once(&self.client, request(&recipient, message)).await?;
            written += 1;
        }
        if is_new {
            let in_enforce_mode =
                if judged.verdict().is_denied_when_enforced() { ", which enforce mode would deny" } else { "" };
            let message = format!("Found ({}){in_enforce_mode}: {}", finding.rule, finding.message());
            let key = plan::finding_key(namespace, &finding.subject, finding.rule);
            Events::write_for_a_finding(&self.client, request(&judged.recipient, message), key).await?;
            written += 1;
        }
        Ok(written)
    }

    /// The owner whose pods are reached. A release is no object, so one of its own that is reached stands in for it.
    async fn other_side(&self, namespace: &str, judged: &Judged, side: &Involved) -> Result<Option<Reference>, Error> {
        let witnesses = judged.finding.witnesses.iter().flat_map(|witnesses| &witnesses.0);
        let itself = if let Involved::Object(owner) = side { Some(owner) } else { None };
        for witness in itself.into_iter().chain(witnesses) {
            let wanted = match side {
                Involved::Object(owner) => owner,
                Involved::Release(..) => witness,
                Involved::Elsewhere(..) => return Ok(None),
            };
            if let Some(found) =
                references::find(&self.client, &self.config.load_full().kinds, namespace, witness, wanted).await?
            {
                return Ok(Some(found));
            }
        }
        // No witness was this rival's. An Event with no UID is missed by `kubectl describe`, but not by `kubectl get`.
        let Involved::Object(owner) = side else { return Ok(None) };
        let of_its_kind = Reference { id: owner.clone(), uid: "".into(), ..judged.recipient.clone() };
        Ok(owner.has_kind_of(&judged.recipient.id).then_some(of_its_kind))
    }
}

fn pause_after<T>(listed: &Result<Option<T>, Error>) -> Duration {
    match listed {
        Ok(Some(_)) => RELIST_AFTER,
        Err(error) if error.code() == Some(403) => FORBIDDEN_POLL,
        Ok(None) | Err(_) => ABSENT_POLL,
    }
}
