//! Configuration values that are checked as they are read.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Deserializer};
use wildmatch::WildMatch;

use crate::{labels::syntax, model::owner_label};

/// A key with nothing after it means the same as no key.
pub fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(deserializer: D) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

/// A name or key in which `*` stands for any text and `?` for one character.
#[derive(Debug, Deserialize, derive_more::Display)]
#[serde(try_from = "String")]
pub struct Glob(WildMatch);

impl Glob {
    pub fn matches(&self, text: &str) -> bool {
        self.0.matches(text)
    }
}

impl TryFrom<String> for Glob {
    type Error = String;

    fn try_from(pattern: String) -> Result<Self, String> {
        if pattern.is_empty() || !pattern.chars().all(|c| syntax::is_label_char(c) || "/*?".contains(c)) {
            return Err(format!("{pattern:?} can match nothing; write one name, with * and ? as wildcards"));
        }
        Ok(Self(WildMatch::new(&pattern)))
    }
}

/// A valid label key that is not reserved for owner labels.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, derive_more::Deref)]
#[serde(try_from = "String")]
pub struct LabelKey(#[deref(forward)] String);

impl TryFrom<String> for LabelKey {
    type Error = String;

    fn try_from(key: String) -> Result<Self, String> {
        if !syntax::is_key(&key) {
            return Err(format!("{key:?} is not a valid label key"));
        }
        if owner_label::is_key(&key) {
            return Err(format!("keys under {} are reserved for owner labels", owner_label::PREFIX));
        }
        Ok(Self(key))
    }
}

/// A valid label value.
#[derive(Debug, Deserialize, derive_more::Deref)]
#[serde(try_from = "String")]
pub struct LabelValue(#[deref(forward)] String);

impl TryFrom<String> for LabelValue {
    type Error = String;

    fn try_from(value: String) -> Result<Self, String> {
        if syntax::is_value(&value) { Ok(Self(value)) } else { Err(format!("{value:?} is not a valid label value")) }
    }
}

/// What `rules` makes of one rule's findings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Deny,
    Warn,
    Off,
}

/// How long finished work is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum Ttl {
    Never,
    Seconds(i32),
}

impl FromStr for Ttl {
    type Err = String;

    /// A bare number is refused: `7` may mean days and `0` may mean off, and seconds would delete the work.
    fn from_str(text: &str) -> Result<Self, String> {
        if text.trim() == "never" {
            return Ok(Self::Never);
        }
        let duration =
            humantime::parse_duration(text.trim()).ok().filter(|it| it.subsec_nanos() == 0 && text.trim() != "0");
        let duration =
            duration.ok_or_else(|| format!("{text:?} is not a time such as 90s, 10m, 12h or 7d, or never"))?;
        // Kubernetes keeps a TTL in 32 bits.
        duration.as_secs().try_into().map(Self::Seconds).map_err(|_| format!("{text:?} is more than 68 years"))
    }
}

impl TryFrom<String> for Ttl {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for Ttl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self::Seconds(seconds) = *self else { return f.write_str("never") };
        let mut units = [(86_400, 'd'), (3_600, 'h'), (60, 'm')].into_iter();
        let (size, unit) = units.find(|(size, _)| seconds > 0 && seconds % size == 0).unwrap_or((1, 's'));
        write!(f, "{}{unit}", seconds / size)
    }
}
