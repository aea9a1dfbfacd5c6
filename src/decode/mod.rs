//! Reads the fields that rules need from an object's JSON, in one pass and without copying them.
//!
//! An [`Object`] borrows from the text that it was read from, and lives no longer than one review or watch event.

mod edit;
mod json;
mod object;
mod selector;
mod template;

pub use self::{
    edit::{Edit, PatchTarget},
    json::{Map, Text},
    object::{Metadata, Object, OwnerReference},
    template::PodTemplateRef,
};
