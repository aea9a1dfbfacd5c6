//! Ringfence, watching a stand-in for the API server.

use std::time::{Duration, Instant};

use serde_json::Value;

use super::{
    pki::Authority,
    server::{self, Server},
    stand_in::{StandIn, without_spec},
    workspace::Workspace,
};

const CONFIG: &str = "config.yaml";

/// One replica and its stand-in.
pub struct Rig {
    pub server: Server,
    pub stand_in: StandIn,
    pub ready_after: Duration,
    pub authority: Authority,
    pub workspace: Workspace,
}

impl Rig {
    /// It writes nothing.
    pub fn start(program: &str, objects: impl IntoIterator<Item = Value>) -> Self {
        Self::beside(program, StandIn::start(objects.into_iter().map(without_spec)), &[])
    }

    /// It takes the Lease, and writes Events and Reports.
    pub fn writing(program: &str, stand_in: StandIn) -> Self {
        stand_in.serve_reports();
        Self::beside(program, stand_in, &["--namespace=ringfence-system"])
    }

    fn beside(program: &str, stand_in: StandIn, flags: &[&str]) -> Self {
        let (workspace, authority) = (Workspace::new(), Authority::new());
        let mut command = server::serve(program, &workspace, &authority, "tls");
        command.arg("--kubeconfig").arg(stand_in.write_kubeconfig(&workspace)).args(flags);
        command.arg("--config").arg(workspace.write(CONFIG, "mode: enforce"));
        let started = Instant::now();
        let server = Server::start(&workspace, &mut command);
        Self { server, stand_in, ready_after: started.elapsed(), authority, workspace }
    }

    pub fn configure(&self, yaml: &str) {
        self.workspace.write(CONFIG, yaml);
    }

    /// The `response` to one review.
    pub fn ask(&self, path: &str, review: &Value) -> Value {
        self.server.ask(&self.authority.client(), path, review)
    }
}
