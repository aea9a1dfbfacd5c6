//! Load from h2load, and what it costs a server.

use std::{
    fs,
    path::Path,
    process::Command,
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::{Duration, Instant},
};

use nix::{time::ClockId, unistd::Pid};
use serde_json::Value;

use crate::support::{kubectl::Output, pki::Authority, server::Server};

/// Posts a file. Returns how many of the requests got a 2xx.
pub fn h2load(server: &Server, path: &str, body: &Path, flags: &str) -> usize {
    let mut command = Command::new("h2load");
    command.args(flags.split(' ')).args(["-H", "content-type: application/json", "-d"]).arg(body);
    let report = Output::of(command.arg(format!("https://{}{path}", server.address)), "").ok().stdout;
    let succeeded =
        report.lines().find_map(|line| line.strip_prefix("status codes: ")?.split(' ').next()?.parse().ok());
    succeeded.expect("h2load's report")
}

/// The server's CPU for one review, in microseconds, over HTTP/1.1 as a `service:` reference speaks it.
pub fn cpu_per_review(server: &Server, path: &str, body: &Path, requests: usize) -> f64 {
    let before = cpu_seconds(server);
    assert_eq!(h2load(server, path, body, &format!("--h1 -c 4 -n {requests}")), requests);
    (cpu_seconds(server) - before) * 1e6 / requests as f64
}

/// The time that the process has spent on a processor, in threads that have ended too.
pub fn cpu_seconds(server: &Server) -> f64 {
    let clock = ClockId::pid_cpu_clock_id(Pid::from_raw(server.process.child.id() as i32)).expect("its clock");
    Duration::from(clock.now().expect("the time")).as_secs_f64()
}

/// The time that the scan's thread has spent on a processor.
pub fn scan_cpu_seconds(server: &Server) -> f64 {
    let mut threads = fs::read_dir(format!("/proc/{}/task", server.process.child.id())).expect("its threads").flatten();
    let scan = threads.find(|thread| fs::read_to_string(thread.path().join("comm")).is_ok_and(|name| name == "scan\n"));
    let stat = fs::read_to_string(scan.expect("the scan's thread").path().join("schedstat")).expect("its statistics");
    stat.split(' ').next().and_then(|text| text.parse::<f64>().ok()).expect("nanoseconds") / 1e9
}

/// Looks at the scan's thread for a moment.
pub fn is_scanning(server: &Server) -> bool {
    let before = scan_cpu_seconds(server);
    thread::sleep(Duration::from_millis(20));
    scan_cpu_seconds(server) - before > 0.002
}

/// The first scan must not count towards a review's CPU. It waits 3 s for a namespace to fall quiet.
pub fn wait_for_the_scan_to_rest(server: &Server) {
    let mut last_seen = Instant::now();
    while last_seen.elapsed() < Duration::from_secs(4) {
        if is_scanning(server) {
            last_seen = Instant::now();
        }
    }
}

/// The milliseconds that each of a trickle of reviews takes while `work` runs.
pub fn latencies_during(server: &Server, authority: &Authority, review: &Value, work: impl FnOnce()) -> Vec<f64> {
    let (done, client, body) = (AtomicBool::new(false), authority.client(), review.to_string());
    let ask = || {
        thread::sleep(Duration::from_millis(2));
        let started = Instant::now();
        assert_eq!(server.post(&client, "/validate", body.as_bytes()).expect("an answer").0, 200);
        started.elapsed().as_secs_f64() * 1e3
    };
    ask();
    thread::scope(|scope| {
        let asking =
            scope.spawn(|| std::iter::repeat_with(ask).take_while(|_| !done.load(Ordering::Relaxed)).collect());
        let stop = crate::support::Raise(&done);
        work();
        drop(stop);
        asking.join().expect("every review is answered")
    })
}
