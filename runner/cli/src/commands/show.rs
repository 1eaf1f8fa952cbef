//! `patchlock show`.

use std::process::ExitCode;

use patchlock_protocol::Failure;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<ExitCode, Failure> {
    Err(Failure::usage("this command is not built yet"))
}
