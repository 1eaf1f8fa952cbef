//! `patchlock tool`: serves the built-in agent's file tools, inside the sandbox.

use std::process::ExitCode;

use patchlock_protocol::Failure;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<ExitCode, Failure> {
    patchlock_agent::serve_files().map_err(Failure::internal)?;
    Ok(ExitCode::SUCCESS)
}
