//! How a selector shows that it is meant for one owner's pods.
//!
//! "Some value equals the owner's name" would reject about a third of real operators' Services.

use std::fmt;

use super::{Party, words};
use crate::{
    model::{Kind, LabelSet, Service},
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
    OpaqueValue,
    WorkloadSelector,
    /// This limits the Services to one, but not the pods that it selects.
    FixedName,
    /// The owner is a workload that is not in view, so its selector may or may not be included.
    Unknown,
}

impl Tie {
    pub fn find(service: &Service, party: &Party<'_>, context: Context<'_>) -> Option<Self> {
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
            let by_workload = by_workload(service, context);
            let by_name = has_fixed_name(service, name).then_some(Self::FixedName);
            by_workload.into_iter().chain(by_name).min()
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

fn has_fixed_name(service: &Service, owner: &str) -> bool {
    !words::holds(&service.name, owner)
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
            Self::OpaqueValue => "a value looks like a hash",
            Self::WorkloadSelector => "it includes the selector of the workload that owns it",
            Self::FixedName => "the Service has a fixed name, so a namespace can have only one",
            Self::Unknown => "it may include the selector of the workload that owns it, which is not in view",
        })
    }
}
