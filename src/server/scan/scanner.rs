//! Judges each namespace again once it has changed and fallen quiet. The namespaces take turns, and the one that has had
//! the least time goes next.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use arc_swap::ArcSwap;
use tokio::runtime::Handle;

use super::{
    judge::{Batch, Judge},
    standing::{Gauge, ObjectFindings, Standing},
};
use crate::{
    cluster::ClusterCache,
    config::Config,
    engine::Engine,
    index::Index,
    kinds::Kind,
    model::{ObjectId, SelectorObject},
};

const TICK: Duration = Duration::from_millis(500);
/// The objects of one install usually come within this of each other.
const QUIET: Duration = Duration::from_secs(3);
/// A namespace that never falls quiet is judged this long after its first change.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// A turn judges objects until they have this many selectors together.
const BATCH: usize = 256;

/// The scan's thread.
pub struct Scanner {
    config: Arc<ArcSwap<Config>>,
    cache: Arc<ClusterCache>,
    judge: Arc<Judge>,
    /// The runtime that the judge's client works on.
    runtime: Handle,
    /// What the writer sees. It gets a copy of `standing` after each tick's work.
    published: Arc<ArcSwap<Standing>>,
    standing: Standing,
    gauge: Gauge,
    /// The configuration and the known kinds that the namespaces are judged under. If either changes, every verdict
    /// may.
    basis: Option<(Arc<Config>, Vec<Kind>)>,
    waiting: BTreeMap<Box<str>, Changes>,
    in_turn: VecDeque<Pass>,
    /// The namespaces that have monitors or peers, whose findings can change with any other namespace.
    looking_out: BTreeSet<Box<str>>,
}

/// When a namespace first and last changed since it was judged.
struct Changes {
    first: Instant,
    last: Instant,
}

/// One namespace that is being judged.
struct Pass {
    namespace: Box<str>,
    /// The objects that are still to be judged, or `None` before its first turn.
    left: Option<Vec<ObjectId>>,
    found: Vec<ObjectFindings>,
    /// How long its turns have taken so far.
    spent: Duration,
}

impl Scanner {
    pub fn new(
        config: Arc<ArcSwap<Config>>,
        cache: Arc<ClusterCache>,
        judge: Arc<Judge>,
        runtime: Handle,
        published: Arc<ArcSwap<Standing>>,
    ) -> Self {
        let (standing, gauge, basis, waiting, in_turn, looking_out) = Default::default();
        Self { config, cache, judge, runtime, published, standing, gauge, basis, waiting, in_turn, looking_out }
    }

    pub fn run(mut self) {
        loop {
            self.note_changes();
            // What was last found stands through an outage: unknown is not "clean".
            let has_worked = self.cache.steady_kinds().is_some_and(|kinds| {
                self.begin_what_is_due(kinds);
                self.work_for_a_tick()
            });
            if has_worked {
                self.gauge.update(&self.standing, &self.judge.metrics);
                self.published.store(Arc::new(self.standing.clone()));
            } else {
                thread::sleep(TICK);
            }
        }
    }

    fn note_changes(&mut self) {
        let (changed, now) = (self.cache.take_changed(), Instant::now());
        if !changed.is_empty() {
            // These wait the longest, or one busy namespace would have them all judged without end.
            for namespace in &self.looking_out {
                self.waiting.entry(namespace.clone()).or_insert(Changes::for_later(now));
            }
        }
        for namespace in changed {
            self.waiting.entry(namespace).or_insert(Changes { first: now, last: now }).last = now;
        }
    }

