//! Finds the running pods that a new workload is about to adopt.
//!
//! Deleting with `--cascade=orphan` and creating again is how people resize volumes without a
//! restart. It works only while the template stays as it was.

use crate::{
    model::{Kind, LabelSet, MAX_EXAMINED, Member, View, keys, numbered},
    rules::Subject,
};

/// The labels of each set of orphans.
pub fn orphans<'v>(subject: Subject<'_>, view: &'v dyn View) -> Vec<&'v LabelSet> {
    let adopts =
        subject.old.is_none() && matches!(subject.kind, Kind::Deployment | Kind::StatefulSet | Kind::DaemonSet);
    // Asking for the labels is asking for the restart. Put off, it would come with some later UPDATE.
    let adopts = adopts && subject.object.annotations().flag(keys::INJECT) != Some(true);
    let Some(selector) = subject.object.selector().filter(|_| adopts).map(|selector| selector.reduce()) else {
        return Vec::new();
    };
    let is_adopted = |member: &Member<'_>| match (subject.kind, *member) {
        (Kind::Deployment, Member::Template(workload, _)) => workload.kind == Kind::ReplicaSet,
        (Kind::Deployment, Member::Pods(group)) => group.shape.labels.get("pod-template-hash").is_some(),
        (Kind::StatefulSet, Member::Pods(group)) => {
            let prefix = format!("{}-", subject.object.name());
            group.pods.iter().any(|pod| numbered::number_after(&prefix, &pod.name).is_some())
        }
        (_, member) => matches!(member, Member::Pods(_)),
    };
    let members = view.members_with(&selector.labels).take(MAX_EXAMINED);
    let orphans = members.filter(|member| member.lineage().owner().is_none() && is_adopted(member));
    orphans.map(Member::labels).filter(|labels| !selector.is_empty() && selector.matches(labels)).collect()
}
