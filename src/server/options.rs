//! The flags of `ringfence serve`.

use std::{
    env,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs},
    path::PathBuf,
    time::Duration,
};

use anyhow::Context;
use kube::config::{KubeConfigOptions, Kubeconfig};
use tracing::level_filters::LevelFilter;

use crate::cluster::{api, certificates::Policy};

/// Where the server listens, which cluster it watches, and where its certificate comes from.
#[derive(Debug, clap::Args)]
pub struct Options {
    /// Where to serve /mutate and /validate, over TLS [default: :10250 in a pod, else 127.0.0.1:8443]
    #[arg(long, value_name = "ADDR", value_parser = address)]
    listen: Option<Address>,
    /// Where to serve /healthz, /readyz and /metrics [default: :8080 in a pod, else 127.0.0.1:8080]
    #[arg(long, value_name = "ADDR", value_parser = address)]
    admin_listen: Option<Address>,
    /// The configuration file, read again whenever it changes
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// The cluster to watch. Without this, a pod uses its service account, and anything else no cluster
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The namespace that Ringfence runs in, which is exempt and has the Lease [default: the pod's]
    #[arg(long, value_name = "NAME")]
    namespace: Option<String>,
    /// The least severe log lines to write: error, warn, info or debug
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    pub log_level: LevelFilter,

    /// A serving certificate of your own, in PEM, read again whenever it changes
    #[arg(long, value_name = "FILE", requires = "tls_key", help_heading = CERTIFICATES)]
    pub tls_cert: Option<PathBuf>,
    /// Its private key, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert", help_heading = CERTIFICATES)]
    pub tls_key: Option<PathBuf>,
    /// Accept only clients with a certificate from one of these CAs, in PEM, read again whenever it changes
    #[arg(long, value_name = "FILE", help_heading = CERTIFICATES)]
    pub client_ca: Option<PathBuf>,
    /// Keep a CA and a serving certificate in this Secret, and the caBundles right
    #[arg(long, value_name = "NAME", conflicts_with = "tls_cert", help_heading = CERTIFICATES)]
    pub tls_secret: Option<String>,
    /// With --tls-secret: the Service that the API server calls
    #[arg(long, value_name = "NAME", default_value = "ringfence", help_heading = CERTIFICATES)]
    pub service: String,
    /// The name of both webhook configurations, and of the Lease
    #[arg(long, value_name = "NAME", default_value = "ringfence", help_heading = CERTIFICATES)]
    pub webhook_configuration: String,
    /// How long a serving certificate that Ringfence makes is valid
    #[arg(long, value_name = "TIME", default_value = "90d", value_parser = lifetime, help_heading = CERTIFICATES)]
    certificate_lifetime: Duration,
    /// How long a CA that Ringfence makes is valid
    #[arg(long, value_name = "TIME", default_value = "3650d", value_parser = lifetime, help_heading = CERTIFICATES)]
    ca_lifetime: Duration,
}

const CERTIFICATES: &str = "Certificates";

/// The socket addresses to try, in turn.
#[derive(Clone, Debug)]
pub struct Address(pub Vec<SocketAddr>);

impl Address {
    /// IPv6 first, which on Linux takes IPv4 too.
    fn everywhere(port: u16) -> Self {
        Self(vec![(Ipv6Addr::UNSPECIFIED, port).into(), (Ipv4Addr::UNSPECIFIED, port).into()])
    }

    fn default(in_pod: u16, elsewhere: u16) -> Self {
        if is_in_pod() { Self::everywhere(in_pod) } else { Self(vec![(Ipv4Addr::LOCALHOST, elsewhere).into()]) }
    }
}

impl Options {
    pub fn listen(&self) -> Address {
        self.listen.clone().unwrap_or_else(|| Address::default(10250, 8443))
    }

    pub fn admin_listen(&self) -> Address {
        self.admin_listen.clone().unwrap_or_else(|| Address::default(8080, 8080))
    }

    /// Never `$KUBECONFIG` or `~/.kube/config`: trying Ringfence out must not touch a real cluster.
    pub async fn cluster(&self) -> anyhow::Result<Option<kube::Config>> {
        let mut cluster = self.load_cluster().await?;
        if let Some(config) = &mut cluster {
            // kube would retry a 429, 503 or 504 for over a minute, and the index would pass for up to date meanwhile.
            config.default_retry = false;
            // Within a cluster, compression costs the API server more than it saves.
            config.disable_compression = true;
        }
        Ok(cluster)
    }

    async fn load_cluster(&self) -> anyhow::Result<Option<kube::Config>> {
        let Some(path) = &self.kubeconfig else {
            return is_in_pod()
                .then(kube::Config::incluster)
                .transpose()
                .context("cannot use the pod's service account");
        };
        let load = async {
            let kubeconfig = Kubeconfig::read_from(path)?;
            let config = kube::Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await?;
            api::check_server(&config).map(|()| config)
        };
        load.await.map(Some).with_context(|| format!("cannot use the kubeconfig {}", path.display()))
    }

    pub fn own_namespace(&self, cluster: Option<&kube::Config>) -> Option<String> {
        let is_installed = self.kubeconfig.is_none() || self.tls_secret.is_some();
        let default = if is_installed { cluster.map(|cluster| &cluster.default_namespace) } else { None };
        self.namespace.as_ref().or(default).cloned()
    }

    pub fn certificate_policy(&self, names: Vec<String>) -> Policy {
        Policy { names, lifetime: self.certificate_lifetime, ca_lifetime: self.ca_lifetime }
    }
}

fn is_in_pod() -> bool {
    env::var_os("KUBERNETES_SERVICE_HOST").is_some_and(|host| !host.is_empty())
}

fn address(text: &str) -> Result<Address, String> {
    let parsed = match text.strip_prefix(':') {
        Some(port) => port.parse().map(Address::everywhere).ok(),
        None => text.to_socket_addrs().map(|addresses| Address(addresses.collect())).ok(),
    };
    parsed.ok_or_else(|| "write HOST:PORT, or :PORT for every interface".into())
}

fn lifetime(text: &str) -> Result<Duration, String> {
    let allowed = Duration::from_secs(10)..=Duration::from_secs(100 * 365 * 86_400);
    let lifetime = humantime::parse_duration(text).map_err(|error| error.to_string())?;
    if allowed.contains(&lifetime) { Ok(lifetime) } else { Err("it must be between 10s and 100 years".into()) }
}
