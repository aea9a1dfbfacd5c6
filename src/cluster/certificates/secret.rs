//! The Secret that holds the certificates. Its keys are a stored format: later releases read them.

use std::hash::{BuildHasher, RandomState};

use k8s_openapi::{ByteString, api::core::v1::Secret};
use kube::{
    Api, Client,
    api::{ObjectMeta, Patch, PatchParams, PostParams},
};

use super::{Material, Names};
use crate::cluster::api::Error;

const KEYS: [&str; 4] = ["ca.crt", "ca.key", "tls.crt", "tls.key"];

pub async fn read(client: &Client, names: &Names) -> Result<(Option<Secret>, Option<Material>), Error> {
    let api = Api::<Secret>::namespaced(client.clone(), &names.namespace);
    let secret = api.get_opt(&names.secret).await?;
    let material = secret.as_ref().and_then(|secret| secret.data.as_ref()).map(|data| {
        let text = |key| data.get(key).map(|bytes| String::from_utf8_lossy(&bytes.0).into_owned());
        let [bundle, ca_key, certificate, key] = KEYS.map(|key| text(key).unwrap_or_default());
        Material { bundle, ca_key, certificate, key }
    });
    Ok((secret, material))
}

/// Fails with a conflict unless the Secret is still as it was read.
pub async fn write(client: &Client, names: &Names, read: Option<Secret>, material: &Material) -> Result<(), Error> {
    let api = Api::<Secret>::namespaced(client.clone(), &names.namespace);
    let values = [&material.bundle, &material.ca_key, &material.certificate, &material.key];
    let data = KEYS.into_iter().zip(values).map(|(key, value)| (key.to_owned(), ByteString(value.clone().into())));
    if let Some(mut secret) = read {
        secret.data.get_or_insert_default().extend(data);
        let params = PostParams { field_manager: Some("ringfence".into()), ..PostParams::default() };
        api.replace(&names.secret, &params, &secret).await?;
        return Ok(());
    }
    let labels = [("app.kubernetes.io/name".into(), "ringfence".into())].into();
    let metadata = ObjectMeta { name: Some(names.secret.clone()), labels: Some(labels), ..ObjectMeta::default() };
    let secret =
        Secret { metadata, type_: Some("kubernetes.io/tls".into()), data: Some(data.collect()), ..Secret::default() };
    // RBAC can limit an apply to one name, but not a POST. Under a manager that nobody else
    // has, an apply conflicts with a Secret that has appeared meanwhile, just as a POST would.
    let manager = format!("ringfence-{:x}", RandomState::new().hash_one(()));
    api.patch(&names.secret, &PatchParams::apply(&manager), &Patch::Apply(&secret)).await?;
    Ok(())
}
