//! The objects that Ringfence reads, and the words that rules use to speak of them.
//!
//! An [`Object`] borrows from the JSON that it was read from and lives for one review.
//! [`Service`], [`Workload`] and [`Pod`] are reduced from it, and are what the index keeps.

mod edit;
mod finding;
mod json;
pub mod keys;
mod kind;
mod labels;
mod namespace;
pub mod numbered;
mod object;
mod owner;
pub mod owner_label;
mod pod;
mod release;
mod selector;
mod service;
mod site;
pub mod syntax;
pub mod text;
mod view;
mod workload;

pub use edit::{Edit, Place};
pub use finding::{Action, Evidence, Finding, Rule};
pub use json::{Map, Text};
pub use kind::Kind;
pub use labels::LabelSet;
pub use namespace::{Mode, NamespaceSettings};
pub use object::{Metadata, Object, OwnerReference};
pub use owner::{Lineage, Owner};
pub use pod::{Pod, PodGroup, PodShape};
pub use release::Release;
pub use selector::Selector;
pub use service::Service;
pub use site::Site;
pub use view::{Found, Member, View};
pub use workload::{Template, Workload};
