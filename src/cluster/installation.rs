//! Finds an installed Ringfence from outside, and reads its state. Each part may be missing or forbidden on its own.

use k8s_openapi::api::{
    admissionregistration::v1::ValidatingWebhookConfiguration,
    apps::v1::Deployment,
    core::v1::{ConfigMap, Secret},
    rbac::v1::ClusterRoleBinding,
};
use kube::{Api, Client, api::ListParams};

use super::{
    api::Error,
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
    /// Goes by the chart's cluster-wide objects, which no tenant can write, and else by its usual names.
    pub async fn find(client: &Client) -> Self {
        let found = match registered_service(client).await {
            Some(service) => Some(service),
            None => bound_account(client).await,
        };
        let (namespace, name) = found.unwrap_or((DEFAULT_NAMESPACE.into(), DEFAULT_NAME.into()));
        let deployment = Api::namespaced(client.clone(), &namespace).get_opt(&name).await.map_err(Error::from);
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

/// The namespace and name of the Service that the API server calls.
async fn registered_service(client: &Client) -> Option<(String, String)> {
    let labelled = ListParams::default().labels(LABEL);
    let registrations = Api::<ValidatingWebhookConfiguration>::all(client.clone()).list(&labelled).await.ok()?;
    let mut webhooks = registrations.into_iter().flat_map(|registration| registration.webhooks.unwrap_or_default());
    webhooks.find_map(|webhook| webhook.client_config.service).map(|service| (service.namespace, service.name))
}

/// The namespace and name of the ServiceAccount. Its binding stays when the registration is deleted in an emergency.
async fn bound_account(client: &Client) -> Option<(String, String)> {
    let bindings =
        Api::<ClusterRoleBinding>::all(client.clone()).list(&ListParams::default().labels(LABEL)).await.ok()?;
    let mut subjects = bindings.into_iter().flat_map(|binding| binding.subjects.unwrap_or_default());
    subjects.find_map(|subject| Some((subject.namespace?, subject.name)))
}
