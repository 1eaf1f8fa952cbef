//! `patchlock verify-release`.

use std::{fs::File, path::PathBuf, process::ExitCode};

use patchlock_github::release;
use patchlock_launcher::text;
use patchlock_protocol::{Failure, Printable};

use crate::console::say;

const MAX_BUNDLE_BYTES: usize = 4 << 20;

#[derive(clap::Args)]
pub struct Args {
    /// The downloaded binary
    file: PathBuf,
    /// Its Sigstore bundle [default: patchlock.sigstore.json beside it]
    #[arg(long, value_name = "FILE")]
    bundle: Option<PathBuf>,
    /// The release that it should be
    #[arg(long, default_value = concat!("v", env!("CARGO_PKG_VERSION")))]
    tag: String,
    /// The workflow that must have signed it [default: Patchlock's release workflow at that tag]
    #[arg(long, value_name = "URL", conflicts_with = "tag")]
    identity: Option<String>,
    /// Who must have vouched for that identity
    #[arg(long, value_name = "URL", default_value = release::GITHUB_ISSUER)]
    issuer: String,
}

pub fn run(args: Args) -> Result<ExitCode, Failure> {
    let name = args.file.display();
    let file = File::open(&args.file);
    let file = file.map_err(|error| Failure::usage(format!("cannot read {name}: {error}")))?;
    let bundle = args.bundle.unwrap_or(args.file.with_file_name("patchlock.sigstore.json"));
    let bundle = text::read_file(&bundle, MAX_BUNDLE_BYTES)?;
    let identity = args.identity.unwrap_or_else(|| release::identity(&args.tag));

    let provenance = release::verify(file, &bundle, &identity, &args.issuer)
        .map_err(|error| Failure::denied(Printable(format!("do not run {name}: {error}"))))?;
    say(format_args!("{name} was built by {identity}"));
    for (label, value) in [("commit", provenance.commit), ("run", provenance.run)] {
        say(format_args!("  {label:6} {}", value.as_deref().unwrap_or("not stated")));
    }
    Ok(ExitCode::SUCCESS)
}
