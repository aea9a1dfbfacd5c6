//! All that talks to the API server.

pub mod api;
pub mod certificates;
mod events;
mod live;
mod watch;

pub use self::{
    events::{Events, Notice},
    live::{Live, Read},
    watch::Mirror,
};
