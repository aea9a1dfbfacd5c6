//! Ringfence, watching a stand-in for the API server.

use std::time::{Duration, Instant};

use serde_json::Value;

use crate::{
    RINGFENCE,
    support::{
        pki::Authority,
        server::{self, Server},
        stand_in::{StandIn, without_spec},
        workspace::Workspace,
    },
};

const CONFIG: &str = "config.yaml";

pub struct Rig {
    pub server: Server,
    pub stand_in: StandIn,
    pub ready_after: Duration,
    pub authority: Authority,
    pub workspace: Workspace,
}

impl Rig {
    pub fn start(objects: impl Iterator<Item = Value>) -> Self {
        let stand_in = StandIn::start(objects.map(without_spec));
        let (workspace, authority) = (Workspace::new(), Authority::new());
        let mut command = server::serve(RINGFENCE, &workspace, &authority, "tls");
        command.arg("--kubeconfig").arg(stand_in.write_kubeconfig(&workspace));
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
