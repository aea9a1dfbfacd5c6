//! etcd, kube-apiserver, kube-controller-manager and kube-scheduler, on loopback. There is no
//! kubelet: pod and cluster IPs are data only.

use std::{
    fs,
    path::PathBuf,
    process::Command,
    sync::atomic::{AtomicU32, Ordering},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use parking_lot::Mutex;
use rcgen::PublicKeyData;
use serde_json::{Value, json};
use ureq::Agent;

use super::{
    free_port,
    kubectl::{self, Output},
    objects, pki,
    pki::Authority,
    project_file, registration, tools, wait_until,
    workspace::{Process, Workspace},
};

pub const NODES: [&str; 2] = ["node-a", "node-b"];

/// A running etcd and API server, and usually the controllers and the scheduler too.
pub struct ControlPlane {
    /// Dropped in this order, so that nothing writes to the folder once it is gone.
    processes: Vec<Process>,
    api_server: Mutex<(Command, Process)>,
    pub workspace: Workspace,
    pub authority: Authority,
    pub kubeconfig: PathBuf,
    pub url: String,
    token: String,
    client: Agent,
}

impl ControlPlane {
    /// Installs the project's minimal CRDs, and waits until they are served.
    pub fn install_crds(&self) {
        for crd in registration::documents(&fs::read_to_string(project_file("tests/data/crds.yaml")).expect("the CRDs"))
        {
            let spec = self.create(&crd)["spec"].take();
            let parts = [&spec["group"], &spec["versions"][0]["name"], &spec["names"]["plural"]];
            let path = format!("/apis/{}", parts.map(|part| part.as_str().unwrap_or_default()).join("/"));
            wait_until("a CRD to be served", || matches!(self.request("GET", &path, ""), Ok((200, _))));
        }
    }

    /// With controllers, a scheduler, two Nodes and the project's minimal CRDs.
    pub fn start() -> Self {
        let mut this = Self::api_server_only(&[]);
        this.install_crds();
        for node in NODES {
            this.create(&objects::node(node));
            this.answer_to("PATCH", &format!("/api/v1/nodes/{node}"), &json!({"spec": {"taints": null}}));
        }
        let client = format!("--kubeconfig={}", this.kubeconfig.display());
        let common = [client.as_str(), "--secure-port=0", "--leader-elect=false"];
        let mut manager = tools::command("kube-controller-manager");
        manager.args(common).args(["--controllers=*,-node-lifecycle-controller", "--kube-api-qps=200"]);
        this.processes.push(this.workspace.spawn(&mut manager));
        this.processes.push(this.workspace.spawn(tools::command("kube-scheduler").args(common)));
        this
    }

    pub fn api_server_only(flags: &[&str]) -> Self {
        let (workspace, authority) = (Workspace::new(), Authority::new());
        let [etcd_url, peer_url] = [(); 2].map(|()| format!("http://127.0.0.1:{}", free_port()));
        let mut etcd = tools::command("etcd");
        etcd.arg("--data-dir").arg(workspace.path("etcd")).arg("--unsafe-no-fsync");
        etcd.args([
            "--listen-client-urls",
            &etcd_url,
            "--advertise-client-urls",
            &etcd_url,
            "--listen-peer-urls",
            &peer_url,
        ]);
        if cfg!(target_arch = "aarch64") {
            etcd.env("ETCD_UNSUPPORTED_ARCH", "arm64");
        }
        let etcd = workspace.spawn(&mut etcd);

        let (port, signer) = (free_port(), pki::new_key());
        let token: String =
            pki::new_key().der_bytes().iter().skip(1).take(16).map(|byte| format!("{byte:02x}")).collect();
        let (certificate, key) = authority.issue().write(&workspace, "api-server");
        let mut command = tools::command("kube-apiserver");
        for (flag, path) in [
            ("--tls-cert-file", certificate),
            ("--tls-private-key-file", key),
            ("--token-auth-file", workspace.write("tokens.csv", format!("{token},admin,admin,system:masters\n"))),
            ("--service-account-key-file", workspace.write("signer.pub", signer.public_key_pem())),
            ("--service-account-signing-key-file", workspace.write("signer.key", signer.serialize_pem())),
            ("--audit-policy-file", project_file("manifests/audit-policy.yaml")),
            ("--audit-log-path", workspace.path("audit.log")),
        ] {
            command.arg(flag).arg(path);
        }
        command.args(["--etcd-servers", &etcd_url, "--secure-port", &port.to_string()]).args(flags).args([
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://kubernetes.default.svc",
            "--service-cluster-ip-range=10.0.0.0/16",
            "--disable-admission-plugins=ServiceAccount",
        ]);
        command.arg(format!("--enable-priority-and-fairness={}", tools::IS_A_BENCHMARK));
        if tools::has_admission_policies() {
            command.arg("--feature-gates=MutatingAdmissionPolicy=true");
            command.arg("--runtime-config=admissionregistration.k8s.io/v1beta1=true");
        }
        let process = workspace.spawn(&mut command);
        let mut this = Self {
            processes: vec![etcd],
            api_server: Mutex::new((command, process)),
            client: authority.client(),
            workspace,
            authority,
            kubeconfig: PathBuf::new(),
            url: format!("https://127.0.0.1:{port}"),
            token,
        };
        this.kubeconfig = this.write_kubeconfig("admin", &this.token);
        this.wait_until_ready();
        this
    }

    pub fn kill_api_server(&self) {
        self.api_server.lock().1.kill();
    }

    pub fn restart_api_server(&self) {
        {
            let (command, process) = &mut *self.api_server.lock();
            *process = self.workspace.spawn(command);
        }
        self.wait_until_ready();
    }

    /// A kubeconfig with only the rights of this ServiceAccount.
    pub fn kubeconfig_of(&self, namespace: &str, account: &str) -> PathBuf {
        let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token");
        let granted = self.answer_to("POST", &path, &json!({"spec": {"expirationSeconds": 7200}}));
        self.write_kubeconfig(&format!("{namespace}-{account}"), granted["status"]["token"].as_str().expect("a token"))
    }

    /// The arguments are split at spaces.
    pub fn kubectl(&self, arguments: &str) -> Output {
        self.kubectl_with(arguments, "")
    }

    pub fn kubectl_with(&self, arguments: &str, input: impl AsRef<[u8]>) -> Output {
        Output::of(self.tool("kubectl").args(arguments.split_whitespace()), input)
    }

    /// kubectl or helm, aimed at this cluster, and with no files of the user's.
    pub fn tool(&self, program: &str) -> Command {
        let mut command = tools::command(program);
        command.env("KUBECONFIG", &self.kubeconfig).env("HOME", self.workspace.path("home"));
        command
    }

    /// One request as the administrator, for where kubectl would be too slow. Fails only in transport.
    pub fn request(&self, method: &str, path: &str, body: &str) -> Result<(u16, String), ureq::Error> {
        let content_type = if method == "PATCH" { "application/merge-patch+json" } else { "application/json" };
        let request = http::Request::builder().method(method).uri(format!("{}{path}", self.url));
        let request =
            request.header("Authorization", format!("Bearer {}", self.token)).header("Content-Type", content_type);
        let response = self.client.run(request.body(body)?)?;
        Ok((response.status().as_u16(), response.into_body().into_with_config().limit(u64::MAX).read_to_string()?))
    }

    /// The answer to a request that must succeed.
    #[track_caller]
    pub fn answer_to(&self, method: &str, path: &str, body: &Value) -> Value {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let (status, answer) = self.request(method, path, &body).expect("the API server answers");
        assert!(status < 300, "{method} {path}: {answer}");
        serde_json::from_str(&answer).expect("JSON")
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> Value {
        self.answer_to("GET", path, &Value::Null)
    }

    /// What `kubectl get -o json` gives. kubectl is slow to start, so the common kinds are read without it.
    #[track_caller]
    pub fn get(&self, namespace: &str, what: &str) -> Value {
        match kubectl::path_of(namespace, what) {
            Some(path) => kubectl::as_kubectl_shows(self.read(&path)),
            None => self.kubectl(&format!("-n {namespace} get {what} -o json")).ok().json(),
        }
    }

    /// Returns what was stored.
    #[track_caller]
    pub fn create(&self, object: &Value) -> Value {
        self.answer_to("POST", &objects::collection(object), object)
    }

    /// Does a kubelet's part: gives each pod an address, and calls it ready.
    pub fn run_pods(&self, namespace: &str) {
        static ADDRESSES: AtomicU32 = AtomicU32::new(0x0af4_0001);
        let pods = self.read(&format!("/api/v1/namespaces/{namespace}/pods?fieldSelector=status.phase%3DPending"));
        for pod in objects::items(&pods) {
            let address = std::net::Ipv4Addr::from(ADDRESSES.fetch_add(1, Ordering::Relaxed)).to_string();
            let ready = json!([{"type": "Ready", "status": "True"}]);
            let status = json!({"status": {"phase": "Running", "podIP": address, "podIPs": [{"ip": address}], "conditions": ready}});
            let path = format!("/api/v1/namespaces/{namespace}/pods/{}/status", objects::name(pod));
            self.request("PATCH", &path, &status.to_string()).expect("the API server answers");
        }
    }

    /// The pods that the EndpointSlice controller has put behind a Service, sorted.
    pub fn endpoints(&self, namespace: &str, service: &str) -> Vec<String> {
        let of_the_service = format!("labelSelector=kubernetes.io/service-name%3D{service}");
        let slices =
            self.read(&format!("/apis/discovery.k8s.io/v1/namespaces/{namespace}/endpointslices?{of_the_service}"));
        let endpoints = objects::items(&slices).iter().filter_map(|slice| slice["endpoints"].as_array()).flatten();
        let mut names = Vec::from_iter(endpoints.filter_map(|it| it["targetRef"]["name"].as_str()).map(String::from));
        names.sort();
        names
    }

    /// The audit log's entries for a namespace that have an annotation of Ringfence's.
    pub fn audit_log(&self, namespace: &str) -> Vec<Value> {
        let log = fs::read_to_string(self.workspace.path("audit.log")).expect("an audit log");
        let ours = log.lines().filter(|line| line.contains(".admission.ringfence/"));
        let entries = ours.filter_map(|line| serde_json::from_str::<Value>(line).ok());
        entries.filter(|entry| entry["objectRef"]["namespace"] == namespace).collect()
    }

    fn wait_until_ready(&self) {
        wait_until("the API server", || {
            self.api_server.lock().1.assert_running();
            ["/readyz", "/api/v1/namespaces/default"]
                .iter()
                .all(|path| matches!(self.request("GET", path, ""), Ok((200, _))))
        });
    }

    fn write_kubeconfig(&self, name: &str, token: &str) -> PathBuf {
        let cluster =
            json!({"server": self.url, "certificate-authority-data": BASE64_STANDARD.encode(self.authority.pem())});
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "sandbox",
            "clusters": [{"name": "sandbox", "cluster": cluster}],
            "users": [{"name": name, "user": {"token": token}}],
            "contexts": [{"name": "sandbox", "context": {"cluster": "sandbox", "user": name}}],
        });
        self.workspace.write(&format!("{name}.kubeconfig"), config.to_string())
    }
}
