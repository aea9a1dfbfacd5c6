//! The `caBundle` of both webhook configurations. No other field is touched: Helm, Argo CD and
//! AKS each have a claim on those.

use base64::{Engine, prelude::BASE64_STANDARD};
use kube::{
    Client,
    api::{Patch, PatchParams},
    core::Request,
};
use serde::Deserialize;
use serde_json::json;

use crate::{
    cluster::api::{Collection, Error},
    decode::Metadata,
};

pub const URLS: [&str; 2] = [
    "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations",
    "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations",
];

#[derive(Deserialize)]
#[serde(bound = "'de: 'a")]
struct Configuration<'a> {
    metadata: Metadata<'a>,
    #[serde(default)]
    webhooks: Vec<Webhook>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Webhook {
    name: String,
    client_config: ClientConfig,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ClientConfig {
    ca_bundle: Option<String>,
}

/// The URL and JSON of those that exist. They are absent during an install, and after the
/// emergency switch.
pub async fn read(client: &Client, name: &str) -> Result<Vec<(&'static str, String)>, Error> {
    let mut found = Vec::new();
    for url in URLS {
        found.extend(Collection::named(client, url, name).get(name).await?.map(|json| (url, json)));
    }
    Ok(found)
}

/// Returns whether any needed it. Fails with a conflict if one has changed since it was read.
pub async fn publish(client: &Client, name: &str, read: &[(&str, String)], bundle: &str) -> Result<bool, Error> {
    let bundle = BASE64_STANDARD.encode(bundle);
    let mut patched = false;
    for (url, json) in read {
        let Configuration { metadata, webhooks } = serde_json::from_str(json)?;
        let stale = webhooks.iter().filter(|webhook| webhook.client_config.ca_bundle.as_ref() != Some(&bundle));
        let stale: Vec<_> = stale.map(|it| json!({"name": it.name, "clientConfig": {"caBundle": bundle}})).collect();
        if !stale.is_empty() {
            let order: Vec<_> = webhooks.iter().map(|webhook| json!({"name": webhook.name})).collect();
            let metadata = json!({"resourceVersion": &*metadata.resource_version});
            let patch = json!({"metadata": metadata, "$setElementOrder/webhooks": order, "webhooks": stale});
            let params = PatchParams { field_manager: Some("ringfence".into()), ..PatchParams::default() };
            client.request_text(Request::new(*url).patch(name, &params, &Patch::Strategic(patch))?).await?;
            patched = true;
        }
    }
    Ok(patched)
}
