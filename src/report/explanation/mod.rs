//! What `explain` says about one object.

mod facts;
mod pod;
mod selector;

pub use self::{facts::Facts, pod::PodExplanation, selector::SelectorExplanation};
