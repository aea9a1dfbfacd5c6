//! Fills an index from one list of each kind, for the commands that look at a cluster once.

use anyhow::{Result, bail};
use kube::Client;

use super::api::{Collection, Error, Item};
use crate::{
    decode::Object,
    index::{Index, Problem, Reduced},
    kinds::Kind,
};

const PROGRESS_EVERY: usize = 500;

/// A cluster, or one namespace of it, as it was listed.
#[derive(Default)]
pub struct Listing {
    /// `None` for all of them.
    pub namespace: Option<String>,
    pub index: Index,
    /// How many objects were listed.
    pub objects: usize,
    /// What could not be read, and is needed for a verdict.
    pub problems: Vec<Problem>,
    /// What could not be read, and can be done without.
    pub skipped: Vec<Problem>,
}

impl Listing {
    /// Lists the kinds in the order of their table. `see` gets each object, and the index as it is by then.
    pub async fn read(
        client: &Client,
        namespace: Option<String>,
        mut see: impl FnMut(&Index, Kind, &Object<'_>),
        progress: impl Fn(&str),
    ) -> Result<Self> {
        let mut listing = Self { namespace: namespace.clone(), ..Self::default() };
        let mut forbidden = Vec::new();
        for kind in Kind::ALL {
            progress(&format!("Listing {} ...", kind.resource()));
            let Some(collection) = Collection::find(client, kind, namespace.as_deref()).await? else { continue };
            let mut store = |item: Item<'_>| {
                listing.store(kind, &item, &mut see);
                if listing.objects.is_multiple_of(PROGRESS_EVERY) {
                    progress(&format!("Listing {} ... {} objects so far", kind.resource(), listing.objects));
                }
            };
            let listed = match &namespace {
                // A tenant may read their own Namespace, but not list them all.
                Some(name) if kind == Kind::Namespace => match collection.get(name).await {
                    Ok(Some(json)) => Item::decode(&json).map(&mut store).map_err(Error::from),
                    Ok(None) => bail!("it has no namespace {name:?}"),
                    Err(error) => Err(error),
                },
                _ => collection.list(store).await.map(drop),
            };
            if listed.as_ref().is_err_and(|error| error.code() == Some(403)) {
                listing.index.set_known(kind, false);
                forbidden.push(kind);
            } else {
                listed?;
            }
        }
        let (optional, needed): (Vec<_>, Vec<_>) = forbidden.into_iter().partition(|kind| kind.has_optional_rights());
        listing.problems.extend(listing.missing_rights(&needed));
        listing.skipped.extend(listing.missing_rights(&optional));
        Ok(listing)
    }

    fn store(&mut self, kind: Kind, item: &Item<'_>, see: &mut impl FnMut(&Index, Kind, &Object<'_>)) {
        self.objects += 1;
        match &item.object {
            Ok(object) => {
                see(&self.index, kind, object);
                self.index.put(kind, &item.namespace, &item.name, Reduced::new(kind, object, &[]));
            }
            Err(error) => {
                let source = format!("{kind} {}/{}", &*item.namespace, &*item.name).into();
                self.problems.push(Problem { source, line: None, cause: error.to_string() });
            }
        }
    }

    /// Names the rights that these kinds need, if there are any.
    fn missing_rights(&self, kinds: &[Kind]) -> Option<Problem> {
        let right = |kind: &Kind| {
            let verb = if *kind == Kind::Namespace && self.namespace.is_some() { "get" } else { "list" };
            format!("{verb} {}.{}", kind.resource(), kind.group()).trim_end_matches('.').to_owned()
        };
        let scope = self.namespace.as_ref().map_or_else(|| "cluster".into(), |name| format!("namespace {name}"));
        let cause = format!("these rights are missing: {}", Vec::from_iter(kinds.iter().map(right)).join(", "));
        (!kinds.is_empty()).then(|| Problem { source: scope.into(), line: None, cause })
    }
}
