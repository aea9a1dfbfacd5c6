//! This build beside the one that `RINGFENCE_OTHER` names. Without that, it is compared with itself, which shows the noise.

use std::env;

use serde_json::json;

use crate::{
    RINGFENCE, api_server, cpu,
    load::{cpu_per_review, wait_for_the_scan_to_rest},
    population::Population,
    shapes,
    statistics::{interleave, median, ratio, spread},
    support::{
        control_plane::ControlPlane,
        objects::review,
        rig::Rig,
        server::{self, Server},
        wait_until,
    },
};

pub fn against_another_build() {
    let other = env::var("RINGFENCE_OTHER").unwrap_or(RINGFENCE.into());
    let programs = [RINGFENCE, &other];
    println!("This build, and {other}");
    dry_runs(programs);

    let rigs =
        programs.map(|it| Rig::start(it, shapes::near_misses("few", 20).chain(shapes::near_misses("many", 2000))));
    wait_for_the_scan_to_rest(&rigs[1].server);
    let job_set = shapes::job_set(1000, json!({"team": "research"}));
    let updates = cpu::updates().map(|(title, review, _)| (format!("an update {title}"), review, 2000));
    let job_sets = ["few", "many"].map(|it| (format!("a JobSet among {it} Services"), review(it, &job_set, None), 10));
    for (title, review, requests) in updates.into_iter().chain(job_sets) {
        let body = rigs[0].workspace.write("body.json", review.to_string());
        print(
            &format!("CPU for {title}, µs"),
            interleave(21, |it| cpu_per_review(&rigs[it].server, "/mutate", &body, requests)),
        );
    }
    drop(rigs);

    let peaks = programs.map(|program| {
        let rig = Rig::start(program, Population::of_apps(5000).objects());
        wait_for_the_scan_to_rest(&rig.server);
        let lists = rig.server.metric("index_lists_total");
        rig.stand_in.expire_watches();
        wait_until("the relist", || rig.server.metric("index_lists_total") >= 2.0 * lists);
        wait_for_the_scan_to_rest(&rig.server);
        vec![rig.server.memory_mib("VmHWM")]
    });
    print("Peak with the large cluster through a relist, MiB", peaks);
}

fn dry_runs(programs: [&str; 2]) {
    const NAMESPACES: [&str; 2] = ["this", "other"];
    const WRITES: usize = 200;
    let cluster = ControlPlane::api_server_only(&[]);
    cluster.kubectl("create namespace ringfence-system").ok();
    cluster.kubectl("-n ringfence-system create service externalname ringfence --external-name localhost").ok();
    let _servers = [0, 1].map(|which| {
        cluster.kubectl(&format!("create namespace {}", NAMESPACES[which])).ok();
        let mut command = server::serve(programs[which], &cluster.workspace, &cluster.authority, "tls");
        let server = Server::start(&cluster.workspace, command.arg("--kubeconfig").arg(&cluster.kubeconfig));
        api_server::register(&cluster, NAMESPACES[which], &server);
        server
    });
    let write = |which: usize| api_server::dry_run(&cluster, NAMESPACES[which], true);
    wait_until("both webhooks", || (0..2).all(|which| write(which).is_some()));
    let times = interleave(7 * WRITES, |which| write(which).expect("it is labelled"));
    print("A dry run through the API server, ms", times.map(|it| it.chunks(WRITES).map(median).collect()));
}

fn print(title: &str, [this, other]: [Vec<f64>; 2]) {
    println!("  {title}: this {}, other {}, ratio {}", spread(&this), spread(&other), ratio(&this, &other));
}
