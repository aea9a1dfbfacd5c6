//! A running `ringfence serve`.

use std::{fs, net::SocketAddr, path::Path, process::Command};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use serde_json::Value;
use ureq::{Agent, tls::TlsConfig};

use super::{
    pki::{self, Authority},
    wait_for, wait_until,
    workspace::{Process, Workspace},
};

/// A Ringfence process, and its two addresses.
pub struct Server {
    pub process: Process,
    pub address: SocketAddr,
    pub admin: SocketAddr,
    plain: Agent,
}

/// `ringfence serve` with a certificate of this CA's.
pub fn serve(program: impl AsRef<Path>, workspace: &Workspace, authority: &Authority, name: &str) -> Command {
    let (certificate, key) = authority.issue().write(workspace, name);
    let mut command = Command::new(program.as_ref());
    command.arg("serve").arg("--tls-cert").arg(certificate).arg("--tls-key").arg(key);
    command
}

impl Server {
    pub fn start(workspace: &Workspace, command: &mut Command) -> Self {
        let server = Self::listening(Self::spawn(workspace, command));
        server.wait_until_ready();
        server
    }

    /// On ports of the kernel's choosing.
    pub fn spawn(workspace: &Workspace, command: &mut Command) -> Process {
        command.args(["--listen=127.0.0.1:0", "--admin-listen=127.0.0.1:0"]);
        workspace.spawn(command.env_remove("KUBERNETES_SERVICE_HOST"))
    }

    pub fn listening(mut process: Process) -> Self {
        let line = wait_for("Ringfence to listen", || {
            process.assert_running();
            lines(&process).into_iter().find(|line| line["message"] == "listening")
        });
        let address = |key: &str| line[key].as_str().and_then(|text| text.parse().ok()).expect("an address");
        Self {
            process,
            address: address("listen"),
            admin: address("admin_listen"),
            plain: pki::client(TlsConfig::builder()),
        }
    }

    pub fn wait_until_ready(&self) {
        wait_until("Ringfence to be ready", || self.is_ready());
    }

    pub fn is_ready(&self) -> bool {
        self.admin_page("/readyz").is_some_and(|(status, _)| status == 200)
    }

    pub fn admin_page(&self, path: &str) -> Option<(u16, String)> {
        let response = self.plain.get(format!("http://{}{path}", self.admin)).call().ok()?;
        Some((response.status().as_u16(), response.into_body().read_to_string().ok()?))
    }

    /// The sum of the series whose line begins with `ringfence_` and this.
    pub fn metric(&self, beginning: &str) -> f64 {
        let (_, page) = self.admin_page("/metrics").expect("metrics");
        let series = page.lines().filter(|line| line.starts_with(&format!("ringfence_{beginning}")));
        series.filter_map(|line| line.rsplit(' ').next()?.parse::<f64>().ok()).sum()
    }

    pub fn reviews(&self) -> f64 {
        self.metric("review_duration_seconds_count")
    }

    pub fn post(&self, client: &Agent, path: &str, body: &[u8]) -> Result<(u16, String), ureq::Error> {
        let response =
            client.post(format!("https://{}{path}", self.address)).content_type("application/json").send(body)?;
        Ok((response.status().as_u16(), response.into_body().read_to_string()?))
    }

    /// The `response` of its answer.
    pub fn ask(&self, client: &Agent, path: &str, review: &Value) -> Value {
        let (status, body) = self.post(client, path, review.to_string().as_bytes()).expect("an answer");
        assert_eq!(status, 200, "{body}");
        serde_json::from_str::<Value>(&body).expect("JSON")["response"].take()
    }

    pub fn log(&self) -> Vec<Value> {
        lines(&self.process)
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.process.child.id() as i32), signal).expect("the process is there");
    }

    /// `VmRSS` for what it holds now, or `VmHWM` for its peak. Linux only.
    pub fn memory_mib(&self, field: &str) -> f64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.process.child.id())).expect("a status file");
        let kib =
            status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().nth(1)?.parse::<f64>().ok());
        kib.expect("the field") / 1024.0
    }
}

fn lines(process: &Process) -> Vec<Value> {
    process.log().lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}
