//! Text in a manifest that something fills in before it is applied, such as `${APP}` or SOPS's `ENC[...]`.
//!
//! No API server stores a label with one of these marks in it.

use super::{LabelSet, Selector};

const MARKS: [&str; 5] = ["$", "{{", "{%", "<%", "ENC["];

/// Stands for a value that a custom controller chooses.
pub const UNKNOWN: &str = "${unknown}";

pub fn is_in(text: &str) -> bool {
    MARKS.iter().any(|mark| text.contains(mark))
}

pub fn are_among(labels: &LabelSet) -> bool {
    labels.iter().any(|(key, value)| is_in(key) || is_in(value))
}

pub fn are_in(selector: &Selector) -> bool {
    are_among(&selector.labels)
        || selector.expressions().iter().any(|term| is_in(&term.key) || term.values().any(is_in))
}

/// Whether the selector matches these labels, or could once they are filled in.
pub fn may_match(selector: &Selector, labels: &LabelSet) -> bool {
    let has_an_unknown_key = labels.iter().any(|(key, _)| is_in(key));
    selector.misses(labels).iter().all(|miss| miss.found.as_deref().map_or(has_an_unknown_key, is_in))
}
