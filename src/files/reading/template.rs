//! Tells a template from a manifest with a mistake in it.
//!
//! Braces alone don't make a template. Alert rules and workflows hold them as text, and a slip of the pen in one of
//! those must still be an error.

use super::Mistake;

/// What opens an action in Go templates, Jinja, ERB and the like.
const ACTIONS: [&str; 3] = ["{{", "{%", "<%"];
/// What opens a variable for a shell, envsubst or make.
const VARIABLES: [&str; 2] = ["${", "$("];

/// Whether a file that has these faults is waiting to be rendered. In one that parses as YAML, a mark excuses only the
/// fault that it causes.
pub fn is_plainly_one(lines: &[&str], faults: &[Mistake], is_well_formed: bool) -> bool {
    let has_any = |marks: &[&str], text: &str| marks.iter().any(|mark| text.contains(mark));
    let is_at_a_mark = |Mistake(line, cause): &Mistake| {
        let line = lines.get(line.saturating_sub(1)).unwrap_or(&"");
        // Kubernetes itself expands `"$(POD_NAME)"` in a container's arguments.
        has_any(&ACTIONS, line)
            || has_any(&VARIABLES, before_quotes(line))
            || has_any(&ACTIONS, cause)
            || has_any(&VARIABLES, cause)
    };
    // ytt keeps its code in comments.
    let is_for_ytt = lines.iter().any(|line| line.trim_start().starts_with("#@"));
    is_for_ytt
        || faults.iter().all(is_at_a_mark)
        || (!is_well_formed && outside_block_scalars(lines).any(has_a_bare_mark))
}

/// Whether a mark stands where YAML expects its own syntax: at the start of the line, or of a value with no quotes.
fn has_a_bare_mark(line: &str) -> bool {
    let values = before_quotes(line).split(": ").flat_map(|part| part.split("- "));
    VARIABLES.iter().any(|mark| line.trim_start().starts_with(mark))
        || values.map(str::trim_start).any(|value| ACTIONS.iter().any(|mark| value.starts_with(mark)))
}

fn before_quotes(line: &str) -> &str {
    line.split(['"', '\'', '#']).next().unwrap_or("")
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
