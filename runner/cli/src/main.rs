//! The `patchlock` binary: arguments and presentation only.

mod commands;
mod progress;
mod sample;
mod shell;

use std::{io::Write, process::ExitCode};

use clap::Parser;
use patchlock_protocol::Printable;

/// Runs a coding agent unattended in a sandbox, and publishes its patch only after a scan.
#[derive(Parser)]
#[command(name = "patchlock", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    patchlock_sandbox::enter_if_helper();
    Cli::parse().command.run().unwrap_or_else(|failure| {
        writeln!(std::io::stderr(), "error: {}", Printable(&failure)).ok();
        ExitCode::from(failure.outcome.exit_code())
    })
}
