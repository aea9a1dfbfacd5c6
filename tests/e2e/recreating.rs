//! The advice for a StatefulSet whose selector must change, followed to the letter.

use regex_lite::Regex;

use crate::prelude::*;

fn database(selector: Value, labels: Value) -> Value {
    let claim = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    workload("StatefulSet", "db", selector)
        .with("/spec/template/metadata/labels", labels)
        .with("/spec/replicas", 2)
        .with("/spec/volumeClaimTemplates", json!([{"metadata": {"name": "data"}, "spec": claim}]))
        // With this, an ordinary deletion would take the claims along.
        .with("/spec/persistentVolumeClaimRetentionPolicy", json!({"whenDeleted": "Delete"}))
}

/// The UIDs of those that are not being deleted.
fn uids(fence: &Fence<'_>, resource: &str) -> Vec<Value> {
    let list = fence.cluster.read(&format!("/api/v1/namespaces/{}/{resource}", fence.namespace));
    let staying = items(&list).iter().filter(|it| it["metadata"]["deletionTimestamp"].is_null());
    staying.map(|it| it["metadata"]["uid"].clone()).collect()
}

fn wait_for_the_rollout(fence: &Fence<'_>) {
    wait_until("the rollout", || {
        fence.cluster.run_pods(&fence.namespace);
        let set = fence.get("statefulset/db");
        set["status"]["observedGeneration"] == set["metadata"]["generation"]
            && ["readyReplicas", "updatedReplicas"].iter().all(|count| set["status"][count] == 2)
    });
}

fn advice(fence: &Fence<'_>, wanted: &Value) -> String {
    let cluster = format!("-n {} --kubeconfig {}", fence.namespace, fence.cluster.kubeconfig.display());
    let report = ringfence(&format!("diff - -o json {cluster}"), wanted.to_string()).json();
    assert_eq!(report["findings"][0]["rule"], "immutable-selector", "{report}");
    report["findings"][0]["message"].as_str().unwrap().into()
}

#[test]
fn the_advice_for_a_stateful_sets_selector_keeps_its_claims_and_its_pods() {
    let fence = Fence::off(cluster(), "orphaned");
    let (old, new) = (json!({"app": "db"}), json!({"app": "db", "tier": "data"}));
    fence.apply(&database(old.clone(), old.clone()));
    wait_for_the_rollout(&fence);
    let (wanted, claims) = (database(new.clone(), new.clone()), uids(&fence, "persistentvolumeclaims"));
    assert!(fence.send("apply", &wanted).refused().contains("updates to statefulset spec"));

    let first = advice(&fence, &wanted);
    assert!(first.contains("first give the template tier=data, under the old selector"), "{first}");
    fence.apply(&database(old, new));
    wait_for_the_rollout(&fence);
    let pods = uids(&fence, "pods");

    let command = Regex::new("`kubectl ([^`]+)`").unwrap().captures(&first).unwrap()[1].to_owned();
    assert!(advice(&fence, &wanted).contains(&format!("Or run `kubectl {command}`")));
    fence.cluster.kubectl(&command).ok();
    let created = fence.apply(&wanted);
    wait_for_the_rollout(&fence);
    assert_eq!((claims.len(), pods.len()), (2, 2));
    assert_eq!((uids(&fence, "persistentvolumeclaims"), uids(&fence, "pods")), (claims, pods));
    assert_eq!(fence.get("pod/db-0")["metadata"]["ownerReferences"][0]["uid"], created["metadata"]["uid"]);
}
