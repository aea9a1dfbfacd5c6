//! Memory under the largest reviews that an API server sends.

use std::thread;

use serde_json::json;

use crate::{
    RINGFENCE,
    load::{h2load, latencies_during},
    population::Population,
    statistics::quantile,
    support::objects::{Build, review, service, workload},
    support::rig::Rig,
};

/// An UPDATE with this many `<` in each object. The API server writes each as six bytes.
fn padded_review(namespace: &str, padding: usize) -> String {
    let web = workload("Deployment", "web", json!({"app": "web"}))
        .with("/spec/template/spec/containers/0/args", json!(["<".repeat(padding)]));
    review(namespace, &web, Some(&web)).to_string().replace('<', "\\u003c")
}

/// Fills the room for bodies: reviews of 21 MiB, and of just under 1 MiB, from several namespaces.
pub fn fill_the_room_for_bodies(rig: &Rig) {
    thread::scope(|scope| {
        let loads = [(1_830_000, "--h1 -c 10 -n 30"), (85_000, "--h1 -c 50 -n 1000")];
        for (number, (padding, flags)) in loads.into_iter().chain(loads).enumerate() {
            let body =
                rig.workspace.write(&format!("{number}.json"), padded_review(&format!("team-{number}"), padding));
            scope.spawn(move || assert!(h2load(&rig.server, "/mutate", &body, flags) > 0));
        }
    });
}

pub fn memory() {
    let huge = padded_review("demo", 3 << 19);
    let ordinary = review("demo", &service("web", json!({"app": "web"})), None);
    println!("Reviews of {:.1} MiB", huge.len() as f64 / f64::from(1 << 20));
    for (title, count, flags) in [
        ("one", 1, "--h1 -c 1"),
        ("fifty at once, HTTP/1.1", 50, "--h1 -c 50"),
        ("fifty at once, HTTP/2", 50, "-c 1 -m 50"),
    ] {
        let rig = Rig::start(RINGFENCE, Population::of_apps(0).objects());
        let body = rig.workspace.write("huge.json", &huge);
        let send = || assert_eq!(h2load(&rig.server, "/mutate", &body, &format!("{flags} -n {count}")), count);
        let latencies = latencies_during(&rig.server, &rig.authority, &ordinary, send);
        let (peak, slowest) = (rig.server.memory_mib("VmHWM"), quantile(&latencies, 1.0));
        println!(
            "  {title}: peak {peak:.1} MiB; {} ordinary reviews meanwhile, the slowest {slowest:.0} ms",
            latencies.len()
        );
    }
}
