//! Runs the user's own Helm or kustomize.

use std::{
    io::{self, ErrorKind},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    thread,
};

use super::contents::bounded;

/// Why a program gave no manifests.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("`{0}` is not on the PATH")]
    Missing(String),
    #[error("cannot run `{0}`: {1}")]
    Io(String, io::Error),
    #[error("`{0}` failed: {1}")]
    Failed(String, String),
}

/// What the command printed, if it succeeded.
pub fn output_of(command: &mut Command) -> Result<Vec<u8>, Failure> {
    let program = command.get_program().to_string_lossy().into_owned();
    // With no terminal to ask at, git gives up on a private base instead of waiting for a password.
    command.stdin(Stdio::null()).env("GIT_TERMINAL_PROMPT", "0");
    let mut child = match command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn() {
        Ok(child) => child,
        Err(error) if error.kind() == ErrorKind::NotFound => return Err(Failure::Missing(program)),
        Err(error) => return Err(Failure::Io(program, error)),
    };
    let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
    let complaints = thread::spawn(move || stderr.and_then(|stderr| bounded(stderr).ok()).unwrap_or_default());
    let output = stdout.map_or(Ok(Vec::new()), bounded);
    match (output, child.wait()) {
        (Ok(output), Ok(status)) if status.success() => Ok(output),
        (Ok(_), Ok(status)) => {
            let complaints = complaints.join().unwrap_or_default();
            Err(Failure::Failed(program, cause(&String::from_utf8_lossy(&complaints)).unwrap_or(status.to_string())))
        }
        (Err(error), _) | (_, Err(error)) => Err(Failure::Io(program, error)),
    }
}

/// A path that a program can take neither for a flag nor for the name of something to fetch.
pub fn as_argument(path: &Path) -> PathBuf {
    Path::new(".").join(path)
}

/// Both programs print warnings first, and then `Error:` and a cause that may take several lines.
fn cause(complaints: &str) -> Option<String> {
    let lines = Vec::from_iter(complaints.lines().map(str::trim).filter(|line| !line.is_empty()));
    let first = lines.iter().position(|line| line.starts_with("Error:") || line.starts_with("error:")).unwrap_or(0);
    let told = lines[first..].iter().copied().filter(|line| !line.starts_with("Use --debug"));
    let cause = Vec::from_iter(told).join(" ");
    let cause = cause.trim_start_matches("Error: ").trim_start_matches("error: ");
    (!cause.is_empty()).then(|| cause.into())
}
