//! The `ringfence` program, as its users meet it: most of it against a real API server.

#[path = "../support/mod.rs"]
mod support;

mod accuracy;
mod agreement;
mod audit;
mod certificates;
mod chart;
mod check;
mod denials;
mod events;
mod faults;
mod fence;
mod fetching;
mod files;
mod install;
mod installation;
mod limits;
mod namespaces;
mod operators;
mod serve;
mod stale;
mod ttl;
mod workloads;

/// What nearly every test needs.
mod prelude {
    pub use serde_json::{Value, json};

    pub use crate::{
        fence::{Fence, RINGFENCE, cluster, ringfence},
        support::{
            control_plane::ControlPlane, eventually, kubectl::Output, objects::*, project_file, server::Server,
            wait_for, wait_until,
        },
    };
}
