//! What the scan writes, and that no namespace keeps it from writing to another.

use std::time::Duration;

use crate::{
    prelude::*,
    support::{rig::Rig, stand_in::StandIn},
};

fn reports(rig: &Rig, namespace: &str) -> Vec<Value> {
    rig.stand_in.objects("reports", namespace)
}

fn writes(stand_in: &StandIn, resource: &str, namespace: &str) -> usize {
    stand_in.writes().iter().filter(|write| write.resource == resource && write.namespace == namespace).count()
}

#[test]
fn namespaces_that_refuse_their_writes_are_counted_and_hold_up_no_other() {
    let stand_in = StandIn::start(
        [leaky_namespace("broken", 150), leaky_namespace("forbidding", 150), leaky_namespace("quiet", 1)].concat(),
    );
    stand_in.refuse_writes("broken", Some(500));
    stand_in.refuse_writes("forbidding", Some(403));
    let rig = Rig::writing(RINGFENCE, stand_in);

    wait_until("the quiet one's Report and Event", || {
        !reports(&rig, "quiet").is_empty() && !rig.stand_in.objects("events", "quiet").is_empty()
    });
    let refused = || ["broken", "forbidding"].map(|namespace| writes(&rig.stand_in, "reports", namespace));
    assert!(refused().iter().all(|count| *count < 10), "{:?}", refused());
    wait_until("both to be tried", || !refused().contains(&0));
    wait_until("each refusal to be counted", || {
        rig.server.metric("errors_total{cause=\"report\"}") == refused().iter().sum::<usize>() as f64
    });

    rig.stand_in.refuse_writes("broken", None);
    wait_until("the mended one's Reports", || !reports(&rig, "broken").is_empty());
}

#[test]
fn a_new_instance_gets_its_reports_and_those_that_only_count_it_are_left_alone() {
    let rig = Rig::writing(RINGFENCE, StandIn::start(leaky_namespace("demo", 6)));
    eventually(|| reports(&rig, "demo").len(), 12);
    assert!(reports(&rig, "demo")[0]["results"][0]["timestamp"]["seconds"].as_u64() > Some(0));

    leaky_instance("demo", 6).into_iter().for_each(|object| rig.stand_in.put(object));
    eventually(|| reports(&rig, "demo").len(), 14);
    assert_eq!(writes(&rig.stand_in, "reports", "demo"), 14);
}

#[test]
fn reports_are_written_although_their_list_is_slow() {
    let stand_in = StandIn::start(leaky_namespace("demo", 1));
    stand_in.delay_each_page("reports", Duration::from_secs(6));
    let rig = Rig::writing(RINGFENCE, stand_in);
    wait_until("a Report", || !reports(&rig, "demo").is_empty());
    assert_eq!(rig.server.metric("errors_total"), 0.0);
}

#[test]
fn a_finding_that_comes_back_is_counted_and_the_next_writer_repeats_no_event() {
    let rig = Rig::writing(RINGFENCE, StandIn::start(leaky_namespace("demo", 1)));
    let counts =
        |rig: &Rig| Vec::from_iter(rig.stand_in.objects("events", "demo").iter().map(|it| it["count"].clone()));
    eventually(|| counts(&rig), [1]);
    wait_until("its Report", || !reports(&rig, "demo").is_empty());

    let [_, service, _] = leaky_instance("demo", 0);
    rig.stand_in.delete(&service);
    wait_until("the finding to go", || reports(&rig, "demo").is_empty());
    rig.stand_in.put(service);
    eventually(|| counts(&rig), [2]);

    let Rig { server, stand_in, .. } = rig;
    drop(server);
    stand_in.objects("leases", "ringfence-system").iter().for_each(|lease| stand_in.delete(lease));
    leaky_namespace("later", 1).into_iter().for_each(|object| stand_in.put(object));
    let rig = Rig::writing(RINGFENCE, stand_in);
    wait_until("the next writer's first Event", || !rig.stand_in.objects("events", "later").is_empty());
    assert_eq!(counts(&rig), [2]);
}
