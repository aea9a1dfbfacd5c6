//! `job-pods`: a Job reuses a server's labels, so its pods get traffic that they can't serve.
//!
//! Reads: the kinds of the workloads behind the selected pods and templates.

use super::{Case, advice, case::sources};
use crate::model::{Finding, Kind, Rule};

pub fn check(case: &Case<'_>) -> Option<Finding> {
    let made_by = |test: fn(Kind) -> bool| case.selected.iter().filter(move |it| it.member.maker().is_some_and(test));
    made_by(Kind::is_batch).next()?;
    made_by(Kind::is_long_running).next()?;
    let (jobs, servers) = (sources(made_by(Kind::is_batch)), sources(made_by(Kind::is_long_running)));
    let summary = format!("{} reaches the pods of {jobs} as well as those of {servers}.", case.title());
    let fix = format!("Change the Job's pod labels so that they don't match {}.", case.selector());
    Some(Finding::warn(Rule::JobPods, summary).advising(fix).advising(advice::SHARE))
}
