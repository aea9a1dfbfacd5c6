//! Namespaces that are legal, but awkward for an index of labels.

use serde_json::{Value, json};

use crate::{
    population::{CAPTURED, digest, uid},
    support::objects::{self, Build, cache, namespace, service, workload},
};

const EXECUTORS: usize = 200;
pub const PORT: u16 = 7000;

pub fn within(namespace: &str, object: Value) -> Value {
    let uid = uid(objects::name(&object));
    object.with("/metadata/namespace", namespace).with("/metadata/uid", uid)
}

/// A Spark driver with its Service, and its executors. Their 12 labels differ only in `spark-exec-id`.
pub fn spark_application(namespace: &str, number: usize) -> impl Iterator<Item = Value> {
    let (name, id) = (format!("nightly-rollup-{number}"), format!("spark-{}{}", digest(number), digest((number, 1))));
    let application = objects::imaginary("sparkoperator.k8s.io/v1beta2", "SparkApplication", &name);
    let labels = json!({
        "spark-app-name": name, "spark-app-selector": id, "spark-role": "driver", "spark-version": "3.5.3",
        "sparkoperator.k8s.io/app-name": name, "sparkoperator.k8s.io/launched-by-spark-operator": "true",
        "sparkoperator.k8s.io/mutated-by-spark-operator": "true", "sparkoperator.k8s.io/submission-id": uid(&name),
        "team": "analytics",
    });
    let pod = move |name: String, labels: Value, owner: &Value| {
        within(
            namespace,
            CAPTURED.clone().with("/metadata/name", name).with("/metadata/labels", labels).owned_by(owner),
        )
    };
    let driver = pod(format!("{name}-driver"), labels.clone(), &application);
    let selector = json!({"spark-app-selector": id, "spark-role": "driver"});
    let first = [within(namespace, service(&format!("{name}-driver-svc"), selector).owned_by(&driver)), driver.clone()];
    let executors = (1..=EXECUTORS).map(move |executor| {
        pod(format!("{name}-{}-exec-{executor}", digest(number)), labels.clone(), &driver)
            .labelled("spark-role", "executor")
            .labelled("spark-exec-id", &executor.to_string())
            .labelled("spark-exec-resourceprofile-id", "0")
            .labelled("owner.ringfence/pod", objects::name(&driver))
    });
    first.into_iter().chain(executors)
}

/// One of the pods of Cache `grid`, which each have a label of their own.
pub fn member(namespace: &str, number: usize) -> Value {
    let labels = json!({"app": "cache", "cluster": "grid", "member": format!("m-{}", digest(number))});
    within(namespace, objects::pod(&format!("grid-{number}"), labels).listening("data", PORT).owned_by(&cache("grid")))
}

/// Those pods, and Services that each select them all.
pub fn grid(name: &str, pods: usize, services: usize) -> impl Iterator<Item = Value> {
    let over_all = move |number: usize| {
        let service = service(&format!("grid-{number}"), json!({"app": "cache", "cluster": "grid"}));
        within(name, service.targeting(PORT).owned_by(&cache("grid")))
    };
    let pods = (0..pods).map(move |number| member(name, number));
    [namespace(name)].into_iter().chain(pods).chain((0..services).map(over_all))
}

/// A JobSet whose replicated jobs all have these labels.
pub fn job_set(replicated_jobs: usize, labels: Value) -> Value {
    let job_set = workload("JobSet", "sweep", labels).with("/spec/ttlSecondsAfterFinished", 600);
    let job = |number: usize| job_set["spec"]["replicatedJobs"][0].clone().with("/name", format!("trial-{number}"));
    job_set.clone().with("/spec/replicatedJobs", Vec::from_iter((0..replicated_jobs).map(job)))
}

/// Services that select `team: research`, and something else that no JobSet has. They take turns among three sorts,
/// since an index can be good at one and bad at another.
pub fn near_misses(name: &str, count: usize) -> impl Iterator<Item = Value> {
    let near_miss = move |number: usize| {
        let own = format!("model-{number}");
        let (key, value) = match number % 3 {
            0 => ("model", own.as_str()),
            1 => ("tier", "serving"),
            _ => ("owner.ringfence/jobset.jobset.x-k8s.io", own.as_str()),
        };
        within(name, service(&own, json!({"team": "research", key: value})))
    };
    [namespace(name)].into_iter().chain((0..count).map(near_miss))
}

/// Instances of one operator, each with a StatefulSet, and some Services that reach them all.
pub fn rivals(name: &str, instances: usize, leaks: usize) -> impl Iterator<Item = Value> {
    let all = (0..instances).flat_map(move |number| {
        let own = format!("cache-{number}");
        let server = workload("StatefulSet", &own, json!({"app": "cache", "instance": own}));
        let leak = (number < leaks).then(|| service(&own, json!({"app": "cache"})));
        [server].into_iter().chain(leak).map(move |object| within(name, object.owned_by(&cache(&own))))
    });
    [namespace(name)].into_iter().chain(all)
}

/// 50 policies of 1,000 peers. Each peer is a typo away from the name of one of 1,000 workloads.
pub fn faulty_policies(name: &str) -> impl Iterator<Item = Value> {
    let client =
        |number: usize| workload("Deployment", &format!("client-{number}"), json!({"app": format!("client-{number}")}));
    let peers =
        Vec::from_iter((0..1000).map(|it| json!({"podSelector": {"matchLabels": {"app": format!("cleint-{it}")}}})));
    let policy = move |number: usize| {
        objects::network_policy(&format!("guard-{number}"), json!({})).with("/spec/ingress", json!([{"from": peers}]))
    };
    (0..1000).map(client).chain((0..50).map(policy)).map(move |object| within(name, object))
}
