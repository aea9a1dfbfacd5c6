//! Load from h2load, and what it costs a server.

use std::{
    fs,
    path::Path,
    process::Command,
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::{Duration, Instant},
};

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
pub fn cpu_per_review(server: &Server, path: &str, body: &Path) -> f64 {
    const REQUESTS: usize = 5000;
    let before = cpu_seconds(server);
    assert_eq!(h2load(server, path, body, &format!("--h1 -c 4 -n {REQUESTS}")), REQUESTS);
    (cpu_seconds(server) - before) * 1e6 / REQUESTS as f64
}

/// The time that all its threads have spent on a processor.
fn cpu_seconds(server: &Server) -> f64 {
    let threads = fs::read_dir(format!("/proc/{}/task", server.process.child.id())).expect("its threads").flatten();
    let stats = threads.filter_map(|thread| fs::read_to_string(thread.path().join("schedstat")).ok());
    stats.filter_map(|stat| stat.split(' ').next()?.parse::<f64>().ok()).sum::<f64>() / 1e9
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
