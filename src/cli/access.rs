//! Finds the cluster that `audit` and `explain` look at, as kubectl would.

use std::{env, path::PathBuf};

use anyhow::{Context, Result, bail};
use kube::{
    Client,
    config::{KubeConfigOptions, Kubeconfig},
};

use super::output;
use crate::{
    cluster::{Listing, Scope, api::check_server},
    decode::Object,
    index::Index,
    kinds::Kind,
};

/// kubectl's flags, with its defaults.
#[derive(clap::Args)]
pub struct Access {
    /// The kubeconfig to use [default: $KUBECONFIG, else ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context [default: its current one]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// The namespace [default: the context's]
    #[arg(short, long, value_name = "NAME")]
    pub namespace: Option<String>,
}

impl Access {
    /// Lists the chosen namespace, or all of them, and shows each object to `see` on its way into the index. The kinds
    /// in `everywhere` are listed in all namespaces if the rights allow it.
    pub fn list(
        &self,
        all_namespaces: bool,
        everywhere: &[Kind],
        see: impl FnMut(&Index, Kind, &Object<'_>),
    ) -> Result<Listing> {
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
            let config = self.config().await.context("cannot load a kubeconfig")?;
            let namespace = self.namespace.clone().unwrap_or_else(|| config.default_namespace.clone());
            let scope = Scope { namespace: (!all_namespaces).then_some(&namespace), everywhere };
            let url = config.cluster_url.to_string();
            let listing = Listing::read(&Client::try_from(config)?, scope, see, output::progress).await;
            output::progress("");
            listing.with_context(|| format!("cannot list the cluster at {url}"))
        })
    }

    async fn config(&self) -> Result<kube::Config> {
        let options = KubeConfigOptions { context: self.context.clone(), ..KubeConfigOptions::default() };
        let kubeconfig = match (&self.kubeconfig, default_kubeconfigs()) {
            (Some(path), _) => Kubeconfig::read_from(path)?,
            (None, paths) if paths.is_empty() => {
                if self.context.is_none()
                    && let Ok(in_pod) = kube::Config::incluster()
                {
                    return Ok(in_pod);
                }
                bail!("there is none at $KUBECONFIG or ~/.kube/config; name one with --kubeconfig");
            }
            (None, paths) => {
                paths.iter().try_fold(Kubeconfig::default(), |all, path| all.merge(Kubeconfig::read_from(path)?))?
            }
        };
        let config = kube::Config::from_custom_kubeconfig(kubeconfig, &options).await?;
        check_server(&config)?;
        Ok(config)
    }
}

/// The files that kubectl would read. It passes over those that don't exist.
fn default_kubeconfigs() -> Vec<PathBuf> {
    let paths = match env::var_os("KUBECONFIG").filter(|list| !list.is_empty()) {
        Some(list) => env::split_paths(&list).collect(),
        None => Vec::from_iter(env::home_dir().map(|home| home.join(".kube").join("config"))),
    };
    paths.into_iter().filter(|path| path.exists()).collect()
}
