//! Reads the fields that rules need from an object's JSON, in one pass and without copying them.
//!
//! An [`Object`] borrows from the text that it was read from, and lives no longer than one review or watch event.

mod authorship;
mod autoscaler;
mod budget;
mod claims;
mod edit;
mod json;
mod monitor;
mod object;
mod particulars;
mod paths;
mod placement;
mod policy;
mod ports;
mod prometheus;
mod selector;
mod status;
mod template;
mod timestamp;

pub use self::{
    authorship::{is_written_by_its_author, last_applied},
    autoscaler::{Autoscaler, Scaling},
    budget::{Allowance, Amount},
    edit::{Edit, PatchTarget},
    json::{Map, Text},
    monitor::{Monitor, Namespaces, ScrapedPort},
    object::{Metadata, Object, OwnerReference},
    particulars::Particulars,
    paths::text_at,
    placement::{Placement, PlacementTerm},
    policy::{Direction, OpenPort, Peer, Policy},
    ports::{Port, Target, TargetPort},
    prometheus::Prometheus,
    status::BudgetStatus,
    template::PodTemplateRef,
    timestamp::Timestamp,
};
