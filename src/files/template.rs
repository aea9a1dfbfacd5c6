//! Tells a template from a manifest with a mistake in it.
//!
//! Braces alone don't make a template. Alert rules and workflows hold them as text, and a slip of the pen in one of
//! those must still be an error.

use super::Fault;

/// What opens an action in Go templates, Jinja, ERB and the like.
const ACTIONS: [&str; 3] = ["{{", "{%", "<%"];
/// What opens a variable for a shell, envsubst or make.
const VARIABLES: [&str; 2] = ["${", "$("];

/// Whether a file that has these faults is waiting to be rendered.
pub fn is_plainly_one(lines: &[&str], faults: &[Fault]) -> bool {
    let has_a_mark = |text: &str| ACTIONS.iter().chain(&VARIABLES).any(|mark| text.contains(mark));
    let is_at_a_mark = |Fault(line, cause): &Fault| {
        has_a_mark(cause) || lines.get(line.saturating_sub(1)).is_some_and(|line| has_a_mark(line))
    };
    faults.iter().all(is_at_a_mark) || outside_block_scalars(lines).any(has_a_bare_action)
}

/// Whether a mark stands where YAML expects its own syntax: at the start of the line, or of a value with no quotes.
fn has_a_bare_action(line: &str) -> bool {
    let line = line.trim();
    // ytt keeps its code in comments.
    if line.starts_with("#@") || VARIABLES.iter().any(|mark| line.starts_with(mark)) {
        return true;
    }
    let unquoted = line.split(['"', '\'', '#']).next().unwrap_or("");
    let values = unquoted.split(": ").flat_map(|part| part.split("- "));
    values.map(str::trim_start).any(|value| ACTIONS.iter().any(|mark| value.starts_with(mark)))
}

/// The lines that are not part of the text under a `|` or a `>`.
fn outside_block_scalars<'a>(lines: &[&'a str]) -> impl Iterator<Item = &'a str> {
    let mut header_indent = None;
    lines.iter().copied().filter(move |line| {
        let indent = line.len() - line.trim_start().len();
        if line.trim().is_empty() || header_indent.is_some_and(|header| indent > header) {
            return false;
        }
        let before_comment = line.split(" #").next().unwrap_or("").trim_end();
        let ending = before_comment.trim_end_matches(|c: char| c.is_ascii_digit() || c == '+' || c == '-');
        header_indent = (ending.ends_with(" |") || ending.ends_with(" >")).then_some(indent);
        true
    })
}
