//! Has the user's own Helm pull remote charts. Nothing else here reaches for a chart repository.

use std::{
    collections::HashMap,
    fs, io,
    path::{Path, PathBuf},
    process::Command,
    sync::{Arc, OnceLock},
};

use etcetera::BaseStrategy;
use nodejs_semver::Version;
use parking_lot::Mutex;
use tempfile::TempDir;

use super::program::{self, Failure};
use crate::{files::options::Options, text};

/// A chart in a chart repository or a registry.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Remote {
    pub repository: String,
    pub name: String,
    /// One version, a range, or nothing for the newest.
    pub version: String,
}

/// The chart's folder, and what keeps that if it is not in the cache.
type Pulled = Result<(PathBuf, Option<TempDir>), String>;

/// Pulls each chart once in a run.
#[derive(Default)]
pub struct Puller(Mutex<HashMap<Remote, Arc<OnceLock<Pulled>>>>);

impl Puller {
    pub fn folder_of(&self, remote: &Remote, options: &Options<'_>) -> Result<PathBuf, Failure> {
        let Remote { repository, name, .. } = remote;
        if !options.fetch {
            return Err(Failure::Other(format!("it needs the chart {name} from {repository}, which --fetch pulls")));
        }
        let once = self.0.lock().entry(remote.clone()).or_default().clone();
        match once.get_or_init(|| pull(remote, options).map_err(|failure| failure.to_string())) {
            Ok((folder, _)) => Ok(folder.clone()),
            Err(cause) => Err(Failure::Other(format!("cannot pull {name} from {repository}: {cause}"))),
        }
    }
}

/// A range may mean another version tomorrow, so only a chart of one version is kept in the cache.
fn pull(remote: &Remote, options: &Options<'_>) -> anyhow::Result<(PathBuf, Option<TempDir>)> {
    let cache = etcetera::choose_base_strategy()?.cache_dir().join("ringfence/charts");
    let kept = cache.join(text::digest(&[&*remote.repository, &remote.name, &remote.version].join("\n"), 16));
    if kept.is_dir() {
        return Ok((kept, None));
    }
    fs::create_dir_all(&cache)?;
    let scratch = TempDir::new_in(&cache)?;
    let mut helm = Command::new("helm");
    helm.args(["pull", "--untar", "--untardir"]).arg(scratch.path()).args(arguments(remote)?);
    program::output_of(&mut helm, options.render_timeout)?;
    let folder = only_chart_in(scratch.path())?;
    // Another run may have got there first, with the same chart.
    if Version::parse(&remote.version).is_ok() && (fs::rename(&folder, &kept).is_ok() || kept.is_dir()) {
        return Ok((kept, None));
    }
    Ok((folder, Some(scratch)))
}

/// Any other scheme would have Helm start a plugin.
fn arguments(Remote { repository, name, version }: &Remote) -> anyhow::Result<Vec<String>> {
    let version = format!("--version={version}");
    let alias = repository.strip_prefix('@').or(repository.strip_prefix("alias:"));
    anyhow::ensure!(!name.contains(':') && !alias.is_some_and(|it| it.contains(':')), "that is no chart's name");
    Ok(match (alias, repository.split_once("://")) {
        (Some(alias), _) => vec![version, "--".into(), format!("{alias}/{name}")],
        (None, Some(("oci", _))) => vec![version, "--".into(), format!("{}/{name}", repository.trim_end_matches('/'))],
        (None, Some(("http" | "https", _))) => vec![version, format!("--repo={repository}"), "--".into(), name.clone()],
        (None, _) => anyhow::bail!("only http, https and oci repositories are pulled from"),
    })
}

fn only_chart_in(folder: &Path) -> io::Result<PathBuf> {
    let mut folders = fs::read_dir(folder)?.flatten().map(|entry| entry.path());
    folders.find(|it| it.join("Chart.yaml").is_file()).ok_or(io::Error::other("Helm unpacked no chart"))
}
