//! The command line.

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::server;

#[derive(Parser)]
#[command(version, about, args_override_self = true)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Answer the API server's admission reviews
    Serve(server::Options),
}

/// Runs the program with this process's arguments, and returns its exit status.
pub fn run() -> ExitCode {
    let Command::Serve(options) = Arguments::parse().command;
    match server::run(&options) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(2)
        }
    }
}
