//! The rule `job-pods`.

use super::*;

fn shop(kind: Kind, name: &str) -> Value {
    workload(kind, name, json!({"app": "shop"}))
}

fn verdict(service: &Value, objects: impl IntoIterator<Item = Value>) -> String {
    World::new("").holding(objects).validate(service).verdict()
}

#[test]
fn a_jobs_pods_count_only_beside_a_servers() {
    let front = service("shop", json!({"app": "shop"}));
    for kind in [Kind::Job, Kind::CronJob, Kind::JobSet] {
        assert_eq!(verdict(&front, [shop(kind, "migrate")]), "allow");
        assert_eq!(verdict(&front, [shop(kind, "migrate"), shop(Kind::Deployment, "web")]), "warn job-pods");
    }
    let world = World::new("").holding([front, shop(Kind::Deployment, "web")]);
    assert!(world.create(&shop(Kind::Job, "migrate")).warnings()[0].contains("job-pods"));
}