    fn begin_what_is_due(&mut self, kinds: Vec<Kind>) {
        let config = self.config.load_full();
        if !self.basis.as_ref().is_some_and(|(was, knew)| Arc::ptr_eq(was, &config) && *knew == kinds) {
            let mut all = BTreeSet::from_iter(self.cache.read().namespaces());
            all.extend(
                self.standing.namespaces.keys().cloned().chain(self.in_turn.drain(..).map(|pass| pass.namespace)),
            );
            self.standing.unjudged.get_or_insert_with(|| all.clone());
            self.in_turn = all.into_iter().map(Pass::over).collect();
            self.waiting.clear();
            self.basis = Some((config, kinds));
        }
        // A change to one that is being judged does not start that again, so every pass ends.
        let being_judged = BTreeSet::from_iter(self.in_turn.iter().map(|pass| &pass.namespace));
        let due =
            self.waiting.extract_if(.., |namespace, changes| changes.is_due() && !being_judged.contains(namespace));
        for namespace in Vec::from_iter(due.map(|(namespace, _)| namespace)) {
            self.in_turn.push_front(Pass::over(namespace));
        }
    }

    /// Returns whether there was anything to do.
    fn work_for_a_tick(&mut self) -> bool {
        let Some((config, kinds)) = self.basis.clone() else { return false };
        let (started, mut has_worked) = (Instant::now(), false);
        // A watch that has just broken would hide its kind from the judgement.
        let index = self.cache.snapshot();
        while started.elapsed() < TICK && index.known_kinds() == kinds {
            let Some(mut pass) = self.in_turn.pop_front() else { break };
            let began = Instant::now();
            if self.judge_a_batch(&mut pass, &config, &index) {
                pass.spent += began.elapsed();
                self.in_turn.insert(self.in_turn.partition_point(|other| other.spent <= pass.spent), pass);
            } else {
                self.end(pass, &index);
            }
            has_worked = true;
        }
        has_worked
    }

    /// Returns whether more are left.
    fn judge_a_batch(&mut self, pass: &mut Pass, config: &Config, index: &Index) -> bool {
        let namespace = &*pass.namespace;
        let left = pass.left.get_or_insert_with(|| Engine::new(config, index).subjects(namespace));
        let mut selectors = 0;
        let fitting = left.iter().rev().take_while(|id| {
            let has_room = selectors < BATCH;
            selectors += index.view(namespace).selecting_by_id(id.borrowed()).map_or(1, |it| 1 + it.others.len());
            has_room
        });
        let count = fitting.count();
        let subjects = &left.split_off(left.len() - count);
        let batch = Batch { config, index, namespace, subjects, wants_advice: false };
        let (outcomes, has_read_all) = self.runtime.block_on(self.judge.outcomes(&batch));
        pass.found.extend(outcomes.iter().filter_map(ObjectFindings::of));
        if !has_read_all {
            self.waiting.entry(namespace.into()).or_insert(Changes::for_later(Instant::now()));
        }
        !left.is_empty()
    }

    fn end(&mut self, Pass { namespace, mut found, .. }: Pass, index: &Index) {
        if index.view(&namespace).all_selecting().any(SelectorObject::depends_on_other_namespaces) {
            self.looking_out.insert(namespace.clone());
        } else {
            self.looking_out.remove(&namespace);
        }
        self.standing.unjudged.get_or_insert_default().remove(&namespace);
        found.sort_by(|one, other| one.subject.cmp(&other.subject));
        if found.is_empty() {
            self.standing.namespaces.remove(&namespace);
        } else if self.standing.namespaces.get(&namespace).is_none_or(|before| **before != found) {
            self.standing.namespaces.insert(namespace, found.into());
        }
    }
}

impl Changes {
    /// It is due after the longest wait, unless it changes meanwhile.
    fn for_later(now: Instant) -> Self {
        Self { first: now, last: now + LONGEST_WAIT }
    }

    fn is_due(&self) -> bool {
        self.last.elapsed() >= QUIET || self.first.elapsed() >= LONGEST_WAIT
    }
}

impl Pass {
    fn over(namespace: Box<str>) -> Self {
        Self { namespace, left: None, found: Vec::new(), spent: Duration::ZERO }
    }
}
