//! A namespace of a test's own, with a Ringfence that is registered for it alone.

use std::sync::LazyLock;

use crate::{
    prelude::*,
    support::{self, kubectl::as_kubectl_shows, registration, server},
};

pub const RINGFENCE: &str = env!("CARGO_BIN_EXE_ringfence");
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// Runs the program in the project's folder. The arguments are split at spaces.
pub fn ringfence(arguments: &str, input: impl AsRef<[u8]>) -> Output {
    support::run(RINGFENCE, arguments, input)
}

/// The control plane of the tests that don't disturb it.
pub fn cluster() -> &'static ControlPlane {
    static CLUSTER: LazyLock<ControlPlane> = LazyLock::new(ControlPlane::start);
    &CLUSTER
}

/// An API server with no controllers, for the tests whose objects are many or large. Every Ringfence watches the whole
/// of its cluster, so those would slow all the others.
pub fn cluster_for_bulk() -> &'static ControlPlane {
    static CLUSTER: LazyLock<ControlPlane> = LazyLock::new(|| ControlPlane::api_server_only(&[]));
    &CLUSTER
}

pub struct Fence<'a> {
    pub cluster: &'a ControlPlane,
    pub namespace: String,
    server: Option<Server>,
}

impl Fence<'static> {
    pub fn on(namespace: &str, config: &str) -> Self {
        let mut fence = Self::off(cluster(), namespace);
        fence.switch_on(config);
        fence
    }
}

impl<'a> Fence<'a> {
    pub fn off(cluster: &'a ControlPlane, namespace: &str) -> Self {
        cluster.create(&support::objects::namespace(namespace).labelled("fence", namespace));
        registration::grant_shipped_rights(cluster, namespace, namespace);
        Self { cluster, namespace: namespace.into(), server: None }
    }

    /// It fails closed, so that a response or a condition that the API server dislikes can't pass unseen.
    pub fn switch_on(&mut self, config: &str) {
        self.switch_on_with(config, &self.cluster.kubeconfig_of(&self.namespace, "ringfence"));
    }

    pub fn switch_on_with(&mut self, config: &str, kubeconfig: &std::path::Path) {
        let Self { cluster, namespace, .. } = self;
        let mut command = server::serve(RINGFENCE, &cluster.workspace, &cluster.authority, namespace);
        let config = if config.is_empty() { "{}" } else { config };
        command.arg("--config").arg(cluster.workspace.write(&format!("{namespace}.yaml"), config));
        command.arg("--kubeconfig").arg(kubeconfig);
        let server = Server::start(&cluster.workspace, &mut command);
        registration::register(cluster, namespace, &server, |webhook| {
            webhook["namespaceSelector"]["matchLabels"] = json!({"fence": namespace});
            (webhook["failurePolicy"], webhook["timeoutSeconds"]) = ("Fail".into(), 30.into());
        });
        registration::wait_for_calls(cluster, namespace, &server);
        self.server = Some(server);
    }

    /// Ringfence is gone, and the API server no longer waits for it.
    pub fn switch_off(&mut self) {
        registration::unregister(self.cluster, &self.namespace);
        self.server = None;
    }

    pub fn server(&self) -> &Server {
        self.server.as_ref().unwrap()
    }

    pub fn kubectl(&self, arguments: &str) -> Output {
        self.cluster.kubectl(&format!("-n {} {arguments}", self.namespace))
    }

    /// `kubectl VERB -f -`, with the object on its input.
    pub fn send(&self, verb: &str, object: &Value) -> Output {
        // To validate, and to make a patch, kubectl would parse the API's schema each time.
        let unchecked = match verb.split(' ').next() {
            Some("diff" | "delete") => "",
            Some("apply") => "--validate=false --openapi-patch=false",
            _ => "--validate=false",
        };
        self.cluster.kubectl_with(&format!("-n {} {verb} {unchecked} -f -", self.namespace), object.to_string())
    }

    /// Does what `kubectl apply` does, and returns what was stored. A new object needs no kubectl, which is slow to start.
    #[track_caller]
    pub fn apply(&self, object: &Value) -> Value {
        let placed = object.clone().with("/metadata/namespace", self.namespace.as_str());
        let collection = collection(&placed);
        if self.cluster.request("GET", &format!("{collection}/{}", name(object)), "").unwrap().0 != 404 {
            return self.send("apply -o json", object).ok().json();
        }
        let applied = placed.clone().annotated(LAST_APPLIED, &placed.to_string());
        let path = format!("{collection}?fieldManager=kubectl-client-side-apply");
        as_kubectl_shows(self.cluster.answer_to("POST", &path, &applied))
    }

    pub fn dry_run(&self, object: &Value) -> Output {
        self.send("apply --dry-run=server -o json", object)
    }

    #[track_caller]
    pub fn get(&self, what: &str) -> Value {
        self.cluster.get(&self.namespace, what)
    }

    pub fn names(&self, what: &str) -> Vec<String> {
        items(&self.get(what)).iter().map(|object| name(object).to_owned()).collect()
    }

    /// Waits until this many pods are on a Node, and starts them.
    #[track_caller]
    pub fn run_pods(&self, count: usize) {
        let scheduled = format!("/api/v1/namespaces/{}/pods?fieldSelector=spec.nodeName!%3D", self.namespace);
        eventually(|| items(&self.cluster.read(&scheduled)).len(), count);
        self.cluster.run_pods(&self.namespace);
    }

    /// The pods behind a Service, each without its random suffix.
    pub fn reaches(&self, service: &str) -> Vec<String> {
        let pods = self.cluster.endpoints(&self.namespace, service);
        pods.iter().map(|pod| pod.rsplit_once('-').unwrap().0.to_owned()).collect()
    }

    /// Ringfence's answer to a CREATE, without the API server in between.
    pub fn ask(&self, path: &str, object: &Value) -> Value {
        let review = review(&self.namespace, object, None).with("/request/dryRun", true);
        self.server().ask(&self.cluster.authority.client(), path, &review)
    }

    /// Runs `audit` or `explain` on this namespace.
    pub fn ringfence(&self, arguments: &str) -> Output {
        ringfence(&format!("{arguments} -n {} --kubeconfig {}", self.namespace, self.cluster.kubeconfig.display()), "")
    }

    pub fn events(&self) -> Vec<Value> {
        let ours = format!("/api/v1/namespaces/{}/events?fieldSelector=source%3Dringfence", self.namespace);
        items(&self.cluster.read(&ours)).to_vec()
    }
}

impl Drop for Fence<'_> {
    fn drop(&mut self) {
        registration::unregister(self.cluster, &self.namespace);
    }
}
