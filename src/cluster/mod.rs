//! All that talks to the API server.

pub mod api;
pub mod certificates;
mod events;
mod listing;
mod live;
mod watch;

pub use self::{
    events::{EventRequest, Events},
    listing::{Listing, Scope},
    live::{Live, Read},
    watch::Mirror,
};
