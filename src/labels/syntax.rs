//! Kubernetes' rules for the keys and values of labels.

const MAX_NAME: usize = 63;
const MAX_PREFIX: usize = 253;

pub fn is_label_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.')
}

/// Whether this can be a label's value, or the part of its key after the slash.
pub fn is_name(text: &str) -> bool {
    text.len() <= MAX_NAME && has_alphanumeric_ends(text) && text.chars().all(is_label_char)
}

pub fn is_value(value: &str) -> bool {
    value.is_empty() || is_name(value)
}

pub fn is_key(key: &str) -> bool {
    match key.split_once('/') {
        Some((prefix, name)) => is_subdomain(prefix) && is_name(name),
        None => is_name(key),
    }
}

pub fn is_subdomain(text: &str) -> bool {
    let is_part = |part: &str| {
        has_alphanumeric_ends(part) && part.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-')
    };
    text.len() <= MAX_PREFIX && text.split('.').all(is_part)
}

fn has_alphanumeric_ends(text: &str) -> bool {
    let alphanumeric = |c: char| c.is_ascii_alphanumeric();
    text.starts_with(alphanumeric) && text.ends_with(alphanumeric)
}
