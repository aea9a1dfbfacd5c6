//! Finds an installed Ringfence from outside, and reads its state. Each part may be missing or forbidden on its own.

use k8s_openapi::api::{
    apps::v1::Deployment,
    core::v1::{ConfigMap, Secret},
};
use kube::{Api, Client, api::ListParams};
use time::OffsetDateTime;

use super::{
    api::Error,
    certificates,
    registration::{self, Registered},
};

const LABEL: &str = "app.kubernetes.io/name=ringfence";
const DEFAULT_NAME: &str = "ringfence";
const DEFAULT_NAMESPACE: &str = "ringfence-system";
const CONFIG_KEY: &str = "config.yaml";

/// The name that the chart gives all its objects, and their namespace.
pub struct Installation {
    client: Client,
    pub namespace: String,
    pub name: String,
    /// `None` if there is none.
    pub deployment: Result<Option<Deployment>, Error>,
}

impl Installation {
    /// Looks for the Deployment in every namespace. Where that shows none, the chart's usual names are assumed.
    pub async fn find(client: &Client) -> Self {
        let everywhere =
            Api::<Deployment>::all(client.clone()).list(&ListParams::default().labels(LABEL).limit(1)).await;
        let found = everywhere.map(|list| list.items.into_iter().next());
        let metadata = found.as_ref().ok().and_then(Option::as_ref).map(|deployment| &deployment.metadata);
        let namespace = metadata.and_then(|it| it.namespace.clone()).unwrap_or(DEFAULT_NAMESPACE.into());
        let name = metadata.and_then(|it| it.name.clone()).unwrap_or(DEFAULT_NAME.into());
        let deployment = match found {
            Ok(found) => Ok(found),
            Err(_) => Api::namespaced(client.clone(), &namespace).get_opt(&name).await.map_err(Error::from),
        };
        Self { client: client.clone(), namespace, name, deployment }
    }

    /// The text of its configuration, or `None` if there is no such ConfigMap or key.
    pub async fn configuration(&self) -> Result<Option<String>, Error> {
        let map = Api::<ConfigMap>::namespaced(self.client.clone(), &self.namespace).get_opt(&self.name).await?;
        Ok(map.and_then(|map| map.data?.remove(CONFIG_KEY)))
    }

    /// Its serving certificate in PEM, from the Secret that its pods mount or else the one that it keeps.
    pub async fn certificate(&self) -> Result<Option<Vec<u8>>, Error> {
        let pod = self.deployment.iter().flatten().find_map(|it| it.spec.as_ref()?.template.spec.as_ref());
        let mut volumes = pod.into_iter().flat_map(|pod| pod.volumes.iter().flatten());
        let mounted = volumes.find_map(|volume| volume.secret.as_ref()?.secret_name.clone());
        let name = mounted.unwrap_or_else(|| format!("{}-tls", self.name));
        let secret = Api::<Secret>::namespaced(self.client.clone(), &self.namespace).get_opt(&name).await?;
        Ok(secret.and_then(|secret| Some(secret.data?.remove("tls.crt")?.0)))
    }

    pub async fn registration(&self, certificate: Option<&[u8]>) -> Result<Registered, Error> {
        registration::read(&self.client, &self.name, certificate).await
    }
}

/// When a certificate in PEM expires.
pub fn expiry(certificate: &[u8]) -> Option<OffsetDateTime> {
    certificates::validity(certificate).map(|validity| validity.end)
}
