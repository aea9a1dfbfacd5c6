//! The rules: pure functions from an object, the configuration and a view of its namespace to findings or edits.
//!
//! [`checks`] find faults, and [`edits`] change objects. A rule never decides whether a finding is a denial or a
//! warning: `engine::levels` does. Nothing here does any I/O.

mod catalogue;
pub mod checks;
pub mod edits;
mod finding;
pub mod fix;
mod rule;
pub mod settings;
mod trial;
mod wording;
mod write;

pub use self::{
    finding::{Finding, Witnesses, only_new},
    rule::{Action, Levels, Rule},
    write::Write,
};
