//! Whether the API server would call Ringfence, and trust it.

use std::sync::Arc;

use k8s_openapi::api::admissionregistration::v1::{
    MutatingWebhookConfiguration, ValidatingWebhookConfiguration, WebhookClientConfig,
};
use kube::{Api, Client};
use rustls::{
    RootCertStore,
    client::{WebPkiServerVerifier, danger::ServerCertVerifier},
    crypto::aws_lc_rs,
    pki_types::{CertificateDer, ServerName, UnixTime, pem::PemObject},
};

use super::api::Error;

/// The state of the two webhook configurations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Registered {
    Yes,
    Neither,
    NoMutating,
    NoValidating,
    /// Both are there, but some webhook's `caBundle` is empty or does not vouch for the certificate.
    Untrusted,
}

/// Reads the configurations of this name. With no `certificate`, any bundle that is not empty passes.
pub async fn read(client: &Client, name: &str, certificate: Option<&[u8]>) -> Result<Registered, Error> {
    let mutating = Api::<MutatingWebhookConfiguration>::all(client.clone()).get_opt(name).await?;
    let validating = Api::<ValidatingWebhookConfiguration>::all(client.clone()).get_opt(name).await?;
    let (mutating, validating) = match (mutating, validating) {
        (Some(mutating), Some(validating)) => {
            (mutating.webhooks.unwrap_or_default(), validating.webhooks.unwrap_or_default())
        }
        (None, Some(_)) => return Ok(Registered::NoMutating),
        (Some(_), None) => return Ok(Registered::NoValidating),
        (None, None) => return Ok(Registered::Neither),
    };
    let mut clients = mutating.iter().map(|it| &it.client_config).chain(validating.iter().map(|it| &it.client_config));
    Ok(if clients.all(|client| trusts(client, certificate).is_some()) {
        Registered::Yes
    } else {
        Registered::Untrusted
    })
}

/// Verifies the certificate as the API server would. `None` if it fails.
fn trusts(webhook: &WebhookClientConfig, certificate: Option<&[u8]>) -> Option<()> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(CertificateDer::pem_slice_iter(&webhook.ca_bundle.as_ref()?.0).flatten());
    let verifier = WebPkiServerVerifier::builder_with_provider(roots.into(), Arc::new(aws_lc_rs::default_provider()))
        .build()
        .ok()?;
    let Some(certificate) = certificate else { return Some(()) };
    let chain = Vec::from_iter(CertificateDer::pem_slice_iter(certificate).flatten());
    let (leaf, intermediates) = chain.split_first()?;
    // Go, unlike this verifier, takes a self-signed CA certificate as a server's if the bundle has that very one.
    if CertificateDer::pem_slice_iter(&webhook.ca_bundle.as_ref()?.0).flatten().any(|trusted| trusted == *leaf) {
        return Some(());
    }
    let host = match &webhook.service {
        Some(service) => format!("{}.{}.svc", service.name, service.namespace),
        None => webhook.url.as_ref()?.parse::<http::Uri>().ok()?.host()?.trim_matches(['[', ']']).to_owned(),
    };
    verifier
        .verify_server_cert(leaf, intermediates, &ServerName::try_from(host).ok()?, &[], UnixTime::now())
        .ok()
        .map(drop)
}
