//! Decides what to write next. Each namespace has a queue for its Events and one for its Reports. The queues take
//! turns, and one whose write fails rests without holding up another.

use std::{
    collections::{BTreeMap, HashMap, HashSet, VecDeque},
    sync::Arc,
    time::{Duration, Instant},
};

use compact_str::CompactString;

use super::standing::{ObjectFindings, Standing};
use crate::{
    cluster::ReportKey,
    model::{ObjectId, owner_label::short_digest},
    report::open_report,
    rules::Rule,
};

/// In one namespace, this many objects get Events and Reports at most, those with a denial first.
const MOST_OBJECTS: usize = 5000;
/// A queue rests this long after a failure, and twice as long after each further one.
const SHORTEST_REST: Duration = Duration::from_secs(1);
const MOST_DOUBLINGS: u32 = 6;

/// One thing to write.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Task {
    /// The Events on one finding. Unless it `is_new`, its own owner has heard of it, and only the other sides have not.
    Tell {
        subject: ObjectId,
        rule: &'static Rule,
        sides: CompactString,
        is_new: bool,
    },
    Report {
        subject: ObjectId,
        digest: CompactString,
    },
    DeleteReport(String),
}

/// What came of a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Done,
    /// The finding was no longer there. The scan will soon say so too.
    Overtaken,
    Failed,
}

/// What has been written in this term, and what is still to be.
#[derive(Default)]
pub struct WriteQueues {
    namespaces: BTreeMap<Box<str>, NamespaceWrites>,
    /// The findings that had an Event when the term began.
    told_earlier: HashSet<String>,
    /// The cluster has Reports, and they have been listed.
    knows_reports: bool,
    turns: u64,
}

/// The same for one namespace.
#[derive(Default)]
struct NamespaceWrites {
    /// What the queues were filled from, or `None` if they must be filled anew.
    planned: Option<Arc<[ObjectFindings]>>,
    /// Each finding that has had its Event, with the other sides that were told.
    told: HashMap<CompactString, CompactString>,
    /// The digest of each Report, and when it was written if this replica did that.
    reports: HashMap<String, (CompactString, Option<Instant>)>,
    /// For Events, and for Reports.
    queues: [Queue; 2],
}

#[derive(Default)]
struct Queue {
    tasks: VecDeque<Task>,
    is_writing: bool,
    last_turn: u64,
    failures: u32,
    rests_until: Option<Instant>,
}

/// What a finding's Event is labelled with, so that the next writer can tell that it is there.
pub fn finding_key(namespace: &str, subject: &ObjectId, rule: &Rule) -> String {
    short_digest(&format!("{namespace} {subject} {rule}"))
}

impl WriteQueues {
    pub fn new(told_earlier: HashSet<String>) -> Self {
        Self { told_earlier, ..Self::default() }
    }

    /// Takes a list of Reports that began at this time, or `None` if the cluster has no such kind.
    pub fn take_list(&mut self, listed: Option<BTreeMap<ReportKey, String>>, began: Instant) {
        self.knows_reports = listed.is_some();
        for ledger in self.namespaces.values_mut() {
            // The list may have missed what was written meanwhile.
            ledger.reports.retain(|_, (_, written)| written.is_some_and(|at| at >= began));
            ledger.planned = None;
        }
        for ((namespace, name), digest) in listed.into_iter().flatten() {
            self.namespaces.entry(namespace.into()).or_default().reports.entry(name).or_insert((digest.into(), None));
        }
    }

    /// Fills the queues of each namespace whose findings or Reports have changed.
    pub fn follow(&mut self, standing: &Standing) {
        let Some(unjudged) = &standing.unjudged else { return };
        for namespace in standing.namespaces.keys() {
            if !self.namespaces.contains_key(namespace) {
                self.namespaces.insert(namespace.clone(), NamespaceWrites::default());
            }
        }
        let none = Arc::default();
        for (namespace, ledger) in self.namespaces.iter_mut().filter(|(namespace, _)| !unjudged.contains(*namespace)) {
            let all = standing.namespaces.get(namespace).unwrap_or(&none);
            let is_current =
                |planned: &Arc<[ObjectFindings]>| Arc::ptr_eq(planned, all) || (planned.is_empty() && all.is_empty());
            if !ledger.planned.as_ref().is_some_and(is_current) {
                let mut objects = Vec::from_iter(all.iter());
                objects.sort_by_key(|faulty| !faulty.is_denied_when_enforced());
                objects.truncate(MOST_OBJECTS);
                let events = ledger.plan_events(namespace, &objects, &self.told_earlier);
                let reports = if self.knows_reports { ledger.plan_reports(&objects) } else { VecDeque::new() };
                ledger.queues.iter_mut().zip([events, reports]).for_each(|(queue, tasks)| queue.refill(tasks));
                ledger.planned = Some(all.clone());
            }
        }
        self.namespaces.retain(|namespace, ledger| standing.namespaces.contains_key(namespace) || ledger.is_in_use());
        if unjudged.is_empty() {
            self.told_earlier = HashSet::new();
        }
    }

