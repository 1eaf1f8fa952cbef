//! `patchlock verify`, and the same checks for the commands that act on a bundle.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
    process::ExitCode,
};

use patchlock_evidence::{
    Bundle, Damage, Digest, Fault, PublicKey, Standing, Trust, Verified, journal::Journal, receipt,
    text::count, verify,
};
use patchlock_launcher::{Settings, text};
use patchlock_proposal::Base;
use patchlock_protocol::{Failure, Outcome, Printable};

use crate::console::{one_line, print};

const MAX_RECEIPT_BYTES: usize = 16 << 20;

#[derive(clap::Args)]
pub struct Args {
    /// The folder that `run --out` made
    bundle: PathBuf,
    /// Also rebuild the patch's tree in this repository, and follow its .patchlock.yml
    #[arg(long, value_name = "DIR")]
    repo: Option<PathBuf>,
    /// Also check that this receipt of the Action's is whole and about this bundle, and print it
    #[arg(long, value_name = "FILE")]
    receipt: Option<PathBuf>,
    #[command(flatten)]
    trust: TrustArgs,
}

// A doc comment here would replace the summary of each command that has these flags.
#[derive(clap::Args)]
pub struct TrustArgs {
    /// Accept bundles that this key (ed25519:...) signed, beside this machine's own; repeatable
    #[arg(long = "trust", value_name = "KEY")]
    keys: Vec<PublicKey>,
    /// Accept only the bundle whose manifest.json has this SHA-256, whoever signed it
    #[arg(long, value_name = "SHA256", conflicts_with = "keys")]
    digest: Option<Digest>,
}

pub fn run(args: Args) -> Result<ExitCode, Failure> {
    let repo = args.repo.as_deref().map(Base::open).transpose().map_err(Failure::usage)?;
    let (bundle, verified) = verified(&args.bundle, &args.trust, repo.as_ref())?;
    let receipt = args.receipt.map(|file| read_receipt(&file, &bundle)).transpose()?;
    let manifest = bundle.manifest();
    let patch = match (&verified.patch, bundle.patch()) {
        (Some(patch), _) => format!("passes the gate again, and gives the tree {}", patch.tree()),
        (None, Some(_)) => {
            "passes the scanner again; add --repo to check its paths and tree".into()
        }
        (None, None) => "none".into(),
    };
    let files = count(manifest.files.len() + 1, "file");
    let events = count(bundle.journal().events.len(), "event");
    print(|out| {
        writeln!(out, "Verified: {}", bundle.result().headline().to_lowercase())?;
        writeln!(out, "signer   {}", manifest.signer)?;
        writeln!(out, "trusted  yes: {}", verified.standing)?;
        writeln!(out, "intact   {files} and {events}: every digest, link and signature holds")?;
        writeln!(out, "digest   {}", bundle.digest())?;
        writeln!(out, "base     {}", manifest.base)?;
        writeln!(out, "patch    {patch}")?;
        receipt.map_or(Ok(()), |receipt| print_receipt(out, &receipt))
    })?;
    Ok(ExitCode::SUCCESS)
}

fn read_receipt(file: &Path, bundle: &Bundle) -> Result<Journal, Failure> {
    let text = text::read_file(file, MAX_RECEIPT_BYTES)?;
    receipt::read(text.as_bytes(), bundle.digest()).map_err(|broken| {
        let advice = "Get the receipt that this bundle's push job uploaded.";
        Failure::denied(format!("{}: {broken}\n{advice}", file.display()))
    })
}

fn print_receipt(out: &mut impl Write, receipt: &Journal) -> io::Result<()> {
    writeln!(out, "receipt  whole, and about this bundle; only its source says who wrote it")?;
    for (at, event) in &receipt.events {
        writeln!(out, "         {}", one_line(format_args!("{at} {event}")))?;
    }
    Ok(())
}

/// Reads and verifies a bundle. Settings come from `repo`'s own commit, never from the base that the
/// bundle names: its maker could name any commit.
pub fn verified(
    folder: &Path,
    args: &TrustArgs,
    repo: Option<&Base>,
) -> Result<(Bundle, Verified), Failure> {
    let bundle = read_bundle(folder)?;
    let settings = repo.map(Settings::from_base).transpose()?.unwrap_or_default();
    let mut trust = Trust::this_machine();
    for &key in &args.keys {
        trust = trust.key(key, Standing::Named);
    }
    for key in &settings.trust {
        trust = trust.key(key.value, Standing::Configured);
    }
    if let Some(digest) = args.digest {
        trust = trust.pin(digest);
    }
    let verified =
        verify(&bundle, &trust, &settings.scanner(Vec::new())?, repo).map_err(refusal)?;
    Ok((bundle, verified))
}

pub fn read_bundle(folder: &Path) -> Result<Bundle, Failure> {
    Bundle::read(folder).map_err(|damage| match damage {
        Damage::NotABundle { .. } | Damage::Version(_) | Damage::Unreadable { .. } => {
            Failure::usage(Printable(damage))
        }
        _ => {
            let advice = "The bundle is not as its run left it; get it again from its source.";
            Failure::denied(format!("{}\n{advice}", Printable(damage)))
        }
    })
}

fn refusal(fault: Fault) -> Failure {
    match fault {
        Fault::Stranger(key) => Failure::denied(format!(
            "{fault}\nAnyone can sign a bundle. If you know from elsewhere that this key is a \
             runner of yours, pass `--trust {key}`, or list it under `trust` in .patchlock.yml."
        )),
        Fault::Unexpected(_) | Fault::Tree { .. } => Failure::denied(fault),
        Fault::Withheld(_) | Fault::Scan(_) => Failure::new(Outcome::Withheld, Printable(fault)),
        Fault::Repository(_) => Failure::usage(Printable(fault)),
    }
}
