//! Lists the metadata of Ringfence's own Events and Reports, of which a cluster may have tens of thousands.

use std::{fmt::Debug, time::Duration};

use kube::{
    Api,
    api::{ListParams, ObjectMeta},
};
use serde::de::DeserializeOwned;
use tokio::time::timeout;

use super::api::Error;

const PAGE: u32 = 500;
/// For each page. The whole list takes as long as it must.
const PAGE_TIMEOUT: Duration = Duration::from_secs(30);

/// Hands over the metadata of each object that a label selector matches.
pub async fn each_metadata<K: Clone + DeserializeOwned + Debug>(
    api: &Api<K>,
    labels: &str,
    mut each: impl FnMut(ObjectMeta),
) -> Result<(), Error> {
    let mut params = ListParams::default().labels(labels).limit(PAGE);
    loop {
        let page = timeout(PAGE_TIMEOUT, api.list_metadata(&params)).await??;
        page.items.into_iter().for_each(|object| each(object.metadata));
        params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
        if params.continue_token.is_none() {
            return Ok(());
        }
    }
}
