//! `patchlock exec`: the agent child. The key and the job arrive on standard input.

use std::process::ExitCode;

use patchlock_protocol::{ApiKey, Failure};

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<ExitCode, Failure> {
    patchlock_agent::serve_launcher(ApiKey::receive().map_err(Failure::usage)?)?;
    Ok(ExitCode::SUCCESS)
}
