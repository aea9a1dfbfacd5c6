//! Ringfence keeps each Kubernetes Service on its own owner's pods.
//!
//! The product is the `ringfence` program. This library holds all of it, and exposes only [`run`].

mod admission;
mod cli;
mod cluster;
mod config;
#[cfg(fuzzing)]
pub mod fuzz;
mod index;
mod manifests;
mod metrics;
mod model;
mod rules;
mod server;

pub use cli::run;

#[cfg(test)]
mod tests;
