//! The objects of a correct install, in every order in which they can arrive.

use super::*;

/// Each could pass for a fault while another is missing. `tests/data/shop` is the same as a chart.
fn objects() -> Vec<Value> {
    let labels = |component: &str| json!({"app": "shop", "release": "main", "component": component});
    let all = json!({"app": "shop", "release": "main"});
    let apart = json!({"requiredDuringSchedulingIgnoredDuringExecution": [{"labelSelector": {"matchLabels": labels("worker")}}]});
    let web = workload(Kind::Deployment, "main-shop", labels("web")).listening("http", 8080);
    let objects = [
        web.with("/spec/template/spec/affinity/podAntiAffinity", apart),
        workload(Kind::Deployment, "main-shop-worker", labels("worker")),
        workload(Kind::Job, "main-shop-migrate", labels("migrate")),
        service("main-shop", all.clone()).targeting("http"),
        budget("main-shop-pdb", labels("worker")),
        monitor("ServiceMonitor", "main-shop", all),
    ];
    objects
        .map(|object| object.labelled("app", "shop").labelled("release", "main").labelled("chart", "shop-1.0.0"))
        .into()
}

#[test]
fn no_object_is_warned_whichever_of_the_others_are_there() {
    let objects = objects();
    for present in 0..1 << objects.len() {
        let is_present = |position: &usize| present >> position & 1 == 1;
        let (there, missing): (Vec<_>, Vec<_>) = (0..objects.len()).partition(is_present);
        let world = World::new("").holding(there.iter().map(|position| objects[*position].clone().just_created()));
        for position in missing {
            assert_eq!(world.validate(&objects[position]).warnings(), [""; 0], "{position} after {there:?}");
        }
    }
}
