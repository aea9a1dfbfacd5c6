//! Lists a live cluster for `audit` and `explain`.

use std::{
    env,
    io::{IsTerminal, Write, stderr},
    path::PathBuf,
};

use anyhow::{Context, Result, bail};
use kube::{
    Client,
    config::{KubeConfigOptions, Kubeconfig},
};

use super::survey::Survey;
use crate::{
    cluster::api::{Collection, Error, Item, KINDS, check_server},
    index::Reduced,
    manifests::Problem,
    model::{Kind, Object},
};

const PROGRESS_EVERY: usize = 500;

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

#[derive(Default)]
pub struct Listing {
    /// `None` for all of them.
    pub namespace: Option<String>,
    pub objects: usize,
    /// The namespace, name and JSON of each, to be judged once the index is full.
    pub services: Vec<(String, String, String)>,
    /// The JSON of each finished JobSet that has no TTL.
    pub job_sets: Vec<String>,
    pub problems: Vec<Problem>,
}

impl Access {
    /// Fills the survey's index, and shows each object to `see`.
    pub fn list(
        &self,
        everywhere: bool,
        survey: &mut Survey<'_>,
        see: impl FnMut(Kind, &Object<'_>),
    ) -> Result<Listing> {
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
            let config = self.config().await.context("cannot load a kubeconfig")?;
            let namespace =
                (!everywhere).then(|| self.namespace.clone().unwrap_or_else(|| config.default_namespace.clone()));
            let url = config.cluster_url.to_string();
            let mut lister = Lister { survey, see, listing: Listing { namespace, ..Listing::default() } };
            let listed = lister.all(&Client::try_from(config)?).await;
            progress("");
            listed.with_context(|| format!("cannot list the cluster at {url}"))?;
            Ok(lister.listing)
        })
    }

    async fn config(&self) -> Result<kube::Config> {
        let options = KubeConfigOptions { context: self.context.clone(), ..KubeConfigOptions::default() };
        let kubeconfig = match (&self.kubeconfig, default_kubeconfigs()) {
            (Some(path), _) => Kubeconfig::read_from(path)?,
            (None, paths) if paths.is_empty() => {
                let in_pod = kube::Config::incluster().ok().filter(|_| self.context.is_none());
                return in_pod.context("there is none at $KUBECONFIG or ~/.kube/config; name one with --kubeconfig");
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

struct Lister<'a, 'c, F> {
    survey: &'a mut Survey<'c>,
    see: F,
    listing: Listing,
}

impl<F: FnMut(Kind, &Object<'_>)> Lister<'_, '_, F> {
    async fn all(&mut self, client: &Client) -> Result<()> {
        let mut missing = Vec::new();
        let namespace = self.listing.namespace.clone();
        for kind in KINDS {
            progress(&format!("Listing {} ...", kind.plural()));
            let only = namespace.as_deref().filter(|_| kind == Kind::Namespace);
            let listed = match (Collection::find(client, kind, namespace.as_deref()).await?, only) {
                (None, _) => Ok(()),
                (Some(collection), None) => collection.list(|item| self.store(kind, &item)).await.map(drop),
                (Some(collection), Some(name)) => match collection.get(name).await {
                    Ok(Some(json)) => Item::decode(&json).map(|item| self.store(kind, &item)).map_err(Error::from),
                    Ok(None) => bail!("it has no namespace {name:?}"),
                    Err(error) => Err(error),
                },
            };
            if listed.as_ref().is_err_and(|error| error.code() == Some(403)) {
                self.survey.index.set_known(kind, false);
                let resource = [kind.plural().as_str(), kind.group()].join(".");
                missing.push(format!(
                    "{} {}",
                    if only.is_some() { "get" } else { "list" },
                    resource.trim_end_matches('.')
                ));
            } else {
                listed?;
            }
        }
        if !missing.is_empty() {
            let scope = namespace.map_or_else(|| "cluster".into(), |namespace| format!("namespace {namespace}"));
            let cause = format!("these rights are missing: {}", missing.join(", "));
            self.listing.problems.push(Problem { file: scope.into(), line: None, cause });
        }
        Ok(())
    }

    fn store(&mut self, kind: Kind, item: &Item<'_>) {
        self.listing.objects += 1;
        if self.listing.objects.is_multiple_of(PROGRESS_EVERY) {
            progress(&format!("Listing {} ... {} objects so far", kind.plural(), self.listing.objects));
        }
        match &item.object {
            Ok(object) => {
                (self.see)(kind, object);
                self.survey.index.put(kind, &item.namespace, &item.name, Reduced::new(kind, object, &[]));
                if kind == Kind::Service {
                    self.listing.services.push((item.namespace.to_string(), item.name.to_string(), item.json.into()));
                }
                if kind == Kind::JobSet
                    && object.is_finished_job()
                    && object.ttl().is_none()
                    && !object.is_terminating()
                {
                    self.listing.job_sets.push(item.json.into());
                }
            }
            Err(error) => {
                let file = format!("{kind} {}/{}", &*item.namespace, &*item.name).into();
                self.listing.problems.push(Problem { file, line: None, cause: error.to_string() });
            }
        }
    }
}

/// Rewrites one line of a terminal.
fn progress(text: &str) {
    if stderr().is_terminal() {
        let _ = write!(stderr(), "\r{:60}\r{text}", "");
    }
}
