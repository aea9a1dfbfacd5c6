//! Reads and writes Ringfence's OpenReports, where that CRD is installed.

use std::collections::BTreeMap;

use kube::{
    Api, Client,
    api::{ApiResource, DeleteParams, DynamicObject, GroupVersionKind, Patch, PatchParams},
};
use serde_json::{Value, json};

use super::{
    api::{self, Error},
    pages,
};

const MANAGED_BY: &str = "app.kubernetes.io/managed-by";
/// A digest of a Report's findings, so that a new writer can tell which are up to date without reading them whole.
const DIGEST: &str = "ringfence/digest";

/// A Report's namespace and name.
pub type ReportKey = (String, String);

/// The Reports that Ringfence has made.
pub struct Reports {
    client: Client,
    resource: ApiResource,
}

impl Reports {
    pub fn new(client: Client) -> Self {
        Self { client, resource: ApiResource::from_gvk(&GroupVersionKind::gvk("openreports.io", "v1alpha1", "Report")) }
    }

    /// The digest of each, or `None` if the cluster has no such kind.
    pub async fn list(&self) -> Result<Option<BTreeMap<ReportKey, String>>, Error> {
        let api = Api::<DynamicObject>::all_with(self.client.clone(), &self.resource);
        let (mut digests, ours) = (BTreeMap::new(), format!("{MANAGED_BY}=ringfence"));
        let listed = pages::each_metadata(&api, &ours, |metadata| {
            let digest = metadata.annotations.and_then(|mut all| all.remove(DIGEST)).unwrap_or_default();
            digests.insert((metadata.namespace.unwrap_or_default(), metadata.name.unwrap_or_default()), digest);
        });
        match listed.await {
            Err(error) if error.code() == Some(404) => Ok(None),
            listed => listed.map(|()| Some(digests)),
        }
    }

    /// Creates or replaces one. `report` has its fields and its owner, and gets the rest of its metadata here.
    pub async fn apply(&self, (namespace, name): &ReportKey, digest: &str, mut report: Value) -> Result<(), Error> {
        report["apiVersion"] = self.resource.api_version.as_str().into();
        report["kind"] = self.resource.kind.as_str().into();
        report["metadata"]["name"] = name.as_str().into();
        report["metadata"]["labels"] = json!({MANAGED_BY: "ringfence"});
        report["metadata"]["annotations"] = json!({DIGEST: digest});
        self.within(namespace)?
            .patch_metadata(name, &PatchParams::apply("ringfence").force(), &Patch::Apply(report))
            .await?;
        Ok(())
    }

    /// One that is gone already, as it is once its object is, counts as deleted.
    pub async fn delete(&self, (namespace, name): &ReportKey) -> Result<(), Error> {
        match self.within(namespace)?.delete(name, &DeleteParams::default()).await.map_err(Error::from) {
            Err(error) if error.code() == Some(404) => Ok(()),
            deleted => deleted.map(drop),
        }
    }

    fn within(&self, namespace: &str) -> Result<Api<DynamicObject>, Error> {
        Ok(Api::namespaced_with(self.client.clone(), api::checked(namespace)?, &self.resource))
    }
}
