//! The annotation `ringfence/ignore: "job-pods, stray-pods: <reason>"`.

use compact_str::CompactString;

use crate::{decode::Object, labels::keys};

/// The annotation as it is written. `rules::settings` knows whether it is valid.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ignore {
    pub rules: Box<[CompactString]>,
    pub reason: Box<str>,
}

impl Ignore {
    /// Boxed, since nearly every object has none.
    pub fn of(object: &Object<'_>) -> Option<Box<Self>> {
        object.annotations().get(keys::IGNORE).map(Self::parse)
    }

    pub fn parse(text: &str) -> Box<Self> {
        let (rules, reason) = text.split_once(':').unwrap_or((text, ""));
        Box::new(Self {
            rules: rules.split(',').map(|name| name.trim().into()).collect(),
            reason: reason.trim().into(),
        })
    }
}
