//! Memory under the largest reviews that an API server sends.

use serde_json::json;

use crate::{
    load::{h2load, latencies_during},
    population::Population,
    stand_in::Rig,
    statistics::quantile,
    support::objects::{Build, review, service, workload},
};

pub fn memory() {
    let web = workload("Deployment", "web", json!({"app": "web"}))
        .with("/spec/template/spec/containers/0/args", json!(["<".repeat(3 << 19)]));
    let huge = review("demo", &web, Some(&web)).to_string().replace('<', "\\u003c");
    let ordinary = review("demo", &service("web", json!({"app": "web"})), None);
    println!("Reviews of {:.1} MiB", huge.len() as f64 / f64::from(1 << 20));
    for (title, count, flags) in [
        ("one", 1, "--h1 -c 1"),
        ("fifty at once, HTTP/1.1", 50, "--h1 -c 50"),
        ("fifty at once, HTTP/2", 50, "-c 1 -m 50"),
    ] {
        let rig = Rig::start(Population::of_apps(0));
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
