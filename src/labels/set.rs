//! A set of labels, packed into one allocation that its copies share.

use std::fmt;

use arcstr::ArcStr;

/// Ends each value, and each key that has no code. No valid label holds it.
const END: char = '\n';

/// Keys that most pods have. Each is stored as one byte, which nearly halves a usual set.
const COMMON_KEYS: [&str; 20] = [
    "app.kubernetes.io/component",
    "app.kubernetes.io/instance",
    "app.kubernetes.io/managed-by",
    "app.kubernetes.io/name",
    "app.kubernetes.io/part-of",
    "app.kubernetes.io/version",
    "apps.kubernetes.io/pod-index",
    "batch.kubernetes.io/controller-uid",
    "batch.kubernetes.io/job-completion-index",
    "batch.kubernetes.io/job-name",
    "controller-revision-hash",
    "controller-uid",
    "helm.sh/chart",
    "owner.ringfence/cronjob.batch",
    "owner.ringfence/daemonset.apps",
    "owner.ringfence/deployment.apps",
    "owner.ringfence/job.batch",
    "owner.ringfence/statefulset.apps",
    "pod-template-hash",
    "statefulset.kubernetes.io/pod-name",
];
/// The codes are the control characters after `END`.
const FIRST_CODE: u8 = END as u8 + 1;
/// Stands for a value that the set has already. The character after it says where that begins.
const REPEAT: char = '\u{1}';
/// A value is looked for in only this many bytes, so that packing a large set stays quick.
const REPEATS_ARE_WITHIN: usize = 512;
/// A shorter value would take hardly less room as a repeat.
const SHORTEST_REPEAT: usize = 8;

/// Labels as pairs of a key and a value, sorted by key.
#[derive(Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord, derive_more::Debug)]
#[debug("{{{self}}}")]
pub struct LabelSet(ArcStr);

impl LabelSet {
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        let mut rest = &*self.0;
        std::iter::from_fn(move || {
            let code = usize::from(rest.as_bytes().first()?.wrapping_sub(FIRST_CODE));
            let (key, after_key) = match COMMON_KEYS.get(code) {
                Some(key) => (*key, &rest[1..]),
                None => rest.split_once(END)?,
            };
            let (value, after_value) = self.value_at(after_key)?;
            rest = after_value;
            Some((key, value))
        })
    }

    /// The value that this part of the set begins with, and what follows it.
    fn value_at<'a>(&'a self, part: &'a str) -> Option<(&'a str, &'a str)> {
        let Some(repeat) = part.strip_prefix(REPEAT) else { return part.split_once(END) };
        let mut after = repeat.chars();
        let (value, _) = self.0.get(after.next()? as usize..)?.split_once(END)?;
        Some((value, after.as_str()))
    }

    pub fn values(&self) -> impl Iterator<Item = &str> {
        self.iter().map(|(_, value)| value)
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.iter().find(|(other, _)| *other == key).map(|(_, value)| value)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether it has each key of `other`, with a value that `fits(own, wanted)`.
    pub fn covers(&self, other: &Self, mut fits: impl FnMut(&str, &str) -> bool) -> bool {
        let mut own = self.iter();
        other.iter().all(|(key, wanted)| {
            own.find(|(own_key, _)| *own_key >= key).is_some_and(|(found, value)| found == key && fits(value, wanted))
        })
    }

    pub fn with(&self, key: &str, value: &str) -> Self {
        self.iter().chain([(key, value)]).collect()
    }

    pub fn without(&self, key: &str) -> Self {
        self.iter().filter(|(other, _)| *other != key).collect()
    }
}

/// Of a repeated key, the last value stays.
impl<'a> FromIterator<(&'a str, &'a str)> for LabelSet {
    fn from_iter<I: IntoIterator<Item = (&'a str, &'a str)>>(pairs: I) -> Self {
        let can_be_packed = |(key, value): &(&str, &str)| {
            !key.starts_with(char::is_control)
                && !key.contains(END)
                && !value.starts_with(REPEAT)
                && !value.contains(END)
        };
        let mut pairs: Vec<_> = pairs.into_iter().filter(can_be_packed).collect();
        pairs.reverse();
        pairs.sort_by_key(|(key, _)| *key);
        pairs.dedup_by_key(|(key, _)| *key);
        let mut packed = String::with_capacity(pairs.iter().map(|(key, value)| key.len() + value.len() + 2).sum());
        let mut written = Vec::<(&str, char)>::new();
        for (key, value) in pairs {
            match COMMON_KEYS.iter().position(|common| *common == key) {
                Some(position) => packed.push(char::from(FIRST_CODE + position as u8)),
                None => {
                    packed.push_str(key);
                    packed.push(END);
                }
            }
            if let Some((_, start)) = written.iter().find(|(earlier, _)| *earlier == value) {
                packed.extend([REPEAT, *start]);
                continue;
            }
            if value.len() >= SHORTEST_REPEAT && packed.len() < REPEATS_ARE_WITHIN {
                written.extend(char::from_u32(packed.len() as u32).map(|start| (value, start)));
            }
            packed.push_str(value);
            packed.push(END);
        }
        Self(packed.into())
    }
}

/// In the syntax of `kubectl get -l`.
impl fmt::Display for LabelSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, (key, value)) in self.iter().enumerate() {
            write!(f, "{}{key}={value}", if position == 0 { "" } else { "," })?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pair_comes_back_in_order_whether_its_key_has_a_code_or_not() {
        let mut pairs = Vec::from_iter(COMMON_KEYS.into_iter().chain(["", "a", "é", "zone"]).map(|key| (key, key)));
        let set: LabelSet =
            pairs.iter().copied().chain([("\u{b}", "no valid key"), ("x", "no\nvalid value")]).collect();
        pairs.sort_unstable();
        assert_eq!(Vec::from_iter(set.iter()), pairs);
    }

    #[test]
    fn a_repeated_value_is_stored_once_and_comes_back_wherever_it_first_stood() {
        let uid = "0b58e5c2-77a1-4c1e-9d0a-5be1e5a7c3f4";
        for length in 0..REPEATS_ARE_WITHIN + 8 {
            let padding = "x".repeat(length);
            let pairs = [("a", &*padding), ("b", uid), ("c", "short"), ("controller-uid", uid), ("d", uid)];
            let set = LabelSet::from_iter(pairs);
            assert_eq!(Vec::from_iter(set.iter()), pairs);
            assert!(length > 400 || set.0.matches(uid).count() == 1);
        }
    }
}