    /// The first task of the queue that has waited longest for a turn.
    pub fn next(&mut self, now: Instant) -> Option<(Box<str>, Task)> {
        let queues =
            self.namespaces.iter_mut().flat_map(|(name, it)| it.queues.iter_mut().map(move |queue| (name, queue)));
        let (namespace, queue) =
            queues.filter(|(_, queue)| queue.is_ready(now)).min_by_key(|(_, queue)| queue.last_turn)?;
        self.turns += 1;
        (queue.last_turn, queue.is_writing) = (self.turns, true);
        Some((namespace.clone(), queue.tasks.pop_front()?))
    }

    pub fn settle(&mut self, namespace: &str, task: Task, ending: Ending, now: Instant) {
        let Some(ledger) = self.namespaces.get_mut(namespace) else { return };
        let queue = &mut ledger.queues[usize::from(!matches!(task, Task::Tell { .. }))];
        queue.is_writing = false;
        // The queue may have been filled anew meanwhile.
        queue.tasks.retain(|other| *other != task);
        if ending != Ending::Done {
            queue.rests_until = Some(now + SHORTEST_REST * 2_u32.pow(queue.failures.min(MOST_DOUBLINGS)));
            queue.failures += u32::from(ending == Ending::Failed);
            return queue.tasks.push_back(task);
        }
        queue.failures = 0;
        match task {
            Task::Tell { subject, rule, sides, .. } => {
                drop(ledger.told.insert(finding_key(namespace, &subject, rule).into(), sides))
            }
            Task::Report { subject, digest } => {
                drop(ledger.reports.insert(open_report::name(&subject), (digest, Some(now))))
            }
            Task::DeleteReport(name) => drop(ledger.reports.remove(&name)),
        }
        // A finding that went while this was being written has left something to delete.
        if queue.tasks.is_empty() {
            ledger.planned = None;
        }
    }
}

impl NamespaceWrites {
    /// Also forgets the findings that have gone, so that one that comes back is told again.
    fn plan_events(
        &mut self,
        namespace: &str,
        objects: &[&ObjectFindings],
        told_earlier: &HashSet<String>,
    ) -> VecDeque<Task> {
        let (mut before, mut tasks) = (std::mem::take(&mut self.told), VecDeque::new());
        for ObjectFindings { subject, findings, .. } in objects.iter().filter(|faulty| !faulty.is_silent) {
            // One Event tells of all the findings of one rule on an object, and its Report lists them.
            let mut rules = HashSet::new();
            for gist in findings.iter().filter(|gist| rules.insert(gist.rule.name)) {
                let key = finding_key(namespace, subject, gist.rule);
                let told =
                    before.remove(key.as_str()).or_else(|| told_earlier.contains(&key).then(|| gist.sides.clone()));
                if told.as_ref() != Some(&gist.sides) {
                    let (subject, sides) = (subject.clone(), gist.sides.clone());
                    tasks.push_back(Task::Tell { subject, rule: gist.rule, sides, is_new: told.is_none() });
                }
                self.told.extend(told.map(|sides| (key.into(), sides)));
            }
        }
        tasks
    }

    fn plan_reports(&self, objects: &[&ObjectFindings]) -> VecDeque<Task> {
        let (mut wanted, mut tasks) = (HashSet::new(), VecDeque::new());
        for ObjectFindings { subject, digest, .. } in objects {
            let name = open_report::name(subject);
            if self.reports.get(&name).is_none_or(|(stored, _)| stored != digest) {
                tasks.push_back(Task::Report { subject: subject.clone(), digest: digest.clone() });
            }
            wanted.insert(name);
        }
        for name in self.reports.keys().filter(|name| !wanted.contains(*name)) {
            tasks.push_front(Task::DeleteReport(name.clone()));
        }
        tasks
    }

    fn is_in_use(&self) -> bool {
        !self.reports.is_empty() || self.queues.iter().any(|queue| queue.is_writing || !queue.tasks.is_empty())
    }
}

impl Queue {
    /// After a failure it begins further on, or one task that always fails would keep the others waiting.
    fn refill(&mut self, mut tasks: VecDeque<Task>) {
        tasks.rotate_left(self.failures as usize % tasks.len().max(1));
        tasks.shrink_to_fit();
        self.tasks = tasks;
    }

