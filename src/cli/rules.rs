//! `ringfence rules`: lists the rules, or prints one's entry in the manual.

use anyhow::{Context, Result};

use super::{Exit, output};
use crate::rules::Rule;

/// The flags of `ringfence rules`.
#[derive(clap::Args)]
pub struct Options {
    /// The rule to describe, such as job-pods
    name: Option<String>,
}

pub fn run(options: &Options) -> Result<Exit> {
    let line = |rule: &Rule| format!("{:20} {:6} {}\n", rule.name, rule.default_action(), rule.summary);
    let text = match &options.name {
        None => Rule::all().map(line).collect::<String>(),
        Some(name) => {
            let rule = Rule::all().find(|rule| rule.name == name);
            rule.with_context(|| format!("there is no rule {name:?}; `ringfence rules` lists them"))?.page.into()
        }
    };
    output::print(&text).map(|()| Exit::Clean)
}
