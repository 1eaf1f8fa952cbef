//! `patchlock github`.

use std::process::ExitCode;

use patchlock_github::steps::{self, Step};
use patchlock_protocol::Failure;

#[derive(clap::Args)]
#[command(after_help = "Each step reads the runner's GITHUB_* variables, and the action's inputs \
                        as PATCHLOCK_INPUT_<NAME>. See docs/action.md.")]
pub struct Args {
    #[command(subcommand)]
    step: Step,
}

pub fn run(args: Args) -> Result<ExitCode, Failure> {
    Ok(steps::run(args.step).into())
}