    fn is_ready(&self, now: Instant) -> bool {
        !self.tasks.is_empty() && !self.is_writing && self.rests_until.is_none_or(|until| until <= now)
    }
}

#[cfg(test)]
mod tests {
    use super::{super::standing::tests::faulty, *};

    /// Each namespace has this many faulty Services.
    fn standing(namespaces: &[(&str, usize)]) -> Standing {
        let all = |count: usize| (0..count).map(|number| faulty(&format!("web-{number}"), &[])).collect();
        let namespaces = namespaces.iter().map(|(name, count)| ((*name).into(), all(*count))).collect();
        Standing { namespaces, unjudged: Some(Default::default()) }
    }

    /// Does up to this many tasks at one moment. They fail in the namespace `refusing`.
    fn work(plan: &mut WriteQueues, tasks: usize, now: Instant) -> Vec<String> {
        let done = std::iter::from_fn(|| {
            let (namespace, task) = plan.next(now)?;
            let sort = format!("{task:?}").split([' ', '(']).next().unwrap().to_owned();
            plan.settle(&namespace, task, if &*namespace == "refusing" { Ending::Failed } else { Ending::Done }, now);
            Some(format!("{namespace} {sort}"))
        });
        done.take(tasks).collect()
    }

    fn with_reports(now: Instant) -> WriteQueues {
        let mut plan = WriteQueues::default();
        plan.take_list(Some(BTreeMap::new()), now);
        plan
    }

    #[test]
    fn a_quiet_namespace_goes_before_the_backlog_of_a_busy_one() {
        let (now, mut plan) = (Instant::now(), with_reports(Instant::now()));
        plan.follow(&standing(&[("busy", 300)]));
        work(&mut plan, 10, now);
        plan.follow(&standing(&[("busy", 300), ("quiet", 1)]));
        assert_eq!(work(&mut plan, 3, now), ["quiet Tell", "quiet Report", "busy Tell"]);
    }

    #[test]
    fn a_namespace_that_refuses_rests_longer_each_time_and_no_other_does() {
        let (start, mut plan) = (Instant::now(), WriteQueues::default());
        plan.follow(&standing(&[("refusing", 300), ("willing", 2)]));
        assert_eq!(work(&mut plan, 9, start), ["refusing Tell", "willing Tell", "willing Tell"]);
        let tried = (1..200).filter(|second| !work(&mut plan, 9, start + Duration::from_secs(*second)).is_empty());
        assert_eq!(Vec::from_iter(tried), [1, 3, 7, 15, 31, 63, 127, 191]);
    }

    #[test]
    fn a_finding_that_an_earlier_writer_told_is_told_again_only_once_it_has_gone_and_come_back() {
        let (now, one) = (Instant::now(), faulty("web-0", &[]));
        let mut plan = WriteQueues::new([finding_key("demo", &one.subject, one.findings[0].rule)].into());
        for (count, writes) in [(1, 0), (0, 0), (1, 1), (1, 0)] {
            plan.follow(&standing(&[("demo", count)]));
            assert_eq!(work(&mut plan, 9, now).len(), writes);
        }
    }

    #[test]
    fn a_report_is_deleted_only_once_its_namespace_has_been_judged() {
        let (now, mut plan) = (Instant::now(), WriteQueues::default());
        plan.take_list(Some([(("demo".into(), "stale".into()), "digest".into())].into()), now);
        for (unjudged, writes) in [(None, 0), (Some(["demo".into()].into()), 0), (Some([].into()), 1)] {
            plan.follow(&Standing { unjudged, ..Standing::default() });
            assert_eq!(work(&mut plan, 9, now), vec!["demo DeleteReport"; writes]);
        }
    }

    #[test]
    fn a_list_brings_back_a_report_that_has_gone_but_not_one_that_it_was_too_early_for() {
        let (now, findings) = (Instant::now(), standing(&[("demo", 1)]));
        let (later, mut plan) = (now + Duration::from_secs(1), with_reports(now));
        plan.follow(&findings);
        work(&mut plan, 9, now);
        for (began, writes) in [(now, 0), (later, 1)] {
            plan.take_list(Some(BTreeMap::new()), began);
            plan.follow(&findings);
            assert_eq!(work(&mut plan, 9, later), vec!["demo Report"; writes]);
        }
    }

    #[test]
    fn only_so_many_objects_of_a_namespace_are_written_about() {
        let mut plan = WriteQueues::default();
        plan.follow(&standing(&[("demo", MOST_OBJECTS + 1)]));
        assert_eq!(plan.namespaces["demo"].queues[0].tasks.len(), MOST_OBJECTS);
    }
}
