//! `patchlock show`: a bundle's outcome, cost, checks, risks and diff.

use std::{
    fmt::Display,
    io::{self, Write},
    path::{Path, PathBuf},
    process::ExitCode,
};

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use patchlock_evidence::{
    Bundle, Part, RunResult, Severity, SignerKind,
    checks::{Verdict, ending},
    text::{count, duration, is_hidden},
    transcript,
};
use patchlock_protocol::{CheckResult, Failure, Outcome, Printable};

use super::verify::read_bundle;
use crate::console::{one_line, print};

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const GREEN: Style = AnsiColor::Green.on_default();
const YELLOW: Style = AnsiColor::Yellow.on_default();
const RED: Style = AnsiColor::Red.on_default();
const CYAN: Style = AnsiColor::Cyan.on_default();

const MAX_IDENTITY_BYTES: usize = 1 << 20;
const RISKS_SHOWN: usize = 30;
const OUTPUT_LINES_SHOWN: usize = 20;

#[derive(clap::Args)]
pub struct Args {
    /// The folder that `run --out` made
    bundle: PathBuf,
    /// Print the run's events in place of the diff
    #[arg(long, conflicts_with = "identity")]
    journal: bool,
    /// Print the transcript as JSON lines, decrypted with this age or SSH private key
    #[arg(long, short, value_name = "FILE")]
    identity: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<ExitCode, Failure> {
    match &args.identity {
        Some(identity) => print_transcript(&args.bundle, identity)?,
        None if args.journal => print_journal(&args.bundle)?,
        None => print_bundle(&args.bundle)?,
    }
    Ok(ExitCode::SUCCESS)
}

pub fn print_bundle(folder: &Path) -> Result<(), Failure> {
    let bundle = read_bundle(folder)?;
    print(|out| {
        print_summary(out, bundle.result())?;
        print_provenance(out, &bundle)?;
        bundle.patch().map_or(Ok(()), |patch| print_diff(out, patch))
    })
}

/// Everything but the diff, in colour: `out` must take the colours out where they do not belong.
pub fn print_summary(out: &mut impl Write, result: &RunResult) -> io::Result<()> {
    let tone = match result.outcome {
        Outcome::ChecksFailed => YELLOW.bold(),
        outcome if outcome.exit_code() == 0 => GREEN.bold(),
        _ => RED.bold(),
    };
    write!(out, "{tone}{}{tone:#} {DIM}({}){DIM:#}", result.headline(), result.outcome.name())?;
    match result.changes {
        Some(changes) => writeln!(out, ": {changes}")?,
        None => writeln!(out)?,
    }
    for line in Printable(result.message.trim_end()).to_string().lines() {
        writeln!(out, "  {line}")?;
    }
    writeln!(out)?;

    for check in &result.checks {
        print_check(out, check, result.verdict(check))?;
    }
    for risk in result.risks.iter().take(RISKS_SHOWN) {
        let tone = if risk.severity == Severity::High { RED } else { YELLOW };
        field(out, "risk", format_args!("{tone}{}{tone:#} {}", risk.severity, one_line(risk)))?;
    }
    if let Some(more @ 1..) = result.risks.len().checked_sub(RISKS_SHOWN) {
        field(out, "", format_args!("and {more} more in report.html"))?;
    }
    let requests = count(result.requests as usize, "request");
    field(out, "cost", format_args!("{}, {requests}", result.cost_micros))?;
    result.sandbox.as_ref().map_or(Ok(()), |tier| field(out, "sandbox", one_line(tier)))
}

fn print_check(
    out: &mut impl Write,
    check: &CheckResult,
    verdict: Option<Verdict>,
) -> io::Result<()> {
    let tone = if check.passed { GREEN } else { RED };
    let (command, ending, time) = (one_line(&check.command), ending(check), duration(check.millis));
    field(out, "check", format_args!("{command}: {tone}{ending}{tone:#} {DIM}({time}){DIM:#}"))?;
    if let Some(verdict) = verdict {
        field(out, "", verdict)?;
    }
    if let Some(output) = check.output.as_ref().filter(|_| !check.passed) {
        let output = Printable(output.trim_end()).to_string();
        let skipped = output.lines().count().saturating_sub(OUTPUT_LINES_SHOWN);
        for line in output.lines().skip(skipped) {
            field(out, "", format_args!("{DIM}|{DIM:#} {line}"))?;
        }
    }
    Ok(())
}

fn print_provenance(out: &mut impl Write, bundle: &Bundle) -> io::Result<()> {
    let manifest = bundle.manifest();
    field(out, "base", &manifest.base)?;
    let kind = match manifest.signer_kind {
        SignerKind::Machine => "a machine key",
        SignerKind::OneRun => "a one-run key",
    };
    field(out, "signer", format_args!("{} {DIM}({kind}){DIM:#}", manifest.signer))?;
    if bundle.part(Part::Transcript).is_some() {
        field(out, "", "the transcript is encrypted; read it with --identity FILE")?;
    }
    Ok(())
}

fn print_diff(out: &mut impl Write, patch: &[u8]) -> io::Result<()> {
    let diff = Printable(String::from_utf8_lossy(patch)).to_string();
    writeln!(out)?;
    // Putting colours into a long diff and taking them out again would be most of the work.
    if AutoStream::choice(&io::stdout()) == ColorChoice::Never {
        out.flush()?;
        return io::stdout().write_all(diff.as_bytes());
    }
    let mut in_header = false;
    for line in diff.lines() {
        in_header = line.starts_with("diff ") || (in_header && !line.starts_with("@@"));
        let style = match line.bytes().next() {
            _ if in_header => BOLD,
            Some(b'@') => CYAN,
            Some(b'+') => GREEN,
            Some(b'-') => RED,
            _ => Style::new(),
        };
        writeln!(out, "{style}{line}{style:#}")?;
    }
    Ok(())
}

fn print_journal(folder: &Path) -> Result<(), Failure> {
    let bundle = read_bundle(folder)?;
    print(|out| {
        for (at, event) in &bundle.journal().events {
            writeln!(out, "{}", one_line(format_args!("{at} {event}")))?;
        }
        Ok(())
    })
}

fn print_transcript(folder: &Path, identity: &Path) -> Result<(), Failure> {
    let bundle = read_bundle(folder)?;
    let sealed = bundle.part(Part::Transcript).ok_or_else(|| {
        Failure::usage("the bundle has no transcript; a run keeps one only with --encrypt-to")
    })?;
    let key = patchlock_launcher::text::read_file(identity, MAX_IDENTITY_BYTES)?;
    let lines = transcript::decrypt(sealed, &key).map_err(Failure::usage)?;
    print(|out| out.write_all(inert_json(&String::from_utf8_lossy(&lines)).as_bytes()))
}

/// The same JSON, with escapes for all that could steer a terminal or a CI runner.
fn inert_json(lines: &str) -> String {
    let mut inert = String::with_capacity(lines.len());
    for c in lines.chars() {
        if (c != '\n' && is_hidden(c)) || (c == '#' && inert.ends_with('#')) {
            inert.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
        } else {
            inert.push(c);
        }
    }
    inert
}

fn field(out: &mut impl Write, name: &str, value: impl Display) -> io::Result<()> {
    writeln!(out, "{DIM}{name:<8}{DIM:#} {value}")
}
