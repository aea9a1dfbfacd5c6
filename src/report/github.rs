//! GitHub Actions' workflow commands, which become annotations on a run and on a pull request's lines.

use super::{
    Report,
    fold::fold,
    human::{self, safe},
};
use crate::{
    files::{Repository, STANDARD_INPUT},
    rules::Action,
};

pub(super) fn render(report: &Report) -> String {
    let repository = Repository::around_current_folder();
    let place = |file: Option<&str>, line: Option<usize>| match file {
        None | Some(STANDARD_INPUT) => String::new(),
        Some(file) => format!("file={},line={},", property(&repository.path_of(file)), line.unwrap_or(1)),
    };
    let mut text = String::new();
    for problem in &report.problems {
        // A problem with no line may be about a folder or a cluster, which GitHub could not point at.
        let place = place(problem.line.map(|_| &*problem.source), problem.line);
        text += &format!("::error {place}title=ringfence could not judge this::{}\n", data(&problem.to_string()));
    }
    let faults = fold(&report.findings);
    for fault in &faults {
        let reported = fault.main;
        let level = match reported.action {
            Action::Deny => "error",
            Action::Warn => "warning",
        };
        let sentences = [reported.finding.summary.clone()].into_iter().chain(human::notes(fault));
        let lines = Vec::from_iter(sentences.chain(reported.finding.ways_out()).map(|it| data(&it)));
        let (place, rule) = (place(reported.file.as_deref(), reported.line), reported.finding.rule.name);
        text += &format!("::{level} {place}title={rule}::{}\n", lines.join("%0A"));
    }
    text + &human::summary(report, &faults)
}

/// Users' text as one line, so that it can't begin a command of its own.
fn data(text: &str) -> String {
    safe(text).replace('%', "%25")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
