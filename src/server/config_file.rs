//! Keeps the running configuration equal to its file.

use std::{path::PathBuf, sync::Arc};

use anyhow::ensure;
use arc_swap::ArcSwap;

use super::reload;
use crate::{
    config::{self, Config},
    metrics::Metrics,
    rules::Rule,
};

/// Reads the file now, failing if it is bad, and again whenever it changes. With no file, the defaults hold.
pub fn follow(
    path: Option<PathBuf>,
    own_namespace: Option<String>,
    metrics: Arc<Metrics>,
) -> anyhow::Result<Arc<ArcSwap<Config>>> {
    let current = Arc::new(ArcSwap::from_pointee(Config::default()));
    let slot = current.clone();
    let store = move |mut config: Config| {
        // A file that has lost its contents by accident would switch the mode to `enforce`.
        ensure!(!config.is_blank, "the file is empty; write {{}} to ask for the defaults");
        config.own_namespace.clone_from(&own_namespace);
        slot.store(Arc::new(config));
        Ok(())
    };
    match path {
        Some(path) => {
            let source = path.clone();
            let apply = move |bytes: &Vec<u8>| store(Config::decode(&path, bytes, Rule::accepts)?);
            reload::follow("config", move || config::read(&source), apply, metrics)?;
        }
        None => store(Config::default())?,
    }
    Ok(current)
}
