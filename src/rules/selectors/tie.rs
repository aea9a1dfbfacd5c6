//! How a selector shows that it is meant for one owner's pods.
//!
//! "Some value equals the owner's name" would reject about a third of real operators' Services.

use std::fmt;

use super::{Party, chain::Chain, words};
use crate::{
    model::{Kind, LabelSet, Service, owner_label},
    rules::Context,
};

/// Operators cut a long name short to fit a suffix into a label.
const TRUNCATED_NAME: usize = 24;

/// The strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tie {
    OwnerLabel,
    Uid,
    ExactName,
    NameInValue,
    NameAcrossValues,
    TruncatedName,
    NameInKey,
    OnePod,
    /// A value holds the name of something that owns the owner, such as the JobSet above a Job.
    OwnersOwner,
    OpaqueValue,
    WorkloadSelector,
    /// This limits the Services to one, but not the pods that it selects.
    FixedName,
    /// The owner is a workload that is not in view, so its selector may or may not be included.
    Unknown,
}

impl Tie {
    pub fn find(service: &Service, party: &Party<'_>, kin: &Chain<'_>, context: Context<'_>) -> Option<Self> {
        let name = party.name()?;
        let selector = &service.selector;
        if let Party::Owner(_, label) = party
            && let Some(value) = selector.get(&label.key)
        {
            return (value == label.value).then_some(Self::OwnerLabel);
        }
        let by_value = Self::by_value(selector, name, &service.owner_uid);
        if context.config.selectors.strict {
            return by_value.filter(|tie| *tie <= Self::ExactName);
        }
        by_value.or_else(|| {
            let mut above = kin.owners.iter().skip(1);
            let ties = [
                has_name_in_key(service, name).then_some(Self::NameInKey),
                selector.iter().any(|(key, _)| names_a_pod(key)).then_some(Self::OnePod),
                above.any(|owner| Self::by_value(selector, owner.name, "").is_some()).then_some(Self::OwnersOwner),
                by_workload(service, context),
                has_fixed_name(service, name).then_some(Self::FixedName),
            ];
            ties.into_iter().flatten().min()
        })
    }

    pub fn by_value(selector: &LabelSet, name: &str, uid: &str) -> Option<Self> {
        let any = |test: &dyn Fn(&str) -> bool| selector.values().any(test);
        let beginning = name.get(..TRUNCATED_NAME).filter(|_| name.len() > TRUNCATED_NAME);
        let is_spread = || {
            let mut plain = words::split(name);
            plain.retain(|word| !words::is_opaque(word));
            !plain.is_empty() && plain.iter().all(|word| any(&|value| words::holds(value, word)))
        };
        Some(match () {
            () if !uid.is_empty() && any(&|value| value == uid) => Self::Uid,
            () if any(&|value| value == name) => Self::ExactName,
            () if any(&|value| words::holds(value, name)) => Self::NameInValue,
            () if is_spread() => Self::NameAcrossValues,
            () if beginning.is_some_and(|beginning| any(&|value| value.contains(beginning))) => Self::TruncatedName,
            () if any(&|value| words::split(value).into_iter().any(words::is_opaque)) => Self::OpaqueValue,
            () => return None,
        })
    }
}

/// The kind of the Service's owner, if it is a workload that has a selector.
pub fn owning_workload(service: &Service) -> Option<(Kind, &str)> {
    let owner = service.owner.as_ref()?;
    let kind = owner.known_kind().filter(|kind| kind.is_long_running() || *kind == Kind::Job)?;
    Some((kind, &owner.name))
}

fn by_workload(service: &Service, context: Context<'_>) -> Option<Tie> {
    let (kind, name) = owning_workload(service)?;
    let Some(workload) = context.view.workload(kind, name) else { return Some(Tie::Unknown) };
    (!workload.selector.is_empty() && workload.selector.matches(&service.selector)).then_some(Tie::WorkloadSelector)
}

/// A key's prefix counts only if it is no product's domain: `mysql.example.com/role` names no MySQL called `mysql`.
fn has_name_in_key(service: &Service, owner: &str) -> bool {
    let group = service.owner.as_ref().map_or("", |owner| &owner.group);
    let mut keys = service.selector.iter().map(|(key, _)| key).filter(|key| !owner_label::is_key(key));
    keys.any(|key| {
        let (prefix, name) = key.split_once('/').unwrap_or(("", key));
        let is_domain = prefix.ends_with("kubernetes.io") || prefix.ends_with("k8s.io") || words::holds(group, owner);
        words::holds(name, owner) || (!is_domain && words::holds(prefix, owner))
    })
}

/// Whether a label with this key holds one pod's name, however the operator spells it.
fn names_a_pod(key: &str) -> bool {
    key.replace(['-', '_', '.'], "").to_ascii_lowercase().ends_with("podname")
}

/// Whether a name was made from the owner's, so that another instance would get another.
pub fn is_named_after(name: &str, owner: &str) -> bool {
    words::holds_all(name, owner) || owner.get(..TRUNCATED_NAME).is_some_and(|beginning| name.contains(beginning))
}

fn has_fixed_name(service: &Service, owner: &str) -> bool {
    !words::holds_all(&service.name, owner)
        && service.selector.values().any(|value| words::holds_or_pluralises(&service.name, value))
}

impl fmt::Display for Tie {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::OwnerLabel => "it has the owner label",
            Self::Uid => "a value is the owner's UID",
            Self::ExactName => "a value is the owner's name",
            Self::NameInValue => "a value holds the owner's name",
            Self::NameAcrossValues => "its values hold every word of the owner's name",
            Self::TruncatedName => "a value holds the beginning of the owner's long name",
            Self::NameInKey => "a key holds the owner's name",
            Self::OnePod => "it selects one pod by name",
            Self::OwnersOwner => "a value holds the name of the owner's own owner",
            Self::OpaqueValue => "a value looks like a hash",
            Self::WorkloadSelector => "it includes the selector of the workload that owns it",
            Self::FixedName => "the Service has a fixed name, so a namespace can have only one",
            Self::Unknown => "it may include the selector of the workload that owns it, which is not in view",
        })
    }
}
