//! Picks up changed files. It compares their contents, which also covers the kubelet's swap of a
//! symbolic link, where no watched path sees an event.

use std::{fs, path::Path, sync::Arc, thread, time::Duration};

use anyhow::Context;
use tracing::{error, info};

use crate::metrics::Metrics;

const POLL: Duration = Duration::from_secs(1);

pub fn read(path: &Path) -> anyhow::Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

/// Applies the files now, failing if they are bad, and again whenever they change.
pub fn follow<T: PartialEq + Send + 'static>(
    what: &'static str,
    read: impl Fn() -> anyhow::Result<T> + Send + 'static,
    apply: impl Fn(&T) -> anyhow::Result<()> + Send + 'static,
    metrics: Arc<Metrics>,
) -> anyhow::Result<()> {
    let first = read()?;
    apply(&first)?;
    let mut current = Ok(first);
    let poll = move || {
        thread::sleep(POLL);
        read().map_err(|error| format!("{error:#}"))
    };
    thread::Builder::new().name(format!("reload-{what}")).spawn(move || {
        loop {
            let changed = poll();
            // A file that is being written may be empty or cut short, and still valid YAML.
            if changed != current && changed == poll() {
                report(what, changed.as_ref().map_err(|error| anyhow::anyhow!("{error}")).and_then(&apply), &metrics);
                current = changed;
            }
        }
    })?;
    Ok(())
}

/// Logs and counts whether a change was taken.
pub fn report(what: &'static str, result: anyhow::Result<()>, metrics: &Metrics) {
    metrics.reloaded(what, result.is_ok());
    match result {
        Ok(()) => info!(what, "reloaded"),
        Err(error) => error!(what, error = format!("{error:#}"), "refused a change; keeping the last good one"),
    }
}
