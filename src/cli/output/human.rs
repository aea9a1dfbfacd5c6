//! Output for people, in the manner of a compiler's. Colour is stripped again wherever it is
//! written to something other than a terminal, or `NO_COLOR` is set.

use std::io::Write;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use anstyle::{AnsiColor, Style};

use super::{Appendix, Entry, Report};
use crate::model::{
    Action,
    text::{counted, one_line},
};

const MAX_LINE: usize = 4096;
const WIDTH: usize = 240;
const BOLD: Style = Style::new().bold();

pub fn render(report: &Report, appendix: &impl Appendix) -> String {
    let mut text = appendix.before();
    for entry in &report.findings {
        text.extend([&diagnostic(entry), "\n\n"]);
    }
    let count = |action| report.findings.iter().filter(|entry| entry.action == action).count();
    let mut counts = vec![counted(count(Action::Deny), "denial"), counted(count(Action::Warn), "warning")];
    counts.extend((!report.problems.is_empty()).then(|| counted(report.problems.len(), "error") + " in reading"));
    let summary = format!("Read {}: {}.\n", counted(report.objects, "object"), counts.join(", "));
    text + &appendix.after() + &summary + &appendix.last()
}

fn diagnostic(entry: &Entry) -> String {
    let level = match entry.action {
        Action::Deny => Level::ERROR.with_name("deny"),
        Action::Warn => Level::WARNING.with_name("warn"),
    };
    let mut group = Group::with_title(level.primary_title(safe(&entry.finding.summary)).id(entry.rule.name()));
    let object = format!("{} {}/{}", entry.kind, entry.namespace, entry.name);
    let excerpt = entry
        .excerpt
        .as_ref()
        .map(|text| Vec::from_iter(text.lines().map(|line| safe(&line.replace('\t', " ")))).join("\n"));
    group = match (entry.file.as_deref().zip(entry.line), excerpt) {
        (Some((file, line)), Some(excerpt)) => {
            let first = excerpt.lines().next().unwrap_or("").trim_end();
            let selector = AnnotationKind::Primary.span(first.len() - first.trim_start().len()..first.len());
            group.element(Snippet::source(excerpt).path(safe(file)).line_start(line).fold(false).annotation(selector))
        }
        (Some((file, line)), None) => {
            group.element(Origin::path(safe(file)).line(line)).element(Level::NOTE.message(safe(&object)))
        }
        (None, _) => group.element(Origin::path(safe(&object))),
    };
    if entry.denied_when_enforced && entry.action == Action::Warn {
        group = group.element(Level::NOTE.message("In enforce mode, this is denied."));
    }
    let advice = entry.finding.advice.iter().map(|advice| Level::HELP.message(safe(advice)));
    Renderer::styled().term_width(WIDTH).render(&[group.elements(advice)])
}

/// Users' text, with nothing in it that a terminal would act on.
pub fn safe(text: &str) -> String {
    one_line(text, MAX_LINE)
}

pub fn heading(title: &str) -> String {
    format!("{BOLD}{title}:{BOLD:#}\n")
}

/// An owner, and how it is related to the Service's.
pub fn marked(owner: &str, relation: &str) -> String {
    let style = match relation {
        "own" => AnsiColor::Green.on_default(),
        "rival" => AnsiColor::Red.on_default().bold(),
        "stray" => AnsiColor::Yellow.on_default(),
        _ => return safe(owner),
    };
    format!("{} {style}({relation}){style:#}", safe(owner))
}

pub fn complain(text: &str) {
    aside(AnsiColor::Red, "error", text);
}

pub fn note(text: &str) {
    aside(AnsiColor::Green, "note", text);
}

fn aside(colour: AnsiColor, label: &str, text: &str) {
    let style = colour.on_default().bold();
    let _ = writeln!(anstream::stderr(), "{style}{label}{style:#}: {}", safe(text));
}
