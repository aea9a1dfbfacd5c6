//! Judges each namespace again once it has changed and fallen quiet.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use arc_swap::ArcSwap;
use parking_lot::Mutex;
use tokio::runtime::Handle;

use super::{
    judge::Judge,
    standing::{Gauge, Outcomes, Standing},
};
use crate::{
    cluster::Mirror,
    config::Config,
    engine::Outcome,
    kinds::Kind,
    metrics::Metrics,
    model::{Details, Selecting},
};

const TICK: Duration = Duration::from_millis(500);
/// The objects of one install usually come within this of each other.
const QUIET: Duration = Duration::from_secs(3);
/// A namespace that never falls quiet is judged this long after its first change.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// The scan's thread.
pub struct Scanner {
    config: Arc<ArcSwap<Config>>,
    mirror: Arc<Mirror>,
    metrics: Arc<Metrics>,
    judge: Judge,
    /// The runtime that the judge's client works on.
    runtime: Handle,
    standing: Arc<Mutex<Standing>>,
    gauge: Gauge,
    /// The configuration and the known kinds of the last scan. If either changes, every verdict may.
    basis: Option<(Arc<Config>, Vec<Kind>)>,
    waiting: BTreeMap<Box<str>, Changes>,
    /// The namespaces that have monitors, whose findings can change with any other namespace.
    with_monitors: BTreeSet<Box<str>>,
}

/// When a namespace first and last changed since it was judged.
struct Changes {
    first: Instant,
    last: Instant,
}

impl Scanner {
    pub fn new(config: Arc<ArcSwap<Config>>, judge: Judge, runtime: Handle, standing: Arc<Mutex<Standing>>) -> Self {
        Self {
            config,
            mirror: judge.mirror.clone(),
            metrics: judge.metrics.clone(),
            judge,
            runtime,
            standing,
            gauge: Gauge::default(),
            basis: None,
            waiting: BTreeMap::new(),
            with_monitors: BTreeSet::new(),
        }
    }

    pub fn run(mut self) {
        loop {
            thread::sleep(TICK);
            self.note_changes();
            // What was last found stands through an outage: unknown is not "clean".
            if let Some(kinds) = self.mirror.steady_kinds() {
                self.scan_what_is_due(kinds);
            }
        }
    }

    fn note_changes(&mut self) {
        let (changed, now) = (self.mirror.take_changed(), Instant::now());
        if !changed.is_empty() {
            // These wait the longest, or one busy namespace would have them all judged without end.
            for namespace in &self.with_monitors {
                self.waiting.entry(namespace.clone()).or_insert(Changes { first: now, last: now + LONGEST_WAIT });
            }
        }
        for namespace in changed {
            self.waiting.entry(namespace).or_insert(Changes { first: now, last: now }).last = now;
        }
    }

    fn scan_what_is_due(&mut self, kinds: Vec<Kind>) {
        let config = self.config.load_full();
        let has_the_same_basis =
            self.basis.as_ref().is_some_and(|(was, knew)| Arc::ptr_eq(was, &config) && *knew == kinds);
        let is_due = |changes: &Changes| changes.last.elapsed() >= QUIET || changes.first.elapsed() >= LONGEST_WAIT;
        let mut due: BTreeSet<_> =
            self.waiting.iter().filter(|(_, it)| is_due(it)).map(|(name, _)| name.clone()).collect();
        if !has_the_same_basis {
            due.extend(self.mirror.read().namespaces());
        } else if due.is_empty() {
            return;
        }

        let judged: Vec<_> = due.into_iter().map(|namespace| (self.judge(&config, &namespace), namespace)).collect();
        // A watch that broke meanwhile has hidden its kind from some of those judgements.
        if self.mirror.steady_kinds().as_ref() != Some(&kinds) {
            return;
        }
        let mut outcomes: Outcomes = self.standing.lock().outcomes.clone();
        for (found, namespace) in judged {
            self.waiting.remove(&namespace);
            if found.is_empty() {
                outcomes.remove(&namespace);
            } else {
                outcomes.insert(namespace, found.into());
            }
        }
        self.gauge.update(&outcomes, &self.metrics);
        self.basis = Some((config, kinds));
        let mut standing = self.standing.lock();
        *standing = Standing { outcomes, generation: standing.generation + 1 };
    }

    fn judge(&mut self, config: &Config, namespace: &str) -> Vec<Outcome> {
        let is_a_monitor = |subject: &Selecting| matches!(subject.details, Details::Monitor { .. });
        if self.mirror.read().view(namespace).all_selecting().any(is_a_monitor) {
            self.with_monitors.insert(namespace.into());
        } else {
            self.with_monitors.remove(namespace);
        }
        self.runtime.block_on(self.judge.namespace(config, namespace))
    }
}
