//! Resident memory, from an empty cluster to 150,000 pods.

use std::{
    thread,
    time::{Duration, Instant},
};

use crate::{
    RINGFENCE, huge,
    load::{latencies_during, wait_for_the_scan_to_rest},
    population::{App, Population},
    shapes,
    statistics::{quantile, spread},
    support::{
        control_plane::ControlPlane,
        objects::{self, review},
        rig::Rig,
        server::{self, Server},
        stand_in::without_spec,
        wait_until,
    },
};

const APPS: usize = 5000;
const PODS: &str = "index_objects{kind=\"Pod\"}";
const CHURN_MINUTES: u64 = 10;

fn describe(server: &Server) -> String {
    format!(
        "{:.1} MiB, peak {:.1} MiB, {} pods",
        server.memory_mib("VmRSS"),
        server.memory_mib("VmHWM"),
        server.metric(PODS)
    )
}

pub fn stand_in_against_the_real_one() {
    let cluster = ControlPlane::api_server_only(&[]);
    cluster.install_crds();
    let start = || {
        let mut command = server::serve(RINGFENCE, &cluster.workspace, &cluster.authority, "tls");
        Server::start(&cluster.workspace, command.arg("--kubeconfig").arg(&cluster.kubeconfig))
    };
    println!("  a real API server, empty: {}", describe(&start()));

    let population = Population::of_apps(APPS / 10);
    let create = |object: &serde_json::Value| {
        let (status, answer) =
            cluster.request("POST", &objects::collection(object), &object.to_string()).expect("an answer");
        assert_eq!(status, 201, "{answer}");
    };
    population.namespaces().iter().for_each(create);
    thread::scope(|scope| {
        for apps in population.0.chunks(APPS / 40) {
            scope.spawn(|| apps.iter().flat_map(App::objects).for_each(|it| create(&it)));
        }
    });
    println!("  a real API server, at a tenth of the size: {}", describe(&start()));
    println!(
        "  the stand-in, with the same objects: {}",
        describe(&Rig::start(RINGFENCE, population.objects()).server)
    );
}

pub fn at_scale() {
    let population = Population::of_apps(APPS);
    through_relists(&Rig::start(RINGFENCE, population.objects()), &review("team-0", &population.0[0].service(0), None));
}

pub fn with_spark() {
    let applications = (0..750).flat_map(|number| shapes::spark_application("spark", number));
    let rig = Rig::start(RINGFENCE, [objects::namespace("spark")].into_iter().chain(applications));
    let service = shapes::spark_application("spark", 0).next().expect("the driver's Service");
    through_relists(&rig, &review("spark", &service, None));
}

fn through_relists(rig: &Rig, review: &serde_json::Value) {
    let Rig { server, authority, .. } = rig;
    println!("  ready after {:.1} s: {}", rig.ready_after.as_secs_f64(), describe(server));
    assert_eq!(rig.ask("/validate", review)["auditAnnotations"]["decision"], "allow");
    wait_for_the_scan_to_rest(server);
    let kinds = server.metric("index_lists_total");
    let (mut at_rest, mut relisting) = (Vec::new(), Vec::new());
    for _ in 0..3 {
        at_rest.push(quantile(
            &latencies_during(server, authority, review, || thread::sleep(Duration::from_secs(3))),
            0.99,
        ));
        let lists = server.metric("index_lists_total");
        let relist = || {
            rig.stand_in.expire_watches();
            wait_until("the relist", || {
                server.log().iter().filter(|it| it["message"] == "the index is up to date").count() as f64
                    >= lists + kinds
            });
        };
        relisting.push(quantile(&latencies_during(server, authority, review, relist), 0.99));
    }
    println!("  after three relists: {}", describe(server));
    println!("  p99 of a Service review, ms: at rest {}, during a relist {}", spread(&at_rest), spread(&relisting));
    huge::fill_the_room_for_bodies(rig);
    println!("  after filling the room for bodies: {}", describe(server));
}

/// Rolls Deployment after Deployment to new pod names and labels.
pub fn under_churn() {
    let rig = Rig::start(RINGFENCE, Population::of_apps(APPS).objects());
    let apps = Population::of_apps(APPS).0;
    let mut rollouts = (0..).flat_map(|revision| apps.iter().map(move |app| (app, revision)));
    let mut events = 0;
    println!("  at the start: {}", describe(&rig.server));
    for minute in 1..=CHURN_MINUTES {
        let started = Instant::now();
        for (app, revision) in rollouts.by_ref() {
            for (old, new) in app.deployment_pods(revision).into_iter().zip(app.deployment_pods(revision + 1)) {
                rig.stand_in.put(without_spec(new));
                rig.stand_in.delete(&old);
                events += 2;
            }
            thread::sleep(Duration::from_millis(20));
            if started.elapsed() > Duration::from_secs(60) {
                break;
            }
        }
        println!("  after {minute} min and {events} events: {}", describe(&rig.server));
    }
}
