//! What one busy or broken namespace does to the others, and what very many findings do to memory.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::{Duration, Instant},
};

use serde_json::json;

use crate::{
    RINGFENCE,
    load::{h2load, scan_cpu_seconds, wait_for_the_scan_to_rest},
    shapes,
    statistics::{interleave, quantile, ratio, spread},
    support::{
        Raise,
        objects::{Build, cache, leaky_instance, leaky_namespace, namespace, review, service, workload},
        rig::Rig,
        stand_in::StandIn,
        wait_until,
    },
};

const ROUNDS: usize = 7;
const CREATE: &str = "create.json";
/// 300 of these are more than one namespace may hold in bodies.
const LARGE_CREATE: &str = "large-create.json";

/// 1,000 StatefulSets under 60 leaky Services and 50 policies of 1,000 faulty peers, beside a namespace that has nothing.
fn with_a_busy_namespace() -> Rig {
    let rig = Rig::start(
        RINGFENCE,
        shapes::rivals("busy", 1000, 60).chain(shapes::faulty_policies("busy")).chain([namespace("quiet")]),
    );
    let newcomer = workload("StatefulSet", "new", json!({"app": "cache", "instance": "new"})).owned_by(&cache("new"));
    for (file, object) in [(CREATE, newcomer.clone()), (LARGE_CREATE, newcomer.annotated("note", &"x".repeat(200_000)))]
    {
        rig.workspace.write(file, review("busy", &object, None).with("/request/dryRun", true).to_string());
    }
    rig
}

/// Measures again and again while h2load sends a file with some flags. With no load, nothing is sent.
fn beside_creates(rig: &Rig, load: Option<(&str, &str)>, mut measure: impl FnMut() -> Duration) -> f64 {
    thread::scope(|scope| {
        let sending = scope.spawn(|| match load {
            Some((file, flags)) => _ = h2load(&rig.server, "/mutate?timeout=3s", &rig.workspace.path(file), flags),
            None => thread::sleep(Duration::from_secs(1)),
        });
        let mut milliseconds = Vec::new();
        while !sending.is_finished() {
            thread::sleep(Duration::from_millis(20));
            milliseconds.push(measure().as_secs_f64() * 1e3);
        }
        quantile(&milliseconds, 1.0)
    })
}

fn print_beside_rest(at_rest: &[f64], beside: &[f64]) {
    println!("  at rest {}, beside {}; beside / at rest: {}", spread(at_rest), spread(beside), ratio(beside, at_rest));
}

pub fn watch_delay() {
    let (rig, mut services) = (with_a_busy_namespace(), 60.0);
    let mut until_indexed = || {
        services += 1.0;
        let started = Instant::now();
        rig.stand_in.put(shapes::within("quiet", service(&format!("web-{services}"), json!({"app": "web"}))));
        while rig.server.metric("index_objects{kind=\"Service\"}") < services {}
        started.elapsed()
    };
    let loads = [None, Some((CREATE, "--h1 -c 16 -D 2"))];
    let [at_rest, beside] = interleave(ROUNDS, |which| beside_creates(&rig, loads[which], &mut until_indexed));
    println!("The longest time for a watch event to reach the index beside 16 clients, ms");
    print_beside_rest(&at_rest, &beside);
}

pub fn restore_behind_creates() {
    let rig = with_a_busy_namespace();
    let plain = workload("Deployment", "web", json!({"app": "web"})).annotated("note", &"x".repeat(70_000));
    let stored = plain.clone().annotated("ringfence/injected", "team").with("/spec/template/metadata/labels/team", "a");
    let (client, replace) = (rig.authority.client(), review("quiet", &plain, Some(&stored)));
    let restore = || {
        let started = Instant::now();
        assert!(rig.server.ask(&client, "/mutate?timeout=3s", &replace)["patch"].is_string());
        started.elapsed()
    };
    let flags = "-c 3 -m 100 -n 900";
    let loads = [None, Some((CREATE, flags)), Some((LARGE_CREATE, flags))];
    let [at_rest, beside, beside_large] = interleave(ROUNDS, |which| beside_creates(&rig, loads[which], restore));
    println!("The longest restore of a 70 kB Deployment while 300 creates are under way, ms");
    print_beside_rest(&at_rest, &beside);
    println!("The same where each of those has 200 kB");
    print_beside_rest(&at_rest, &beside_large);
}

