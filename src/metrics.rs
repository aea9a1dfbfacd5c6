//! Prometheus metrics. Every label value is a fixed word, but for the namespaces of findings, which are capped.

use std::sync::atomic::AtomicU64;

use prometheus_client::{
    encoding::text,
    metrics::{counter::Counter, family::Family, gauge::Gauge, histogram::Histogram},
    registry::{Metric, Registry},
};

type Labels<const N: usize> = [(&'static str, &'static str); N];

type ByKind = [(&'static str, String); 1];

const LATENCY_BUCKETS: [f64; 12] = [0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.025, 0.1, 0.25, 0.5, 1.0, 3.0];

/// Every metric that the server exports. `docs/operating.md` describes them.
#[derive(Debug)]
pub struct Metrics {
    registry: Registry,
    pub decisions: Family<Labels<2>, Counter>,
    pub latency: Family<Labels<1>, Histogram, fn() -> Histogram>,
    errors: Family<Labels<1>, Counter>,
    pub fights: Counter,
    pub dropped_log_lines: Counter,
    pub index_objects: Family<ByKind, Gauge>,
    pub index_synced: Family<ByKind, Gauge>,
    pub index_age: Family<ByKind, Gauge<f64, AtomicU64>>,
    pub index_lists: Family<ByKind, Counter>,
    pub certificate_expiry: Gauge,
    pub findings: Family<[(&'static str, String); 3], Gauge>,
    /// A family, so that it has no series until the registration has been read.
    pub registered: Family<Labels<0>, Gauge>,
    pub scan_writer: Gauge,
    reloads: Family<Labels<2>, Counter>,
    reload_failing: Family<Labels<1>, Gauge>,
}

/// What went wrong, as `ringfence_errors_total` counts it.
#[derive(Clone, Copy, Debug, strum::IntoStaticStr, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Fault {
    BadRequest,
    TooLarge,
    Overloaded,
    /// A review was answered without its findings.
    Busy,
    Timeout,
    Handshake,
    UnreadableObject,
    Panic,
    Watch,
    LiveRead,
    Event,
    Certificate,
    Lease,
    Report,
}

impl Default for Metrics {
    fn default() -> Self {
        let mut registry = Registry::with_prefix("ringfence");
        let r = &mut registry;
        let latency: fn() -> Histogram = || Histogram::new(LATENCY_BUCKETS);
        let latency = Family::new_with_constructor(latency);
        r.register("review_duration_seconds", "Time from a review's last byte to its answer", latency.clone());
        let metrics = Self {
            latency,
            decisions: add(r, "decisions", "Decisions, counted once for each rule behind them"),
            errors: add(r, "errors", "Faults, by cause"),
            fights: add(r, "label_fights", "Times that something kept writing a workload's labels away"),
            dropped_log_lines: add(r, "log_lines_dropped", "Log lines that were dropped because nothing read them"),
            index_objects: add(r, "index_objects", "Objects in the index"),
            index_synced: add(r, "index_synced", "Whether the index is up to date on a kind"),
            index_age: add(r, "index_age_seconds", "Time since the API server last reported on a kind"),
            index_lists: add(r, "index_lists", "Full lists of a kind"),
            certificate_expiry: add(r, "certificate_expiry_timestamp_seconds", "When the serving certificate expires"),
            findings: add(r, "findings", "Standing findings, and what enforce mode would do about them"),
            registered: add(r, "registered", "Whether both webhook configurations exist and trust the certificate"),
            scan_writer: add(r, "scan_writer", "Whether this replica holds the Lease, and writes Events and Reports"),
            reloads: add(r, "reloads", "Changes to the configuration or the certificate"),
            reload_failing: add(r, "reload_failing", "Whether the latest change was refused"),
            registry,
        };
        // A series that begins at 1 shows no increase.
        for &cause in <Fault as strum::VariantNames>::VARIANTS {
            metrics.errors.get_or_create(&[("cause", cause)]).inc_by(0);
        }
        metrics
    }
}

impl Metrics {
    pub fn count(&self, fault: Fault) {
        self.errors.get_or_create(&[("cause", fault.into())]).inc();
    }

    pub fn reloaded(&self, what: &'static str, accepted: bool) {
        self.reloads.get_or_create(&[("what", what), ("result", if accepted { "ok" } else { "refused" })]).inc();
        self.reload_failing.get_or_create(&[("what", what)]).set((!accepted).into());
    }

    pub fn encode(&self) -> String {
        let mut page = String::new();
        text::encode(&mut page, &self.registry).expect("a String takes any write");
        page
    }
}

fn add<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
    let metric = M::default();
    registry.register(name, help, metric.clone());
    metric
}
