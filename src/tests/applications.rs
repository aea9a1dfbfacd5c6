//! Argo CD applications and Flux Kustomizations as owners.

use super::*;

fn argo(object: Value, application: &str) -> Value {
    let id = format!("{application}:/{}:demo/{}", object["kind"].as_str().unwrap(), objects::name(&object));
    object.annotated("argocd.argoproj.io/tracking-id", &id)
}

fn flux(object: Value, name: &str) -> Value {
    object.labelled("kustomize.toolkit.fluxcd.io/name", name).labelled("kustomize.toolkit.fluxcd.io/namespace", "flux")
}

fn web(name: &str) -> Value {
    workload(Kind::Deployment, name, json!({"app": "web"}))
}

fn front() -> Value {
    service("front", json!({"app": "web"}))
}

#[test]
fn another_applications_pods_are_strays_and_its_own_need_no_tie() {
    type Track = fn(Value, &str) -> Value;
    for (track, owner) in [(argo as Track, "Argo CD application shop"), (flux, "Flux Kustomization flux/shop")] {
        let world = World::new("").holding([track(web("one"), "shop"), track(web("two"), "shop")]);
        assert_eq!(world.validate(&track(front(), "shop")).verdict(), "allow");
        let answer = world.holding([track(web("three"), "blog")]).validate(&track(front(), "shop"));
        assert_eq!((answer.verdict(), answer.audit("owner")), ("warn stray-pods".into(), owner));
    }
}

#[test]
fn it_is_the_owner_only_where_there_is_no_other() {
    let owner = |service: Value| World::new("").validate(&service).audit("owner").to_owned();
    assert_eq!(owner(argo(front(), "shop").of_release("main", "web-1.0.0")), "Helm release main");
    assert_eq!(owner(argo(front(), "shop").with("/metadata/name", "copy")), "");
    let leaky = service("alpha", json!({"role": "master"})).of_cache("alpha");
    assert_eq!(World::new("").validate(&flux(leaky, "shop")).verdict(), "deny unscoped-selector");
}

#[test]
fn the_rules_for_a_service_with_no_owner_still_apply() {
    let world = World::new("").holding([web("alpha").of_cache("alpha"), web("beta").of_cache("beta")]);
    assert_eq!(world.validate(&argo(front(), "shop")).verdict(), "warn crosses-owners");
}

#[test]
fn it_gives_no_owner_label() {
    let labelled = World::new("").create(&flux(web("web"), "shop"));
    assert_eq!(labelled.annotation(INJECTED), Some("owner.ringfence/deployment.apps"));
}
