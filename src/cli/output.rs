//! Writes to standard output and standard error.

use std::io::{self, ErrorKind, IsTerminal, Write};

use anstyle::AnsiColor;
use anyhow::{Context, Result};

use crate::{
    index::Problem,
    report::{Appendix, Format, Report, human::safe},
};

const SKIPS_SHOWN: usize = 20;

/// Prints a report, and before it on standard error what could not be read.
pub fn print_report(report: &Report, format: Format, appendix: &impl Appendix) -> Result<()> {
    print_problems(&report.problems, &report.skipped);
    let text = report.render(format, appendix)?;
    match format {
        Format::Human => write(anstream::stdout(), &text),
        Format::Json | Format::Sarif => print(&text),
    }
}

/// Prints a report on standard error, when standard output is taken.
pub fn print_report_aside(report: &Report) -> Result<()> {
    print_problems(&report.problems, &report.skipped);
    let _ = write(anstream::stderr(), &report.render(Format::Human, &())?);
    Ok(())
}

pub fn print_problems(problems: &[Problem], skipped: &[Problem]) {
    for skipped in skipped.iter().take(SKIPS_SHOWN) {
        note(&format!("skipped {skipped}"));
    }
    if skipped.len() > SKIPS_SHOWN {
        note(&format!("skipped {} more of that sort", skipped.len() - SKIPS_SHOWN));
    }
    for problem in problems {
        complain(&problem.to_string());
    }
}

pub fn print(text: &str) -> Result<()> {
    write(io::stdout(), text)
}

pub fn complain(text: &str) {
    aside(AnsiColor::Red, "error", text);
}

pub fn note(text: &str) {
    aside(AnsiColor::Green, "note", text);
}

/// Rewrites one line of a terminal.
pub fn progress(text: &str) {
    if io::stderr().is_terminal() {
        let _ = write!(io::stderr(), "\r{:60}\r{text}", "");
    }
}

fn aside(colour: AnsiColor, label: &str, text: &str) {
    let style = colour.on_default().bold();
    let _ = writeln!(anstream::stderr(), "{style}{label}{style:#}: {}", safe(text));
}

/// A reader that has seen enough, as `head` has, is no error.
fn write(mut stream: impl Write, text: &str) -> Result<()> {
    match stream.write_all(text.as_bytes()).and_then(|()| stream.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write the output"),
    }
}
