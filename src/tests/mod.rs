//! The rules, tested from an AdmissionReview to its response. One file for each rule.

mod crosses_owners;
mod label_not_on_pods;
mod modes;
mod owner_labels;
mod repair;
mod restore;
mod spread;
mod strangers;
mod ttl;
mod unscoped_selector;
mod wire;

mod configuration;

use std::path::Path;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    admission::{self, Phase, Review},
    config::Config,
    index::{Index, Reduced},
    model::{Kind, NamespaceSettings, Object},
    rules::Context,
};

const CACHE: &str = "owner.ringfence/cache.example.com";
const INJECTED: &str = "ringfence/injected";

/// One namespace, and a configuration.
struct World {
    config: Config,
    index: Index,
    settings: Option<NamespaceSettings>,
}

struct Answer {
    response: Value,
    /// The object with the patch applied.
    object: Value,
}

impl World {
    fn new(config: &str) -> Self {
        let config = Config::decode(Path::new("test.yaml"), config.as_bytes()).unwrap();
        Self { config, index: Index::default(), settings: Some(NamespaceSettings::default()) }
    }

    fn in_namespace(mut self, metadata: Value) -> Self {
        let json = json!({"metadata": metadata}).to_string();
        self.settings = Some(NamespaceSettings::reduce(&serde_json::from_str(&json).unwrap()));
        self
    }

    /// Stores objects as they are, as if from before Ringfence.
    fn holding(mut self, objects: impl IntoIterator<Item = Value>) -> Self {
        objects.into_iter().for_each(|object| self.store(&object));
        self
    }

    fn store(&mut self, value: &Value) {
        let (kind, json) = (kind_of(value), value.to_string());
        let object: Object<'_> = serde_json::from_str(&json).unwrap();
        self.index.put(kind, "demo", object.name(), Reduced::new(kind, &object, &[]));
    }

    fn send(&self, phase: Phase, review: &Value) -> Answer {
        let body = review.to_string();
        let decoded = Review::decode(body.as_bytes()).unwrap();
        let view = self.index.view("demo");
        let context = Context { config: &self.config, namespace: self.settings.as_ref(), view: &view };
        let outcome = decoded.subject().map(|subject| admission::evaluate(phase, subject, &decoded.namespace, context));
        let outcome = outcome.unwrap_or_default();
        let response: Value =
            serde_json::from_slice(&admission::respond(&decoded.uid, &outcome, &outcome.record())).unwrap();
        let (response, mut object) = (response["response"].clone(), review["request"]["object"].clone());
        if let Some(patch) = response["patch"].as_str() {
            let patch: json_patch::Patch = serde_json::from_slice(&BASE64_STANDARD.decode(patch).unwrap()).unwrap();
            json_patch::patch(&mut object, &patch).unwrap();
        }
        Answer { response, object }
    }

    /// Also checks that the patched object, sent again, gets no patch.
    fn mutate_review(&self, mut review: Value) -> Answer {
        let answer = self.send(Phase::Mutate, &review);
        review["request"]["object"] = answer.object.clone();
        let again = self.send(Phase::Mutate, &review);
        assert!(!again.is_patched(), "patched twice: {:#} became {:#}", answer.object, again.object);
        answer
    }

    fn create(&self, object: &Value) -> Answer {
        self.mutate_review(review(object, None))
    }

    fn update(&self, old: &Value, object: &Value) -> Answer {
        self.mutate_review(review(object, Some(old)))
    }

    fn validate(&self, object: &Value) -> Answer {
        self.send(Phase::Validate, &review(object, None))
    }

    fn validate_update(&self, old: &Value, object: &Value) -> Answer {
        self.send(Phase::Validate, &review(object, Some(old)))
    }
}

impl Answer {
    fn is_patched(&self) -> bool {
        self.response.get("patch").is_some()
    }

    fn template_labels(&self) -> &Value {
        &self.object["spec"]["template"]["metadata"]["labels"]
    }

