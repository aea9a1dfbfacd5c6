//! A Service, reduced to its selector and whose it is.

use compact_str::CompactString;

use super::{Edit, LabelSet, Object, Owner, Place, Release, keys};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Service {
    pub name: CompactString,
    /// Empty if it selects no pods, as with type ExternalName.
    pub selector: LabelSet,
    pub owner: Option<Owner>,
    /// The owner's version and UID, which only an Event and the UID tie need.
    pub owner_version: CompactString,
    pub owner_uid: CompactString,
    pub co_owned: bool,
    pub release: Option<Box<Release>>,
    /// The reason in its `ringfence/shared` annotation.
    pub shared: Option<Box<str>>,
}

impl Service {
    pub fn reduce(object: &Object<'_>, edits: &[Edit]) -> Self {
        let selects = object.spec.as_ref().is_some_and(|spec| &*spec.r#type != "ExternalName");
        let selector = object.selector().filter(|_| selects);
        let owner = object.owner();
        let shared = object.annotations().get(keys::SHARED).map(str::trim);
        Self {
            name: object.display_name().into(),
            selector: selector.map(|selector| Place::selector().after(&selector.labels, edits)).unwrap_or_default(),
            owner: owner.map(Owner::from),
            owner_version: owner.and_then(|owner| owner.api_version.rsplit('/').next()).unwrap_or("").into(),
            owner_uid: owner.map_or("", |owner| &owner.uid).into(),
            co_owned: owner.is_none() && !object.references().is_empty(),
            release: Release::of(object).map(Box::new),
            // Whoever writes "false" does not mean it as a reason.
            shared: shared.filter(|reason| !reason.is_empty() && !reason.eq_ignore_ascii_case("false")).map(Box::from),
        }
    }
}
