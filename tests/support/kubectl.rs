//! Runs kubectl and helm.

use std::{
    io::Write,
    process::{Command, Stdio},
};

use serde_json::Value;

/// What a program printed, and how it ended.
#[derive(Debug)]
pub struct Output {
    pub code: Option<i32>,
    pub stdout: String,
    /// Where warnings and denials appear.
    pub stderr: String,
}

impl Output {
    pub fn of(command: &mut Command, input: impl AsRef<[u8]>) -> Self {
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = child.unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
        let (mut stdin, input) = (child.stdin.take().expect("a pipe"), input.as_ref());
        let output = std::thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(input));
            child.wait_with_output().expect("its output")
        });
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    pub fn succeeded(&self) -> bool {
        self.code == Some(0)
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        assert!(self.succeeded(), "the command failed:\n{}{}", self.stdout, self.stderr);
        self
    }

    /// What it said about its failure.
    #[track_caller]
    pub fn refused(self) -> String {
        assert!(!self.succeeded(), "the command succeeded:\n{}{}", self.stdout, self.stderr);
        self.stderr
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("no JSON in {self:#?}"))
    }
}
