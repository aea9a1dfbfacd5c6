//! Runs kubectl and helm, or gives what kubectl would.

use std::{
    io::Write,
    process::{Command, Stdio},
};

use serde_json::Value;

use super::objects::Build;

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

/// The path that `kubectl -n NAMESPACE get WHAT` would ask for, if WHAT is one of the common kinds, with a name or with
/// selectors.
pub fn path_of(namespace: &str, what: &str) -> Option<String> {
    let (target, flags) = what.split_once(' ').unwrap_or((what, ""));
    let (kind, name) = target.split_once('/').unwrap_or((target, ""));
    let kind = kind.trim_end_matches('s');
    let (prefix, resource) = match kind {
        "pod" | "service" | "secret" | "configmap" | "event" => ("api/v1", kind),
        "deployment" | "replicaset" | "statefulset" | "controllerrevision" => ("apis/apps/v1", kind),
        "job" => ("apis/batch/v1", kind),
        "pdb" => ("apis/policy/v1", "poddisruptionbudget"),
        "hpa" => ("apis/autoscaling/v2", "horizontalpodautoscaler"),
        _ => return None,
    };
    let query = flags.replace("-l ", "labelSelector=").replace("--field-selector ", "fieldSelector=").replace(' ', "&");
    let path = format!("/{prefix}/namespaces/{namespace}/{resource}s/{name}");
    Some(format!("{}?{query}", path.trim_end_matches('/')))
}

/// An object or a list without managed fields, and with the type of each item.
pub fn as_kubectl_shows(mut answer: Value) -> Value {
    let version = answer["apiVersion"].clone();
    let kind = answer["kind"].as_str().unwrap_or_default().trim_end_matches("List").to_owned();
    if let Some(Value::Array(items)) = answer.get_mut("items") {
        let typed = |item: Value| item.with("/apiVersion", version.clone()).with("/kind", kind.as_str());
        *items = items.drain(..).map(typed).map(as_kubectl_shows).collect();
    }
    if let Some(Value::Object(metadata)) = answer.get_mut("metadata") {
        metadata.shift_remove("managedFields");
    }
    answer
}
