//! The largest objects that an API server stores.

use crate::prelude::*;

#[test]
fn the_api_servers_largest_reviews_get_their_patch() {
    let mut fence = Fence::off(cluster_for_bulk(), "huge");
    fence.switch_on("");
    // Each `<` is sent as six bytes, in the object and in the old one.
    let web = workload("CronJob", "web", json!({}))
        .with("/spec/jobTemplate/spec/template/spec/containers/0/args", json!(["<".repeat(1400 << 10)]));
    let path = "/apis/batch/v1/namespaces/huge/cronjobs";
    for (method, path) in [("POST", path.to_owned()), ("PUT", format!("{path}/web"))] {
        let (status, stored) = fence.cluster.request(method, &path, &web.to_string()).unwrap();
        assert!(status < 300 && stored.contains("\"owner.ringfence/cronjob.batch\":\"web\""), "{status}");
    }
    fence.kubectl("delete cronjob web").ok();
}

#[test]
fn a_page_of_large_objects_is_listed_in_smaller_ones() {
    let fence = Fence::off(cluster_for_bulk(), "large-objects");
    for number in 0..12 {
        let large = workload("CronJob", &format!("c{number}"), json!({}));
        fence
            .send(
                "create",
                &large.with("/spec/jobTemplate/spec/template/spec/containers/0/args", json!(["<".repeat(150 << 10)])),
            )
            .ok();
    }
    let report = fence.ringfence("audit -o json").ok().json();
    assert_eq!(report["unlabelledWorkloads"].as_array().unwrap().len(), 12);
    fence.kubectl("delete cronjobs --all").ok();
}

#[test]
fn a_rival_behind_hundreds_of_the_owners_pods_is_found() {
    let mut fence = Fence::off(cluster_for_bulk(), "rationed");
    let own =
        (0..300).map(|number| pod(&format!("p{number:03}"), json!({"app": "alpha", format!("id-{number}"): "x"})));
    let rival = pod("rival", json!({"app": "alpha"})).owned_by(&cache("beta"));
    for pod in own.map(|pod| pod.owned_by(&cache("alpha"))).chain([rival]) {
        assert_eq!(fence.cluster.request("POST", "/api/v1/namespaces/rationed/pods", &pod.to_string()).unwrap().0, 201);
    }
    // A list returns the rival last, so only a whole review sees it.
    fence.switch_on("");
    let denied = fence.send("create", &service("alpha", json!({"app": "alpha"})).owned_by(&cache("alpha")));
    assert!(denied.code == Some(1) && denied.stderr.contains("crosses-owners"), "{}", denied.stderr);
    assert_eq!(fence.cluster.request("DELETE", "/api/v1/namespaces/rationed/pods", "").unwrap().0, 200);
}
