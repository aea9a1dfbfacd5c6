//! Temporary folders and running programs, none of which may outlast Ringfence, even if a signal ends it.

use std::{
    env,
    fs::{self, Permissions},
    io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    sync::LazyLock,
    thread,
    time::Duration,
};

use parking_lot::{Mutex, MutexGuard};
use rustix::process::{Pid, Signal, kill_process_group};
use signal_hook::{
    consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM},
    iterator::Signals,
    low_level::emulate_default_handler,
};

/// A program that was just killed, or another thread, may still add a file to a folder that is being removed.
const TRIES_TO_REMOVE: usize = 20;
const PAUSE_BETWEEN_TRIES: Duration = Duration::from_millis(10);

/// A temporary folder that only its user can enter, since it may hold Secrets. It goes when the value does.
pub struct Scratch(PathBuf);

impl Scratch {
    pub fn new() -> io::Result<Self> {
        Self::within(&env::temp_dir())
    }

    pub fn within(parent: &Path) -> io::Result<Self> {
        let mut leftovers = leftovers();
        let mut builder = tempfile::Builder::new();
        let folder = builder.prefix("ringfence-").permissions(Permissions::from_mode(0o700)).tempdir_in(parent)?.keep();
        leftovers.folders.push(folder.clone());
        Ok(Self(folder))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        remove(&self.0);
        leftovers().folders.retain(|folder| *folder != self.0);
    }
}

/// What a signal must clear away.
#[derive(Default)]
pub struct Leftovers {
    pub process_groups: Vec<Pid>,
    folders: Vec<PathBuf>,
}

/// From the first call on, a signal that ends Ringfence clears these away first.
pub fn leftovers() -> MutexGuard<'static, Leftovers> {
    static LEFTOVERS: LazyLock<Mutex<Leftovers>> = LazyLock::new(|| {
        if let Ok(mut signals) = Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM]) {
            thread::spawn(move || signals.forever().for_each(clear_away_and_end));
        }
        Mutex::default()
    });
    LEFTOVERS.lock()
}

fn clear_away_and_end(signal: i32) {
    // The lock is kept to the end, so that nothing more is started or made.
    let leftovers = leftovers();
    leftovers.process_groups.iter().for_each(|group| _ = kill_process_group(*group, Signal::KILL));
    leftovers.folders.iter().for_each(|folder| remove(folder));
    _ = emulate_default_handler(signal);
}

fn remove(folder: &Path) {
    for _ in 0..TRIES_TO_REMOVE {
        if fs::remove_dir_all(folder).is_ok() || !folder.exists() {
            return;
        }
        thread::sleep(PAUSE_BETWEEN_TRIES);
    }
}