/// Ten writes a second would take half an hour to make every Report. So one is copied as many times, and the server
/// finds the copies by its next list. It then holds them all, and has as many to delete and to write.
pub fn many_findings() {
    let names = Vec::from_iter((0..250).map(|number| format!("team-{number}")));
    let rig = Rig::writing(RINGFENCE, StandIn::start(names.iter().flat_map(|name| leaky_namespace(name, 40))));
    let print_peak = |when: &str| {
        let (findings, reports) = (rig.server.metric("findings{"), rig.stand_in.count("reports"));
        println!("  {when}: {findings} findings, {reports} Reports, peak {:.1} MiB", rig.server.memory_mib("VmHWM"));
    };
    wait_until("a Report", || rig.stand_in.count("reports") >= names.len() / 2);
    print_peak("at the start");

    let report = names.iter().find_map(|name| rig.stand_in.objects("reports", name).pop()).expect("a Report");
    for (name, number) in names.iter().flat_map(|name| (0..80).map(move |number| (name, number))) {
        let copy = format!("ringfence-poddisruptionbudget-cache-{number}-0123456789");
        rig.stand_in.put(report.clone().with("/metadata/namespace", name.as_str()).with("/metadata/name", copy));
    }
    wait_until("their list", || rig.stand_in.writes().iter().any(|write| write.method == "DELETE"));
    print_peak("with their Reports");

    rig.configure("mode: audit");
    wait_until("the reload", || rig.server.log().iter().any(|line| line["message"] == "reloaded"));
    wait_for_the_scan_to_rest(&rig.server);
    print_peak("after a change of mode");
}

pub fn report_delay() {
    let neighbours = [
        ("at rest", 0, None),
        ("beside 5xx", 150, Some(500)),
        ("beside 403", 150, Some(403)),
        ("beside churn", 150, None),
        ("beside policies", 0, None),
    ];
    let seconds = neighbours.map(|(name, instances, refusal)| {
        let stand_in = StandIn::start(leaky_namespace("bad", instances));
        shapes::faulty_policies("bad").filter(|_| name == "beside policies").for_each(|it| stand_in.put(it));
        stand_in.refuse_writes("bad", refusal);
        let (rig, done) = (Rig::writing(RINGFENCE, stand_in), AtomicBool::new(false));
        thread::scope(|scope| {
            let _stop = Raise(&done);
            scope.spawn(|| {
                for number in (150..).take_while(|_| name == "beside churn" && !done.load(Ordering::Relaxed)) {
                    leaky_instance("bad", number - 150).iter().for_each(|object| rig.stand_in.delete(object));
                    leaky_instance("bad", number).into_iter().for_each(|object| rig.stand_in.put(object));
                    thread::sleep(Duration::from_secs(4));
                }
            });
            Vec::from_iter((0..5).map(|round| {
                let (name, started) = (format!("later-{round}"), Instant::now());
                leaky_namespace(&name, 1).into_iter().for_each(|object| rig.stand_in.put(object));
                wait_until("its Report", || !rig.stand_in.objects("reports", &name).is_empty());
                started.elapsed().as_secs_f64()
            }))
        })
    });
    println!(
        "From a new fault to its Report, beside a namespace of 300 faulty objects or 50 policies of 1,000 faulty peers, s"
    );
    for ((name, ..), taken) in neighbours.iter().zip(&seconds) {
        println!("  {name}: {}, ratio to at rest {}", spread(taken), ratio(taken, &seconds[0]));
    }
}

/// A changed configuration has the namespace judged again.
pub fn leaky_scan() {
    let rigs = [200, 2000].map(|instances| Rig::start(RINGFENCE, leaky_namespace("leaky", instances)));
    rigs.iter().for_each(|rig| wait_for_the_scan_to_rest(&rig.server));
    let mut levels = [(); 2].map(|()| ["warn", "deny"].into_iter().cycle());
    let [few, many] = interleave(5, |which| {
        let (rig, level) = (&rigs[which], levels[which].next().unwrap_or_default());
        let before = scan_cpu_seconds(&rig.server);
        rig.configure(&format!("rules: {{crosses-owners: {level}}}"));
        let series = "findings{namespace=\"leaky\",rule=\"crosses-owners\",action=\"deny\"}";
        wait_until("the scan's verdict", || (rig.server.metric(series) > 0.0) == (level == "deny"));
        scan_cpu_seconds(&rig.server) - before
    });
    println!("The scan's CPU where every Service and budget reaches every workload, s");
    println!("  200 instances {}, 2,000 {}, ratio {}", spread(&few), spread(&many), ratio(&many, &few));
}
