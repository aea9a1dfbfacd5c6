//! The serving certificate, which can be replaced while connections come in.

use std::{path::PathBuf, sync::Arc};

use anyhow::{Context, ensure};
use arc_swap::{ArcSwap, ArcSwapOption};
use kube::Client;
use rustls::{
    RootCertStore, ServerConfig,
    crypto::aws_lc_rs,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::{ClientHello, ResolvesServerCert, WebPkiClientVerifier},
    sign::CertifiedKey,
};
use time::OffsetDateTime;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::{Accept, TlsAcceptor};
use tracing::{info, warn};

use super::{Options, reload};
use crate::{
    cluster::certificates::{self, Material, Names},
    metrics::Metrics,
};

/// The certificate and key that new connections get.
#[derive(Debug)]
pub struct Certificate {
    current: ArcSwapOption<CertifiedKey>,
    /// Its chain, to verify against the registration.
    pem: ArcSwapOption<Vec<u8>>,
    metrics: Arc<Metrics>,
}

impl Certificate {
    /// From files, from a Secret that Ringfence keeps, or made for this run alone.
    pub fn provide(
        options: &Options,
        cluster: Option<(Client, String)>,
        metrics: &Arc<Metrics>,
    ) -> anyhow::Result<Arc<Self>> {
        let this =
            Arc::new(Self { current: ArcSwapOption::empty(), pem: ArcSwapOption::empty(), metrics: metrics.clone() });
        if let Some((certificate, key)) = options.tls_cert.clone().zip(options.tls_key.clone()) {
            this.follow_files(certificate, key)?;
        } else if let Some(secret) = options.tls_secret.clone() {
            let (client, namespace) =
                cluster.context("--tls-secret needs a cluster: run in a pod, or give --kubeconfig")?;
            let policy = options.certificate_policy(vec![format!("{}.{namespace}.svc", options.service)]);
            let names = Names { namespace, secret, registration: options.webhook_configuration.clone() };
            let shared = this.clone();
            tokio::spawn(certificates::keep(client, names, policy, metrics.clone(), move |material| {
                shared.adopt(material)
            }));
        } else {
            let policy = options.certificate_policy(["localhost", "127.0.0.1", "::1"].map(String::from).into());
            let material = Material::new(&policy, OffsetDateTime::now_utc())?;
            this.set(material.certificate.as_bytes(), material.key.as_bytes())?;
            warn!("no client will trust this certificate; an API server needs --tls-cert or --tls-secret");
        }
        Ok(this)
    }

    /// Keeps the present pair unless the new one is whole, and its two halves belong together.
    pub fn set(&self, certificate: &[u8], key: &[u8]) -> anyhow::Result<()> {
        let chain = certificates_in(certificate)?;
        let validity = certificates::validity(certificate).context("the certificate is not valid X.509")?;
        let key = PrivateKeyDer::from_pem_slice(key).context("the key is not an unencrypted private key in PEM")?;
        let pair = CertifiedKey::from_der(chain, key, &aws_lc_rs::default_provider());
        let pair = pair.context("the key is damaged, or is not the certificate's")?;
        let is_expired = validity.end < OffsetDateTime::now_utc();
        ensure!(!is_expired || !self.is_loaded(), "the certificate expired at {}", validity.end);
        self.current.store(Some(Arc::new(pair)));
        self.pem.store(Some(Arc::new(certificate.into())));
        self.metrics.certificate_expiry.set(validity.end.unix_timestamp());
        info!(expires = %validity.end, "serving a certificate");
        Ok(())
    }

    pub fn pem(&self) -> Option<Arc<Vec<u8>>> {
        self.pem.load_full()
    }

    pub fn is_loaded(&self) -> bool {
        self.current.load().is_some()
    }

    fn follow_files(self: &Arc<Self>, certificate: PathBuf, key: PathBuf) -> anyhow::Result<()> {
        let files = format!("cannot use {} with {}", certificate.display(), key.display());
        let this = self.clone();
        let apply = move |(certificate, key): &(Vec<u8>, Vec<u8>)| this.set(certificate, key).context(files.clone());
        let read = move || Ok((reload::read(&certificate)?, reload::read(&key)?));
        reload::follow("certificate", read, apply, self.metrics.clone())
    }

    /// Serves the pair that the Secret now holds.
    fn adopt(&self, material: &Material) {
        let set = self.set(material.certificate.as_bytes(), material.key.as_bytes());
        reload::report("certificate", set, &self.metrics);
    }
}

impl ResolvesServerCert for Certificate {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        self.current.load_full()
    }
}

/// Accepts TLS, under a client CA that can be replaced too.
#[derive(Clone)]
pub struct Acceptor(Arc<ArcSwap<ServerConfig>>);

impl Acceptor {
    pub fn new(certificate: Arc<Certificate>, client_ca: Option<PathBuf>) -> anyhow::Result<Self> {
        let this = Self(Arc::new(ArcSwap::from_pointee(server_config(certificate.clone(), None)?)));
        if let Some(path) = client_ca {
            let (slot, metrics) = (this.0.clone(), certificate.metrics.clone());
            let file = format!("cannot use the client CA {}", path.display());
            let apply = move |pem: &Vec<u8>| {
                slot.store(server_config(certificate.clone(), Some(pem)).context(file.clone())?.into());
                Ok(())
            };
            reload::follow("client_ca", move || reload::read(&path), apply, metrics)?;
        }
        Ok(this)
    }

    pub fn accept<S: AsyncRead + AsyncWrite + Unpin>(&self, stream: S) -> Accept<S> {
        TlsAcceptor::from(self.0.load_full()).accept(stream)
    }
}

fn server_config(certificate: Arc<Certificate>, client_ca: Option<&[u8]>) -> anyhow::Result<ServerConfig> {
    let provider = Arc::new(aws_lc_rs::default_provider());
    let verifier = match client_ca {
        Some(pem) => {
            let mut roots = RootCertStore::empty();
            certificates_in(pem)?.into_iter().try_for_each(|ca| roots.add(ca))?;
            WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone()).build()?
        }
        None => WebPkiClientVerifier::no_client_auth(),
    };
    let builder = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    let mut config = builder.with_client_cert_verifier(verifier).with_cert_resolver(certificate);
    config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
    Ok(config)
}

fn certificates_in(pem: &[u8]) -> anyhow::Result<Vec<CertificateDer<'static>>> {
    let chain: Vec<_> =
        CertificateDer::pem_slice_iter(pem).collect::<Result<_, _>>().context("the certificate is not PEM")?;
    ensure!(!chain.is_empty(), "the file has no certificate in PEM");
    Ok(chain)
}
