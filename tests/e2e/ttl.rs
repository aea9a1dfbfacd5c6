use crate::prelude::*;

const TTL: &str = "/spec/ttlSecondsAfterFinished";

fn job_set(name: &str) -> Value {
    workload("JobSet", name, json!({}))
}

fn ttl(object: &Value) -> Option<i64> {
    object.pointer(TTL)?.as_i64()
}

#[test]
fn a_job_set_gets_its_ttl_unless_it_has_one_or_is_skipped_and_keep_takes_it_back() {
    let fence = Fence::on("ttl", "");
    let created = fence.send("apply -o json", &job_set("train")).ok();
    assert_eq!(ttl(&created.json()), Some(604_800));
    assert!(created.stderr.contains("deleted 7d after it finishes"), "{}", created.stderr);
    assert_eq!(ttl(&fence.apply(&job_set("zero").with(TTL, 0))), Some(0));
    for skipped in [
        job_set("owned").owned_by(&cache("alpha")),
        job_set("managed").with("/spec/managedBy", "kueue.x-k8s.io/multikueue"),
        job_set("volumes").with("/spec/volumeClaimPolicies", json!([{"templates": []}])),
        job_set("marked").annotated("argocd.argoproj.io/tracking-id", "x"),
        job_set("kept").annotated("ringfence/keep", "true"),
    ] {
        assert_eq!(ttl(&fence.apply(&skipped)), None, "{}", name(&skipped));
    }

    fence.send("replace", &job_set("train")).ok();
    assert_eq!(ttl(&fence.get("jobset/train")), Some(604_800));
    fence.kubectl("annotate jobset train zero ringfence/keep=true").ok();
    assert_eq!((ttl(&fence.get("jobset/train")), ttl(&fence.get("jobset/zero"))), (None, Some(0)));
}

#[test]
fn an_operators_finished_job_is_collected_and_can_be_created_again_with_a_new_template() {
    let fence = Fence::on("kudo", "owners: [{group: kudo.dev, kind: Instance, jobTtl: 1s}]");
    let first = workload("Job", "validate", json!({})).owned_by(&imaginary("kudo.dev/v1beta1", "Instance", "kafka"));
    let first = first.labelled("app.kubernetes.io/managed-by", "kudo");
    let second = first.clone().with("/spec/template/spec/containers/0/image", "example.invalid/main:2");
    fence.apply(&first);
    assert!(fence.send("apply", &second).refused().contains("immutable"));

    fence.run_pods(1);
    let pod = fence.names("pods").remove(0);
    fence
        .kubectl(&format!(
            r#"patch pod {pod} --subresource=status --type=merge -p {{"status":{{"phase":"Succeeded"}}}}"#
        ))
        .ok();
    eventually(|| fence.names("jobs"), [""; 0]);
    assert_eq!(ttl(&fence.apply(&second)), Some(1));
}

#[test]
fn keep_that_was_set_during_an_outage_is_honoured_at_the_next_write() {
    let mut fence = Fence::off(cluster(), "kept-unseen");
    let defaulted = |name| job_set(name).with(TTL, 60).annotated("ringfence/ttl-defaulted", "60");
    fence.apply(&defaulted("kept").annotated("ringfence/keep", "true"));
    fence.apply(&defaulted("mislabelled"));
    fence.switch_on("");
    fence.kubectl("label jobset kept note=x").ok();
    let warning = fence.kubectl("label jobset mislabelled ringfence/keep=true").ok().stderr;
    assert!(warning.contains("must be an annotation"), "{warning}");
    assert_eq!([ttl(&fence.get("jobset/kept")), ttl(&fence.get("jobset/mislabelled"))], [None, None]);
}
