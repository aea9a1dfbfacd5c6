//! Why a review's line of the log is written with serde, and not by `tracing` as every other line is.

use std::{
    hint::black_box,
    io,
    time::{Instant, SystemTime},
};

use serde::Serialize;

use crate::statistics::{interleave, ratio, spread};

const LINES: u32 = 20_000;

/// The fields of a restore's line.
#[derive(Serialize)]
struct Line<'a> {
    timestamp: String,
    level: &'a str,
    message: &'a str,
    uid: &'a str,
    phase: &'a str,
    operation: &'a str,
    kind: &'a str,
    namespace: &'a str,
    name: &'a str,
    dry_run: bool,
    decision: &'a str,
    rule: &'a str,
    reason: &'a str,
}

pub fn against_tracing() {
    let (uid, phase, operation, kind) = ("705ab4f5-6393-11e8-b7cc-42010a800002", "mutate", "UPDATE", "Deployment");
    let (namespace, name, dry_run, decision, rule) = ("shop", "web", false, "patch", "owner-labels");
    let reason = "restored owner.ringfence/deployment.apps";
    let with_serde = || {
        let (timestamp, level, message) =
            (humantime::format_rfc3339_micros(SystemTime::now()).to_string(), "INFO", "decided");
        let line = Line {
            timestamp,
            level,
            message,
            uid,
            phase,
            operation,
            kind,
            namespace,
            name,
            dry_run,
            decision,
            rule,
            reason,
        };
        black_box(serde_json::to_writer(Vec::with_capacity(512), black_box(&line))).expect("JSON");
    };
    let with_tracing =
        || tracing::info!(uid, phase, operation, kind, namespace, name, dry_run, decision, rule, reason, "decided");
    let format = tracing_subscriber::fmt().json().flatten_event(true).with_target(false).with_current_span(false);
    let _in_force = tracing::subscriber::set_default(format.with_span_list(false).with_writer(io::sink).finish());

    let ways: [&dyn Fn(); 2] = [&with_serde, &with_tracing];
    let [serde, tracing] = interleave(31, |which| {
        let started = Instant::now();
        (0..LINES).for_each(|_| ways[which]());
        started.elapsed().as_secs_f64() * 1e6 / f64::from(LINES)
    });
    println!(
        "  µs: serde {}, tracing {}; tracing / serde: {}",
        spread(&serde),
        spread(&tracing),
        ratio(&tracing, &serde)
    );
}
