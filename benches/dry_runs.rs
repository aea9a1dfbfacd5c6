//! Generated objects through a real API server: too many for CI. Each goes to a namespace with
//! Ringfence and to one without, and may fail in the first only as it does in the second.

use std::collections::BTreeMap;

use proptest::{
    prop_oneof,
    strategy::{Strategy, ValueTree},
};
use serde_json::Value;

use crate::{
    RINGFENCE,
    support::{
        control_plane::ControlPlane,
        generate,
        objects::{Build, collection},
        registration,
        server::{self, Server},
    },
};

const CONFIGURATIONS: usize = 10;
const OBJECTS_EACH: usize = 400;

pub fn generated_objects() {
    let cluster = ControlPlane::api_server_only(&[]);
    cluster.install_crds();
    let (mut runner, mut tally) = (generate::runner(0), BTreeMap::new());
    let objects = prop_oneof![4 => generate::workload(), 1 => generate::service()];
    for _ in 0..CONFIGURATIONS {
        let config = generate::config().new_tree(&mut runner).expect("a configuration").current();
        let mut command = server::serve(RINGFENCE, &cluster.workspace, &cluster.authority, "tls");
        command.arg("--config").arg(cluster.workspace.write("config.yaml", &config));
        let server = Server::start(&cluster.workspace, command.arg("--kubeconfig").arg(&cluster.kubeconfig));
        registration::register(&cluster, "ringfence", &server, |webhook| webhook["failurePolicy"] = "Fail".into());
        registration::wait_for_calls(&cluster, "default", &server);
        for _ in 0..OBJECTS_EACH {
            let object = objects.new_tree(&mut runner).expect("an object").current();
            // The registration leaves kube-public out.
            let [(with, answer), (without, _)] =
                ["default", "kube-public"].map(|namespace| dry_run(&cluster, &object, namespace));
            assert!(
                with < 500 && (with == 201 || with == without || (with == 403 && object["kind"] == "Service")),
                "{config}\n{object}\n{answer}"
            );
            *tally.entry((without, with, answer.contains("ringfence/injected"))).or_insert(0) += 1;
        }
    }
    for ((without, with, is_labelled), count) in tally {
        println!(
            "  {count} got {without} without Ringfence and {with} with it{}",
            if is_labelled { ", and have ringfence/injected" } else { "" }
        );
    }
}

fn dry_run(cluster: &ControlPlane, object: &Value, namespace: &str) -> (u16, String) {
    let object = object.clone().with("/metadata/namespace", namespace);
    cluster.request("POST", &(collection(&object) + "?dryRun=All"), &object.to_string()).expect("an answer")
}
