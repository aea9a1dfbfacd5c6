//! The objects that no check looks at.

use std::fmt;

use crate::{config::SelectorPolicy, kinds::Purpose, model::Selecting, rules::Context};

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
        } else if subject.purpose() == Purpose::Policy && subject.selector.has_no_terms() {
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

impl fmt::Display for Exemption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoSelector => f.write_str("it selects no pods"),
            Self::WholeNamespace => f.write_str("it applies to every pod in its namespace"),
            Self::CoOwned => f.write_str("it has several owners and no controller"),
            Self::Shared(reason) => write!(f, "it is shared on purpose: {reason}"),
            Self::Placeholder => f.write_str("its selector has a placeholder that is yet to be filled in"),
            Self::Allowed => f.write_str("its owners entry has selector: allow"),
        }
    }
}
