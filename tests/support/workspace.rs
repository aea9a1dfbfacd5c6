//! A scratch folder and a group of processes, none of which outlive this program.

use std::{
    fs::{self, File},
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use tempfile::TempDir;

/// Waits for its input to close, which happens however its parent ends, and then ends the group.
const JANITOR: &str = r#"read -r _; rm -rf "$1"; kill -s KILL 0"#;

/// A scratch folder and the processes started in it, all of which end with the test.
pub struct Workspace {
    janitor: Child,
    folder: TempDir,
}

/// Killed when dropped.
pub struct Process {
    pub child: Child,
    log: PathBuf,
}

impl Default for Workspace {
    fn default() -> Self {
        Self::new()
    }
}

impl Workspace {
    pub fn new() -> Self {
        let folder = TempDir::with_prefix("ringfence-").expect("a scratch folder");
        let mut janitor = Command::new("sh");
        janitor.args(["-c", JANITOR, "janitor"]).arg(folder.path()).process_group(0);
        janitor.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        Self { janitor: janitor.spawn().expect("sh starts"), folder }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap_or(Path::new(".")))
            .and_then(|()| fs::write(&path, contents))
            .expect("a scratch file");
        path
    }

    pub fn spawn(&self, command: &mut Command) -> Process {
        let log = tempfile::Builder::new().suffix(".log").tempfile_in(self.folder.path()).expect("a log file");
        let (output, log): (File, PathBuf) = log.keep().expect("a log file");
        command.stdin(Stdio::null()).stdout(output.try_clone().expect("a second handle")).stderr(output);
        let child = command.process_group(self.janitor.id() as i32).spawn();
        Process { child: child.unwrap_or_else(|error| panic!("cannot start {command:?}: {error}")), log }
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        // `wait` closes its input first.
        let _ = self.janitor.wait();
    }
}

impl Process {
    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap_or_default()
    }

    #[track_caller]
    pub fn assert_running(&mut self) {
        if let Ok(Some(status)) = self.child.try_wait() {
            let log = self.log();
            panic!(
                "a process ended early, with {status}:\n{}",
                &log[log.floor_char_boundary(log.len().saturating_sub(4000))..]
            );
        }
    }

    pub fn kill(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}
