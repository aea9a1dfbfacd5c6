//! How long an ordinary review takes while the server is busy with something else.

use std::{
    thread,
    time::{Duration, Instant},
};

use serde_json::json;

use crate::{
    RINGFENCE,
    load::{cpu_seconds, h2load, is_scanning, latencies_during, scan_cpu_seconds, wait_for_the_scan_to_rest},
    population::Population,
    shapes,
    statistics::{interleave, quantile, ratio, spread},
    support::{
        objects::{Build, cache, review, service},
        rig::Rig,
        wait_until,
    },
};

const ROUNDS: usize = 7;
const ROUND: Duration = Duration::from_secs(3);
const REST: Duration = Duration::from_secs(60);

pub fn beside_costly_reviews() {
    let population = Population::of_apps(10);
    let rig = Rig::start(RINGFENCE, population.objects().chain(shapes::rivals("rivals", 6000, 60)));
    let ordinary = review("team-0", &population.0[0].service(0), None);
    let leak = service("cache-0", json!({"app": "cache"})).owned_by(&cache("cache-0"));
    let job_set = shapes::job_set(1000, json!({"app": "cache"}));
    wait_for_the_scan_to_rest(&rig.server);
    for (title, path, object) in [
        ("a Service that reaches 6,000 instances", "/validate", leak),
        ("a JobSet of 1,000 replicated jobs under 60 such Services", "/mutate", job_set),
    ] {
        let body = rig.workspace.write("costly.json", review("rivals", &object, None).to_string());
        let mut milliseconds = Vec::new();
        let [at_rest, beside] = interleave(ROUNDS, |which| {
            let mut send = || {
                let answered = h2load(&rig.server, path, &body, &format!("--h1 -c 1 -D {}", ROUND.as_secs()));
                milliseconds.push(ROUND.as_secs_f64() * 1e3 / answered as f64);
            };
            let work = || if which == 0 { thread::sleep(ROUND) } else { send() };
            quantile(&latencies_during(&rig.server, &rig.authority, &ordinary, work), 0.99)
        });
        println!("Beside {title}, sent again and again, which takes {} ms", spread(&milliseconds));
        println!("  p99, ms: at rest {}, beside {}", spread(&at_rest), spread(&beside));
        println!("  beside / at rest: {}", ratio(&beside, &at_rest));
    }
}

/// A changed configuration has every namespace judged again.
pub fn beside_a_full_scan() {
    let population = Population::of_apps(5000);
    let rig = Rig::start(RINGFENCE, population.objects().chain(shapes::rivals("zoo", 1, 1)));
    let Rig { server, authority, .. } = &rig;
    let ordinary = review("team-0", &population.0[0].service(0), None);
    wait_for_the_scan_to_rest(server);

    let before = cpu_seconds(server);
    thread::sleep(REST);
    println!("  CPU at rest: {:.2} millicores", (cpu_seconds(server) - before) * 1e3 / REST.as_secs_f64());

    let (mut at_rest, mut beside, mut seconds, mut cpu) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for level in ["warn", "deny"].into_iter().cycle().take(2 * ROUNDS) {
        let before = scan_cpu_seconds(server);
        rig.configure(&format!("rules: {{unscoped-selector: {level}}}"));
        while !is_scanning(server) {}
        let started = Instant::now();
        beside.extend(latencies_during(server, authority, &ordinary, || while is_scanning(server) {}));
        let took = started.elapsed();
        seconds.push(took.as_secs_f64());
        cpu.push(scan_cpu_seconds(server) - before);
        at_rest.extend(latencies_during(server, authority, &ordinary, || thread::sleep(took)));
        let series = format!("findings{{namespace=\"zoo\",rule=\"unscoped-selector\",action=\"{level}\"}}");
        wait_until("the scan's verdict", || server.metric(&series) == 1.0);
    }
    println!("  a full scan of 150,000 pods, s: {}, of CPU {}", spread(&seconds), spread(&cpu));
    let [at_rest_p99, beside_p99] = [&at_rest, &beside].map(|all| quantile(all, 0.99));
    println!("  p99 of {} reviews, ms: at rest {at_rest_p99:.2}, beside a scan {beside_p99:.2}", beside.len());
    println!("  beside / at rest: {:.2}", beside_p99 / at_rest_p99);
}
