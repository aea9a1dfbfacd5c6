//! Keeps passwords and tokens out of error messages, which end up in CI logs and in pull requests' comments.

use std::ffi::OsString;

const LEFT_OUT: &str = "<left out>";
/// A shorter value would be found by chance in the words of a message.
const SHORTEST_SECRET: usize = 5;

/// After each of these, Helm or kustomize quotes its input, which may be a Secret's value.
const BEFORE_QUOTED_INPUT: [&str; 17] = [
    "failed parsing --set",
    "unknown anchor",
    "range can't iterate over",
    "error during tpl function execution for",
    "cannot parse template",
    "invalid map key",
    "cannot unmarshal !!",
    "cannot decode !!",
    "literal sources",
    ": line [",
    "unable to parse SM or JSON patch",
    "illegally qualifies as both",
    "is out of bounds for value",
    "node contents:",
    " in object {",
    " with config: `",
    "map[string]interface {}{",
];

/// The message, up to where it begins to quote its input.
pub fn without_quoted_input(message: &str) -> String {
    let first = BEFORE_QUOTED_INPUT.iter().filter_map(|words| Some((message.find(words)?, *words))).min();
    match first {
        Some((at, words)) => {
            format!("{}{} {LEFT_OUT}", &message[..at], words.trim_end_matches([' ', '[', '{', '`', '!']))
        }
        None => message.into(),
    }
}

/// One line of Helm's, less the value that a schema has rejected: `- at '/pin': 'a1b2' does not match pattern '^\d+$'`.
pub fn without_the_rejected_value(line: &str) -> String {
    let Some((place, fault)) = line.split_once("': ").filter(|(place, _)| place.starts_with("- at '")) else {
        return line.into();
    };
    let has_a_number = |(_, rest): &(&str, &str)| rest.starts_with(|c: char| c.is_ascii_digit() || c == '-');
    if let Some((_, pattern)) = fault.rsplit_once("' does not match pattern ") {
        format!("{place}': the value does not match pattern {pattern}")
    } else if fault.starts_with('\'') && fault.contains(" is not valid ") {
        format!("{place}': the value is not in the right format")
    } else if let Some((keyword, rest)) = fault.split_once(": got ").filter(has_a_number) {
        format!("{place}': {keyword}:{}", rest.find(" want ").map_or("", |at| &rest[at..]))
    } else {
        line.into()
    }
}

/// The text with only the scheme and the host of each URL. A token can be in its user, its path or its query.
pub fn without_credentials(text: &str) -> String {
    let mut safe = String::new();
    for piece in text.split_inclusive([' ', '"', '`']) {
        let (word, ending) = piece.split_at(piece.trim_end_matches([' ', '"', '`', '\'', ':', ',', ';', ')']).len());
        // Go's own errors name a registry with no scheme, as `user:password@host`.
        let has_a_password = word.split_once('@').is_some_and(|(user, host)| user.contains(':') && host.contains('.'));
        let (scheme, rest) = match word.find("://") {
            Some(at) => word.split_at(at + "://".len()),
            None if has_a_password => ("", word),
            None => {
                safe.push_str(piece);
                continue;
            }
        };
        let host_and_path = rest.rsplit('@').next().unwrap_or(rest);
        let host = host_and_path.split(['/', '?', '#']).next().unwrap_or("");
        let is_cut = host_and_path.trim_end_matches('/') != host;
        safe.extend([scheme, host, if is_cut { "/..." } else { "" }, ending]);
    }
    safe
}

/// The parts of a URL's user and query. A parser that fails may quote any of them by itself.
pub fn in_url(url: &str) -> Vec<&str> {
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
    let (user, query) = (rest.rsplit_once('@').map(|(user, _)| user), rest.split_once('?').map(|(_, query)| query));
    user.into_iter().chain(query).flat_map(|part| part.split([':', '/', '&', '=', '@', '#', '?', '%', ' '])).collect()
}

/// The values that these arguments for Helm set. That is how a CI job passes a password.
pub fn in_arguments(arguments: &[OsString]) -> Vec<&str> {
    let (mut values, mut follows_the_flag) = (Vec::new(), false);
    for argument in arguments.iter().filter_map(|argument| argument.to_str()) {
        let is_the_flag = argument.starts_with("--set");
        let settings = if is_the_flag { argument.split_once('=').map(|(_, rest)| rest) } else { Some(argument) };
        if let Some((_, value)) = settings.filter(|_| is_the_flag || follows_the_flag).and_then(|it| it.split_once('='))
        {
            values.push(value);
            values.extend(value.split(',').map(|next| next.split_once('=').map_or(next, |(_, value)| value)));
        }
        follows_the_flag = is_the_flag && settings.is_none();
    }
    values
}

pub fn without(secrets: &[&str], text: &str) -> String {
    let secrets = secrets.iter().filter(|secret| secret.len() >= SHORTEST_SECRET);
    secrets.fold(text.into(), |text: String, secret| text.replace(secret, LEFT_OUT))
}

#[cfg(test)]
mod tests {
    use super::{super::complaint::cause, *};

    #[test]
    fn what_helm_and_kustomize_quote_of_their_input_is_left_out() {
        for (said, expected) in [
            ("Error: failed parsing --set data: key \"MARKER\" has no value", "failed parsing --set <left out>"),
            ("- at '/p': 'MARKER' does not match pattern '^x$'", "- at '/p': the value does not match pattern '^x$'"),
            ("- at '/p': 'MARKER' is not valid 'email': MARKER", "- at '/p': the value is not in the right format"),
            ("- at '/n': maximum: got 77,777, want 3", "- at '/n': maximum: want 3"),
            ("- at '/n': got string, want integer", "- at '/n': got string, want integer"),
            ("Error: a.yaml: yaml: unknown anchor 'MARKER' referenced", "a.yaml: yaml: unknown anchor <left out>"),
            ("Error: literal sources [MARKER]: invalid literal source MARKER", "literal sources <left out>"),
            ("Error: files: [e]: line [77] has invalid utf8 bytes : a=MARKER", "files: [e]: line <left out>"),
            ("Error: wrong node kind: node contents:\n[MARKER]", "wrong node kind: node contents: <left out>"),
        ] {
            assert_eq!(cause(said).unwrap(), expected);
        }
    }

    #[test]
    fn a_url_keeps_only_its_scheme_and_host() {
        for (text, expected) in [
            ("Get \"https://me:MARKER@example.com/a\": refused", "Get \"https://example.com/...\": refused"),
            ("from 'https://MARKER@example.com:8443', which", "from 'https://example.com:8443', which"),
            ("https://example.com/MARKER/helm?token=MARKER", "https://example.com/..."),
            ("oci://me:MAR/KER@example.com/", "oci://example.com"),
            ("invalid registry \"me:MARKER@example.com\"", "invalid registry \"example.com\""),
            ("chart/templates/a.yaml:6:21 from @mine", "chart/templates/a.yaml:6:21 from @mine"),
        ] {
            assert_eq!(without_credentials(text), expected);
        }
    }

    #[test]
    fn the_values_that_arguments_set_are_secrets_and_their_keys_are_not() {
        let arguments = ["--set=first=MARKER1,second=MARKER2", "--set-string", "third=MARKER3", "--values=prod.yaml"];
        let arguments = arguments.map(OsString::from);
        let safe = without(&in_arguments(&arguments), "first MARKER1 second MARKER2 third MARKER3 prod.yaml");
        assert_eq!(safe, "first <left out> second <left out> third <left out> prod.yaml");
    }
}
