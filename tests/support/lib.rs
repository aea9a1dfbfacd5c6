//! What the tests, the benchmarks and the sandbox share: builders for objects, a real control plane on loopback, and
//! Ringfence beside it.

pub mod control_plane;
pub mod generate;
pub mod kubectl;
pub mod objects;
pub mod pki;
pub mod proxy;
pub mod registration;
pub mod rig;
pub mod server;
pub mod stand_in;
pub mod standalone;
pub mod tools;
pub mod workspace;

use std::{
    fmt::Debug,
    net::{Ipv4Addr, TcpListener},
    path::{Path, PathBuf},
    process::Command,
    sync::atomic::{AtomicBool, AtomicU16, Ordering},
    thread::sleep,
    time::{Duration, Instant},
};

/// Only a failure waits this long.
const PATIENCE: Duration = Duration::from_secs(120);

/// A path from the top of the project.
pub fn project_file(path: &str) -> PathBuf {
    let project = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2);
    project.expect("this crate is in tests/support").join(path)
}

/// Runs a program in the project's folder, and outside any pod. The arguments are split at spaces.
pub fn run(program: &str, arguments: &str, input: impl AsRef<[u8]>) -> kubectl::Output {
    let mut command = Command::new(program);
    command.env_remove("KUBERNETES_SERVICE_HOST");
    kubectl::Output::of(command.args(arguments.split_whitespace()).current_dir(project_file("")), input)
}

/// Polls until `probe` gives a value.
#[track_caller]
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        let probed = Instant::now();
        if let Some(found) = probe() {
            return found;
        }
        assert!(started.elapsed() < PATIENCE, "gave up waiting for {what}");
        pause_after(probed);
    }
}

/// A probe that runs kubectl is costly, and must leave the processors to what it waits for.
fn pause_after(probed: Instant) {
    sleep((2 * probed.elapsed()).clamp(Duration::from_millis(150), Duration::from_secs(1)));
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}

/// Polls until `probe` gives `expected`, and otherwise fails with what it gave last.
#[track_caller]
pub fn eventually<T: PartialEq<U> + Debug, U: Debug>(mut probe: impl FnMut() -> T, expected: U) {
    let started = Instant::now();
    loop {
        let (probed, found) = (Instant::now(), probe());
        if found == expected || started.elapsed() > PATIENCE / 2 {
            return assert_eq!(found, expected);
        }
        pause_after(probed);
    }
}

/// A port below the range that the kernel hands out, so that no outgoing connection takes it
/// before its server has started.
pub fn free_port() -> u16 {
    static TRIED: AtomicU16 = AtomicU16::new(0);
    let first = (std::process::id() % 100) as u16 * 200;
    let candidates = std::iter::repeat_with(|| 12_000 + (first + TRIED.fetch_add(1, Ordering::Relaxed)) % 20_000);
    candidates.take(20_000).find(|port| TcpListener::bind((Ipv4Addr::LOCALHOST, *port)).is_ok()).expect("a free port")
}

/// Raises a flag when dropped, so that a failing test does not wait for ever on its thread.
pub struct Raise<'a>(pub &'a AtomicBool);

impl Drop for Raise<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}
