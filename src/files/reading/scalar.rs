//! What an unquoted scalar means to kubectl, which reads YAML 1.1: `yes` is true and `010` is 8.

use serde_json::Value;

/// `None` if it is text.
pub fn resolve(plain: &str) -> Option<Value> {
    match plain {
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::Null),
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => Some(true.into()),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => Some(false.into()),
        _ if plain.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) => number(&plain.replace('_', "")),
        _ => None,
    }
}

fn number(text: &str) -> Option<Value> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => (16, digits),
        Some(("0o" | "0O", digits)) => (8, digits),
        Some(("0b" | "0B", digits)) => (2, digits),
        _ => (if unsigned.starts_with('0') { 8 } else { 10 }, unsigned),
    };
    let whole = if digits.starts_with('+') { None } else { u64::from_str_radix(digits, radix).ok() };
    match (whole, text.starts_with('-')) {
        (Some(whole), false) => Some(whole.into()),
        (Some(whole), true) if whole <= 1 << 63 => Some((whole as i64).wrapping_neg().into()),
        _ => text.parse::<f64>().ok().filter(|number| number.is_finite()).map(Value::from),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::resolve;

    #[test]
    fn scalars_resolve_as_in_kubectl() {
        for (plain, value) in [
            ("0644", json!(420)),
            ("-0x1F", json!(-31)),
            ("1_000", json!(1000)),
            ("09", json!(9.0)),
            ("1e3", json!(1000.0)),
            ("On", json!(true)),
        ] {
            assert_eq!(resolve(plain), Some(value), "{plain}");
        }
        for text in ["1.2.3", "2026-01-01", "12:30", "-", "-inf", "1e999", "100m", "yES", "0x", "_1"] {
            assert_eq!(resolve(text), None, "{text}");
        }
    }
}
