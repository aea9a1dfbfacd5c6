//! Reads the fields that rules need from an object's JSON, in one pass and without copying them.
//!
//! An [`Object`] borrows from the text that it was read from, and lives no longer than one review or watch event.

mod authorship;
mod edit;
mod json;
mod object;
mod paths;
mod placement;
mod ports;
mod selector;
mod status;
mod template;

pub use self::{
    authorship::is_written_by_its_author,
    edit::{Edit, PatchTarget},
    json::{Map, Text},
    object::{Metadata, Object, OwnerReference},
    placement::{Placement, PlacementTerm},
    ports::{Port, Target, TargetPort, scraped_ports},
    status::BudgetStatus,
    template::PodTemplateRef,
};
