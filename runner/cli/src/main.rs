//! The `patchlock` binary: arguments and presentation only.

mod commands;
mod console;
mod flags;
mod progress;
mod sample;

use std::process::ExitCode;

use clap::Parser;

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
        console::remark(format_args!("error: {failure}"));
        ExitCode::from(failure.outcome.exit_code())
    })
}
