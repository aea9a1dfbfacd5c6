//! The directory of namespaces only saves time: with it and without, the findings are the same.

use proptest::{collection::vec, prelude::*, sample::select};

use super::*;

fn any_object() -> impl Strategy<Value = Value> {
    let app = || select(vec!["billing", "biling", "orders", "${APP}"]).prop_map(|app| json!({"app": app}));
    let namespaces = || {
        let by_name = json!({"matchLabels": {"kubernetes.io/metadata.name": "n1"}});
        select(vec![Value::Null, json!({}), json!({"matchLabels": {"team": "red"}}), by_name])
    };
    let name = |labels: &Value| labels["app"].as_str().unwrap().to_owned();
    prop_oneof![
        2 => app().prop_map(move |labels| workload(Kind::Deployment, &name(&labels), labels)),
        1 => app().prop_map(move |labels| service(&name(&labels), labels.clone()).with("/metadata/labels", labels)),
        2 => (app(), namespaces()).prop_map(|(labels, namespaces)| {
            policy_admitting("guard", json!({}), json!({"podSelector": {"matchLabels": labels}, "namespaceSelector": namespaces}))
        }),
        2 => (app(), app(), any::<bool>()).prop_map(|(labels, own, any)| {
            monitor("ServiceMonitor", "billing", labels).with("/metadata/labels", own).with("/spec/namespaceSelector/any", any)
        }),
        1 => (app(), namespaces()).prop_map(|(labels, namespaces)| {
            let spec = json!({"serviceMonitorSelector": {"matchLabels": labels}, "serviceMonitorNamespaceSelector": namespaces});
            object(Kind::Prometheus, "main", spec)
        }),
    ]
}

#[test]
fn the_directory_changes_no_finding() {
    let namespace = (select(vec![None, Some("red"), Some("blue")]), vec(any_object(), 0..5));
    let outcome = generate::runner(300).run(&vec(namespace, 1..5), |namespaces| {
        let mut world = World::new("");
        for (number, (team, objects)) in namespaces.into_iter().enumerate() {
            let name = format!("n{number}");
            world = world.holding(team.map(|team| objects::namespace(&name).labelled("team", team)));
            world = world.holding(objects.into_iter().map(|object| object.within(&name)));
        }
        let [with, without] = [true, false].map(|uses_it| {
            let outcomes = engine::Engine::new(&world.config, &world.index).with_directory(uses_it).scan();
            Vec::from_iter(outcomes.into_iter().flat_map(|(_, it)| it.findings).map(|it| it.finding.message()))
        });
        prop_assert_eq!(with, without);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}
