//! The chart on a control plane of its own. With no kubelet, the test starts the Deployment's
//! replicas, with its arguments and its ServiceAccount, and a proxy stands in for kube-proxy.

use std::{
    io,
    net::{Shutdown, SocketAddr, TcpListener, TcpStream},
    process::Command,
    sync::Arc,
    thread,
    time::Duration,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use parking_lot::Mutex;

use crate::prelude::*;

pub const NAMESPACE: &str = "ringfence-system";
pub const REGISTRATIONS: &str = "mutatingwebhookconfigurations,validatingwebhookconfigurations";

/// Each replica's two addresses.
type Backends = Arc<Mutex<Vec<(SocketAddr, SocketAddr)>>>;

pub struct Installation {
    pub cluster: Lent,
    port: u16,
    backends: Backends,
}

impl Installation {
    pub fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let this =
            Self { cluster: Lent::wait(), port: listener.local_addr().unwrap().port(), backends: Backends::default() };
        let backends = this.backends.clone();
        thread::spawn(move || proxy(&listener, &backends));
        this
    }

    /// `install` or `upgrade`, with the Service aimed at the proxy.
    pub fn helm(&self, verb: &str, values: Value) -> Output {
        let values =
            values.with("/service", json!({"type": "ExternalName", "externalName": "localhost", "port": self.port}));
        let mut helm = self.cluster.tool("helm");
        helm.args([verb, "ringfence", "-n", NAMESPACE, "--create-namespace", "-f", "-"])
            .arg(project_file("manifests/chart"));
        Output::of(&mut helm, values.to_string())
    }

    pub fn get(&self, what: &str) -> Value {
        self.cluster.get(NAMESPACE, what)
    }

    /// Starts them all before it waits for any.
    pub fn start_replicas(&self, count: usize, flags: &[&str]) -> Vec<Server> {
        let workspace = &self.cluster.workspace;
        let config =
            workspace.write("config.yaml", self.get("configmap/ringfence")["data"]["config.yaml"].as_str().unwrap());
        let pod = self.get("deployment/ringfence")["spec"]["template"]["spec"].take();
        let kubeconfig = self.cluster.kubeconfig_of(NAMESPACE, pod["serviceAccountName"].as_str().unwrap());
        let spawn = |_| {
            let mut command = Command::new(RINGFENCE);
            command.args(
                pod["containers"][0]["args"].as_array().unwrap().iter().map(|argument| argument.as_str().unwrap()),
            );
            Server::spawn(
                workspace,
                command.arg("--config").arg(&config).arg("--kubeconfig").arg(&kubeconfig).args(flags),
            )
        };
        let replicas: Vec<_> = Vec::from_iter((0..count).map(spawn)).into_iter().map(Server::listening).collect();
        self.backends.lock().extend(replicas.iter().map(|replica| (replica.address, replica.admin)));
        replicas.iter().for_each(Server::wait_until_ready);
        replicas
    }

    pub fn secret(&self, key: &str) -> String {
        decode(&self.get("secret/ringfence-tls")["data"][key])
    }

    /// The distinct caBundles of all the webhooks.
    pub fn bundles(&self) -> Vec<String> {
        let read = |resource| self.cluster.read(&format!("/apis/admissionregistration.k8s.io/v1/{resource}"));
        let lists = Vec::from_iter(REGISTRATIONS.split(',').map(read));
        let webhooks = lists.iter().flat_map(items).flat_map(|it| it["webhooks"].as_array().unwrap());
        let mut bundles: Vec<_> = webhooks.map(|webhook| decode(&webhook["clientConfig"]["caBundle"])).collect();
        bundles.dedup();
        bundles
    }

    /// A dry run of a CREATE in a namespace. Gives the status and the body.
    pub fn try_create(&self, namespace: &str, object: &Value) -> (u16, String) {
        let path = collection(&object.clone().with("/metadata/namespace", namespace)) + "?dryRun=All";
        self.cluster.request("POST", &path, &object.to_string()).unwrap()
    }

    /// Whether a new Deployment gets its label, or else what the API server said.
    pub fn labels_a_workload(&self) -> Result<(), String> {
        let (_, body) = self.try_create("default", &workload("Deployment", "web", json!({"app": "web"})));
        if body.contains("\"owner.ringfence/deployment.apps\":\"web\"") { Ok(()) } else { Err(body) }
    }

    pub fn wait_until_working(&self) {
        eventually(|| self.labels_a_workload(), Ok(()));
        eventually(|| self.try_create("default", &leaky()).0, 403);
    }
}

pub fn leaky() -> Value {
    service("alpha", json!({"role": "master"})).owned_by(&cache("alpha"))
}

fn decode(base64: &Value) -> String {
    String::from_utf8(BASE64_STANDARD.decode(base64.as_str().unwrap_or("")).unwrap()).unwrap()
}

/// Sends new connections to the replicas that were ready up to half a second ago, in turn.
fn proxy(listener: &TcpListener, backends: &Backends) {
    let ready = Arc::new(Mutex::new(Vec::new()));
    let (all, found) = (Arc::downgrade(backends), ready.clone());
    thread::spawn(move || {
        let client = crate::support::pki::client(ureq::tls::TlsConfig::builder());
        while let Some(all) = all.upgrade().map(|all| all.lock().clone()) {
            let is_ready = |admin: &SocketAddr| {
                client.get(format!("http://{admin}/readyz")).call().is_ok_and(|it| it.status() == 200)
            };
            let now: Vec<_> = all.iter().filter(|(_, admin)| is_ready(admin)).map(|(address, _)| *address).collect();
            *found.lock() = now;
            thread::sleep(Duration::from_millis(500));
        }
    });
    for (turn, client) in listener.incoming().flatten().enumerate() {
        let ready = ready.lock().clone();
        let Some(Ok(server)) = ready.get(turn % ready.len().max(1)).map(TcpStream::connect) else { continue };
        for (from, to) in [(&client, &server), (&server, &client)] {
            let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
            let _ = to.set_nodelay(true);
            thread::spawn(move || (io::copy(&mut from, &mut to), to.shutdown(Shutdown::Write)));
        }
    }
}
