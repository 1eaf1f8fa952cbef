//! `patchlock apply`.

use std::{io::Write, path::PathBuf, process::ExitCode, sync::Arc};

use patchlock_evidence::text::count;
use patchlock_proposal::{Base, apply::Applied};
use patchlock_protocol::{Failure, Outcome};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::verify::{TrustArgs, verified};
use crate::console::print;

#[derive(clap::Args)]
pub struct Args {
    /// The folder that `run --out` made
    bundle: PathBuf,
    /// The checkout to change
    #[arg(long, value_name = "DIR", default_value = ".")]
    repo: PathBuf,
    #[command(flatten)]
    trust: TrustArgs,
}

pub fn run(args: Args) -> Result<ExitCode, Failure> {
    let head = Base::open(&args.repo)?;
    let (bundle, verified) = verified(&args.bundle, &args.trust, Some(&head))?;
    let outcome = bundle.result().outcome;
    let Some(patch) = verified.patch else {
        let message = format!("this bundle has no patch: its outcome is `{}`", outcome.name());
        if outcome.exit_code() != 0 {
            return Err(Failure::new(outcome, format!("{message}. `patchlock show` says why")));
        }
        print(|out| writeln!(out, "Nothing to apply: {message}."))?;
        return Ok(ExitCode::SUCCESS);
    };

    // What is left takes moments, and must not stop half-way.
    for signal in [SIGHUP, SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, Arc::default()).map_err(Failure::internal)?;
    }
    let applied = head.apply(&patch)?;
    print(|out| {
        let Applied::Now { files, merged } = applied else {
            return writeln!(out, "Already applied: the checkout has this change.");
        };
        writeln!(
            out,
            "Applied and staged {}. Review with `git diff --cached`.",
            count(files, "file")
        )?;
        if head.commit() != patch.base() {
            let (base, merged) = (patch.base(), count(merged, "file"));
            writeln!(
                out,
                "HEAD has moved from the base {base:.12}: merged {merged} three-way. No check has run on the result."
            )?;
        }
        if outcome == Outcome::ChecksFailed {
            writeln!(out, "This patch failed its checks: `patchlock show` has their output.")?;
        }
        Ok(())
    })?;
    Ok(ExitCode::SUCCESS)
}
