//! The rule `stray-pods`.

use super::*;

fn shop(kind: Kind, name: &str) -> Value {
    workload(kind, name, json!({"app": "shop"}))
}

fn verdict(service: &Value, objects: impl IntoIterator<Item = Value>) -> String {
    World::new("").holding(objects).validate(service).verdict()
}

#[test]
fn strays_count_only_beside_the_owners_own_pods() {
    let front = service("shop", json!({"app": "shop"})).of_cache("shop");
    let (own, stray) = (shop(Kind::StatefulSet, "cache").of_cache("shop"), shop(Kind::Deployment, "web"));
    assert_eq!(verdict(&front, [stray.clone()]), "allow");
    assert_eq!(verdict(&front, [own.clone(), stray]), "warn stray-pods");
    let of_unseen_workload = pod("p", json!({"app": "shop"})).under("apps/v1", "ReplicaSet", "unseen");
    assert_eq!(verdict(&front, [own, of_unseen_workload]), "allow");
}

#[test]
fn the_workload_above_a_pod_that_owns_a_service_is_no_stray() {
    let selector = json!({"statefulset.kubernetes.io/pod-name": "db-0"});
    let objects = [shop(Kind::StatefulSet, "db"), pod("db-0", selector.clone()).under("apps/v1", "StatefulSet", "db")];
    assert_eq!(verdict(&service("db-0", selector).under("v1", "Pod", "db-0"), objects), "allow");
}