    fn annotation(&self, key: &str) -> Option<&str> {
        self.object["metadata"]["annotations"][key].as_str()
    }

    fn audit(&self, key: &str) -> &str {
        self.response["auditAnnotations"][key].as_str().unwrap_or("")
    }

    /// "allow", or the decision and its rules: "deny unscoped-selector".
    fn verdict(&self) -> String {
        assert_eq!(self.response["allowed"], self.audit("decision") != "deny");
        format!("{} {}", self.audit("decision"), self.audit("rule")).trim().into()
    }

    fn message(&self) -> &str {
        self.response["status"]["message"].as_str().unwrap()
    }

    fn warnings(&self) -> Vec<String> {
        Option::deserialize(&self.response["warnings"]).unwrap().unwrap_or_default()
    }
}

fn group_of(object: &Value) -> &str {
    object["apiVersion"].as_str().unwrap().split_once('/').map_or("", |(group, _)| group)
}

fn kind_of(object: &Value) -> Kind {
    Kind::find(group_of(object), object["kind"].as_str().unwrap()).unwrap()
}

fn review(object: &Value, old: Option<&Value>) -> Value {
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
        "uid": "the-uid", "kind": {"group": group_of(object), "kind": object["kind"]}, "namespace": "demo",
        "operation": if old.is_some() { "UPDATE" } else { "CREATE" }, "object": object, "oldObject": old,
    }})
}

fn object(kind: Kind, name: &str, spec: Value) -> Value {
    json!({"apiVersion": kind.api_version(), "kind": kind.name(), "metadata": {"name": name}, "spec": spec})
}

fn workload(kind: Kind, name: &str, labels: Value) -> Value {
    let template = json!({"metadata": {"labels": labels}, "spec": {"containers": []}});
    let spec = match kind {
        Kind::Job => json!({"template": template}),
        Kind::CronJob => json!({"jobTemplate": {"spec": {"template": template}}}),
        Kind::JobSet => json!({"replicatedJobs": [{"name": "workers", "template": {"spec": {"template": template}}}]}),
        _ => json!({"selector": {"matchLabels": labels}, "template": template}),
    };
    object(kind, name, spec)
}

fn pod(name: &str, labels: Value) -> Value {
    object(Kind::Pod, name, json!({"containers": []})).with("/metadata/labels", labels)
}

fn service(name: &str, selector: Value) -> Value {
    object(Kind::Service, name, json!({"selector": selector}))
}

trait Build: Sized {
    /// Sets the value at a JSON pointer, making what is missing on the way.
    fn with(self, pointer: &str, value: impl Into<Value>) -> Value;

    fn annotated(self, key: &str, value: &str) -> Value {
        self.with(&format!("/metadata/annotations/{}", key.replace('/', "~1")), value)
    }

    fn labelled(self, key: &str, value: &str) -> Value {
        self.with(&format!("/metadata/labels/{}", key.replace('/', "~1")), value)
    }

    fn owned_by(self, api_version: &str, kind: &str, name: &str) -> Value {
        let reference =
            json!({"apiVersion": api_version, "kind": kind, "name": name, "uid": "owner-uid", "controller": true});
        self.with("/metadata/ownerReferences", json!([reference]))
    }

    fn of_cache(self, name: &str) -> Value {
        self.owned_by("example.com/v1", "Cache", name)
    }

    fn of_release(self, name: &str, chart: &str) -> Value {
        self.labelled("app.kubernetes.io/instance", name).labelled("helm.sh/chart", chart)
    }
}

impl Build for Value {
    fn with(mut self, pointer: &str, value: impl Into<Value>) -> Value {
        let target = pointer.split('/').skip(1).fold(&mut self, |at, key| match key.parse::<usize>() {
            Ok(position) if at.is_array() => &mut at[position],
            _ => &mut at[key.replace("~1", "/")],
        });
        *target = value.into();
        self
    }
}
