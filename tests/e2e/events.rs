//! What whoever is on call gets to see.

use crate::prelude::*;

#[test]
fn kubectl_describe_shows_the_event_of_a_service_with_no_owner_and_of_a_cluster_scoped_owner() {
    let fence = Fence::on("described", "mode: warn");
    let describes = |what: &str, text: &str| fence.kubectl(&format!("describe {what}")).ok().stdout.contains(text);
    for kind in ["Deployment", "Job"] {
        fence.apply(&workload(kind, "shop", json!({"app": "shop"})));
    }
    let front = service("shop", json!({"app": "shop"}));
    wait_until("the index", || fence.dry_run(&front).stderr.contains("job-pods"));
    fence.apply(&front);
    wait_until("the Service's Event", || describes("service shop", "JobPods"));

    let owner = fence.get("node/node-b");
    fence.apply(&service("node-b", json!({"role": "master"})).owned_by(&owner));
    wait_until("the Node's Event", || describes("node node-b", "In namespace described"));
    let events = fence.cluster.kubectl("get events -n default --field-selector source=ringfence -o json").ok().stdout;
    assert!(events.contains("Allowed (unscoped-selector), but enforce mode would deny it"), "{events}");
}

#[test]
fn restarts_are_no_label_fight_and_a_skipped_ttl_is_no_patch() {
    let fence = Fence::on("restarts", "");
    let client = fence.cluster.authority.client();
    let create = |object: &Value| fence.server().ask(&client, "/mutate", &review("restarts", object, None));
    let job = workload("Job", "train-workers-0", json!({})).owned_by(&imaginary(
        "jobset.x-k8s.io/v1alpha2",
        "JobSet",
        "train",
    ));
    let workers =
        workload("StatefulSet", "infer-0", json!({"app": "infer"})).owned_by(&imaginary("v1", "Pod", "infer-0"));
    let rebuilt = workload("StatefulSet", "db", json!({"app": "db"})).owned_by(&cache("alpha"));
    for (object, fights) in [(job, 0.0), (workers, 0.0), (rebuilt, 1.0)] {
        (0..10).for_each(|_| assert!(create(&object).get("patch").is_some()));
        assert_eq!(fence.server().metric("label_fights_total"), fights, "{object}");
    }

    create(&workload("JobSet", "kept", json!({})).annotated("ringfence/keep", "true"));
    let count = |decision| fence.server().metric(&format!("decisions_total{{decision=\"{decision}\",rule=\"ttl\"}}"));
    assert_eq!([count("patch"), count("skip")], [0.0, 1.0]);
}
