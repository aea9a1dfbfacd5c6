//! Picks up changed files. It compares their contents, which also covers the kubelet's swap of a
//! symbolic link, where no watched path sees an event.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    thread,
    time::Duration,
};

use anyhow::{Context, ensure};
use arc_swap::ArcSwap;
use tracing::{error, info};

use super::tls::Certificate;
use crate::{
    config::{self, Config},
    metrics::Metrics,
};

const POLL: Duration = Duration::from_secs(1);

pub fn config(
    path: Option<PathBuf>,
    own_namespace: Option<String>,
    slot: Arc<ArcSwap<Config>>,
    metrics: Arc<Metrics>,
) -> anyhow::Result<()> {
    let store = move |mut config: Config| {
        // A file that has lost its contents by accident would switch the mode to `enforce`.
        ensure!(!config.is_blank || slot.load().is_blank, "the file is empty; write {{}} to ask for the defaults");
        config.own_namespace.clone_from(&own_namespace);
        slot.store(Arc::new(config));
        Ok(())
    };
    let Some(path) = path else { return store(Config::default()) };
    let source = path.clone();
    let apply = move |bytes: &Vec<u8>| store(Config::decode(&path, bytes)?);
    follow("config", move || Ok(config::read(&source)?), apply, metrics)
}

pub fn certificate(
    certificate: PathBuf,
    key: PathBuf,
    slot: Arc<Certificate>,
    metrics: Arc<Metrics>,
) -> anyhow::Result<()> {
    let files = format!("cannot use {} with {}", certificate.display(), key.display());
    let apply = move |(certificate, key): &(Vec<u8>, Vec<u8>)| slot.set(certificate, key).context(files.clone());
    follow("certificate", move || Ok((read(&certificate)?, read(&key)?)), apply, metrics)
}

pub fn client_ca(
    path: PathBuf,
    apply: impl Fn(&[u8]) -> anyhow::Result<()> + Send + 'static,
    metrics: Arc<Metrics>,
) -> anyhow::Result<()> {
    let file = format!("cannot use the client CA {}", path.display());
    follow("client_ca", move || read(&path), move |pem| apply(pem).context(file.clone()), metrics)
}

fn read(path: &Path) -> anyhow::Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

/// Applies the files now, failing if they are bad, and again whenever they change.
fn follow<T: PartialEq + Send + 'static>(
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

pub fn report(what: &'static str, result: anyhow::Result<()>, metrics: &Metrics) {
    metrics.reloaded(what, result.is_ok());
    match result {
        Ok(()) => info!(what, "reloaded"),
        Err(error) => error!(what, error = format!("{error:#}"), "refused a change; keeping the last good one"),
    }
}
