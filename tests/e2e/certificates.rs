//! The certificates that Ringfence keeps for itself.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::Duration,
};

use nix::sys::signal::Signal;

use crate::{
    installation::{Installation, NAMESPACE},
    prelude::*,
    support::Raise,
};

const EXPIRY: &str = "certificate_expiry_timestamp_seconds";

fn count(replicas: &[Server], message: &str) -> usize {
    replicas.iter().flat_map(Server::log).filter(|line| line["message"] == message).count()
}

fn cas(bundle: &str) -> Vec<&str> {
    bundle.split_inclusive("-----END CERTIFICATE-----\n").collect()
}

#[test]
fn replicas_that_start_together_agree_and_heal_a_secret_or_a_bundle() {
    let it = Installation::new();
    it.helm("install", json!({})).ok();
    let replicas = it.start_replicas(3, &[]);
    let first = it.secret("ca.crt");
    eventually(|| count(&replicas, "serving a certificate"), 3);
    assert_eq!((cas(&first).len(), count(&replicas, "wrote the certificate Secret")), (1, 1));
    assert_eq!(it.bundles(), [first.as_str()]);
    it.wait_until_working();

    let wipe = r#"[{"op":"remove","path":"/webhooks/0/clientConfig/caBundle"}]"#;
    let before = it.get("mutatingwebhookconfiguration/ringfence")["webhooks"].take();
    it.cluster.kubectl(&format!("patch mutatingwebhookconfiguration/ringfence validatingwebhookconfiguration/ringfence --type=json -p {wipe}")).ok();
    eventually(|| it.bundles(), [first.as_str()]);
    assert_eq!(it.get("mutatingwebhookconfiguration/ringfence")["webhooks"], before);

    let backup = json!({"data": it.get("secret/ringfence-tls")["data"]});
    it.cluster.kubectl(&format!("-n {NAMESPACE} delete secret ringfence-tls")).ok();
    eventually(|| count(&replicas, "serving a certificate"), 6);
    let second = it.secret("ca.crt");
    assert_eq!((&cas(&second)[1..], count(&replicas, "wrote the certificate Secret")), (&[first.as_str()][..], 2));
    assert_eq!(it.bundles(), [second.as_str()]);
    it.wait_until_working();

    // The backup has only the first CA, while the second one's certificate is being served.
    it.cluster.kubectl(&format!("-n {NAMESPACE} patch secret ringfence-tls -p {backup}")).ok();
    eventually(|| it.bundles(), [[&first, cas(&second)[0]].concat()]);
    eventually(|| count(&replicas, "serving a certificate"), 9);
}

#[test]
fn a_renewal_a_new_ca_and_a_rolling_restart_fail_no_request() {
    let it = Installation::new();
    it.helm("install", json!({"webhook": {"failurePolicy": "Fail", "timeoutSeconds": 30}})).ok();
    let brief = ["--certificate-lifetime=30s", "--ca-lifetime=75s"];
    let mut replicas = it.start_replicas(2, &brief);
    it.wait_until_working();
    let (first_ca, first_expiry) = (it.secret("ca.crt"), replicas[0].metric(EXPIRY));

    let done = AtomicBool::new(false);
    // Writes that overlap need several connections.
    let three_at_once = || {
        thread::sleep(Duration::from_millis(300));
        thread::scope(|scope| [(); 3].map(|()| scope.spawn(|| it.labels_a_workload())).map(|it| it.join().unwrap()))
    };
    let write = || std::iter::repeat_with(three_at_once).take_while(|_| !done.load(Ordering::Relaxed)).flatten();
    let results = thread::scope(|scope| {
        let writer = scope.spawn(|| Vec::from_iter(write()));
        let stop = Raise(&done);
        let restart_one = |replicas: &mut Vec<Server>| {
            replicas.extend(it.start_replicas(1, &brief));
            let mut old = replicas.remove(0);
            old.signal(Signal::SIGTERM);
            assert_eq!(old.process.child.wait().unwrap().code(), Some(0));
        };
        wait_until("a renewal", || replicas.iter().all(|replica| replica.metric(EXPIRY) > first_expiry));
        assert_eq!(it.secret("ca.crt"), first_ca);
        restart_one(&mut replicas);
        wait_until("a new CA beside the old", || cas(&it.secret("ca.crt")).len() == 2);
        restart_one(&mut replicas);
        wait_until("the old CA to retire", || !it.bundles().concat().contains(&first_ca));
        restart_one(&mut replicas);
        restart_one(&mut replicas);
        drop(stop);
        writer.join().unwrap()
    });
    let failures: Vec<_> = results.iter().filter_map(|result| result.as_ref().err()).collect();
    println!("{} writes, {} failed", results.len(), failures.len());
    assert!(results.len() > 300 && failures.is_empty(), "{failures:#?}");
}
