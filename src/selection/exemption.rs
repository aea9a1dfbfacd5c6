//! The objects that no check looks at.

use super::Context;
use crate::{config::SelectorPolicy, kinds::Purpose, model::Selecting};

/// Why an object's selector is not judged.
#[derive(Debug, PartialEq, Eq)]
pub enum Exemption {
    /// A Service with no selector gets its endpoints some other way.
    NoSelector,
    /// A policy with an empty selector is how a namespace gets a default.
    WholeNamespace,
    CoOwned,
    /// It is annotated `ringfence/shared`, with this reason.
    Shared(Box<str>),
    Allowed,
    /// What its selector will be is unknown.
    Placeholder,
}

impl Exemption {
    pub fn of(subject: &Selecting, context: Context<'_>) -> Option<Self> {
        if subject.purpose() == Purpose::Traffic && subject.selector.is_missing() {
            Some(Self::NoSelector)
        } else if subject.purpose() == Purpose::Policy && subject.selector.has_no_terms() && !subject.has_lost_its_terms
        {
            Some(Self::WholeNamespace)
        } else if let Some(reason) = &subject.shared {
            Some(Self::Shared(reason.clone()))
        } else if subject.has_placeholders() {
            Some(Self::Placeholder)
        } else if subject.is_co_owned {
            Some(Self::CoOwned)
        } else if context.config.selector_policy(context.namespace, subject.owner_id()) == SelectorPolicy::Allow {
            Some(Self::Allowed)
        } else {
            None
        }
    }
}
