//! `patchlock doctor`: what would stop a run here, and proof that the sandbox holds.

mod entry;
mod proof;
mod report;

use std::{
    io::Write,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anstyle::AnsiColor;
use patchlock_launcher::{CONFIG_FILE, KEY_VARIABLE, Secrets, Settings};
use patchlock_proposal::Base;
use patchlock_protocol::{Failure, Outcome, Printable};
use patchlock_sandbox::canaries;
use proof::{Proof, Verdict};
use serde::Serialize;
use serde_json::json;

use crate::{
    console::print_json,
    flags::{Output, OutputFlag, RunFlags},
};

#[derive(clap::Args)]
pub struct Args {
    /// Print a redacted text for a bug report
    #[arg(long, conflicts_with = "output")]
    report: bool,
    /// The checkout whose configuration is checked [default: the current one, if any]
    #[arg(long, value_name = "DIR")]
    repo: Option<PathBuf>,
    #[command(flatten)]
    output: OutputFlag,
    #[command(flatten)]
    flags: RunFlags,
    /// Be the process that the probes reach for
    #[arg(long, hide = true)]
    be_canary: bool,
    /// Run the probes against these canaries
    #[arg(long, hide = true, num_args = 1..)]
    attempt: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Ok,
    Note,
    Fail,
}

#[derive(Serialize)]
struct Line {
    status: Status,
    subject: &'static str,
    text: String,
}

#[derive(Default)]
struct Examination {
    lines: Vec<Line>,
    proofs: Vec<Proof>,
    /// How the first failure would end a run.
    failure: Option<Outcome>,
}

pub fn run(args: Args) -> Result<ExitCode, Failure> {
    if args.be_canary {
        return canaries::be_canary().map(|()| ExitCode::SUCCESS).map_err(Failure::internal);
    }
    if !args.attempt.is_empty() {
        print_json(&json!(canaries::attempt_all(&args.attempt)));
        return Ok(ExitCode::SUCCESS);
    }

    let secrets = args.flags.take_secrets()?;
    let mut exam = Examination::default();
    let base = exam.repository(args.repo.as_deref());
    let configured =
        base.as_ref().and_then(|base| exam.configuration(base, &args.flags.settings, &secrets));
    let settings = configured.unwrap_or(args.flags.settings);
    exam.key(&settings, &secrets);
    exam.sandbox(&settings, base.as_ref());

    let Examination { lines, proofs, failure } = exam;
    if args.output.format != Output::Text {
        print_json(&json!({"checks": lines, "probes": proofs}));
    } else {
        let mut text = String::from_iter(lines.iter().map(Line::render));
        if args.report {
            let key = secrets.key_for(&settings.model_choice()).ok().flatten();
            text = report::compose(&text, &proofs, &settings, key)?;
        }
        anstream::stdout().write_all(text.as_bytes()).ok();
    }
    Ok(failure.map_or(0, Outcome::exit_code).into())
}

impl Examination {
    fn say(&mut self, status: Status, subject: &'static str, text: impl ToString) {
        self.lines.push(Line { status, subject, text: text.to_string() });
    }

    fn passed<T>(&mut self, subject: &'static str, result: Result<T, Failure>) -> Option<T> {
        let failed = |failure: Failure| {
            self.failure.get_or_insert(failure.outcome);
            self.say(Status::Fail, subject, failure);
        };
        result.map_err(failed).ok()
    }

    fn repository(&mut self, named: Option<&Path>) -> Option<Base> {
        match Base::open(named.unwrap_or(Path::new("."))) {
            Err(error) if named.is_none() => {
                self.say(Status::Note, "repository", error);
                None
            }
            opened => self.passed("repository", opened.map_err(Failure::usage)),
        }
    }

    fn configuration(
        &mut self,
        base: &Base,
        flags: &Settings,
        secrets: &Secrets,
    ) -> Option<Settings> {
        const SUBJECT: &str = "configuration";
        let settings = patchlock_launcher::check_settings(base, flags, secrets);
        let settings = self.passed(SUBJECT, settings)?;
        let committed = base.read(CONFIG_FILE).ok().flatten();
        let on_disk = std::fs::read(base.root().join(CONFIG_FILE)).ok();
        let keys = |bytes: &Option<Vec<u8>>| {
            Settings::parse(bytes.as_deref().unwrap_or_default()).map(|settings| settings.given())
        };
        if Some(self.passed(SUBJECT, keys(&on_disk))?) != keys(&committed).ok() {
            let text = format!("{CONFIG_FILE} has changes that no run reads until you commit them");
            self.say(Status::Note, SUBJECT, text);
        } else if committed.is_some() {
            self.say(Status::Ok, SUBJECT, format!("{CONFIG_FILE} is valid"));
        } else {
            self.say(Status::Ok, SUBJECT, format!("no {CONFIG_FILE}, so the defaults apply"));
        }
        Some(settings)
    }

    fn key(&mut self, settings: &Settings, secrets: &Secrets) {
        match self.passed("key", secrets.key_for(&settings.model_choice())) {
            Some(Some(_)) => self.say(Status::Ok, "key", "present; it was not sent anywhere"),
            Some(None) => {
                let text = format!("none; set {KEY_VARIABLE} for a model (--command needs no key)");
                self.say(Status::Note, "key", text);
            }
            None => {}
        }
    }

    fn sandbox(&mut self, settings: &Settings, base: Option<&Base>) -> Option<()> {
        let found = patchlock_sandbox::probe(settings.sandbox.as_ref().map(|tier| tier.value));
        let found = self.passed("sandbox", found.map_err(Failure::internal))?;
        self.say(Status::Ok, "sandbox", format!("{}: {}", found.tier, found.why));
        let proofs = self.passed("containment", proof::prove(found.tier))?;
        for proofs in proofs.chunk_by(|one, next| one.claim == next.claim) {
            self.claim(proofs);
        }
        self.proofs = proofs;
        let millis = self.passed("speed", entry::time(base?, found.tier))?.as_secs_f64() * 1e3;
        self.say(Status::Ok, "speed", format!("entering it on this checkout took {millis:.1} ms"));
        Some(())
    }

    fn claim(&mut self, proofs: &[Proof]) {
        let with = |verdict| {
            Vec::from_iter(
                proofs.iter().filter(|proof| proof.verdict == verdict).map(|proof| proof.probe),
            )
        };
        let (claim, held, breached) =
            (proofs[0].claim, with(Verdict::Held), with(Verdict::Breached));
        if !breached.is_empty() {
            let text = format!(
                "a sandboxed process can {claim} ({}); run no agent here, and report this as \
                 SECURITY.md says",
                breached.join(", ")
            );
            self.passed::<()>("containment", Err(Failure::internal(text)));
            return;
        }
        let untried = match proofs.len() - held.len() {
            0 => String::new(),
            count => format!("; {count} more fail on this host even outside"),
        };
        let status = if held.is_empty() { Status::Note } else { Status::Ok };
        self.say(
            status,
            "containment",
            format!("cannot {claim} ({} refused{untried})", held.len()),
        );
    }
}

impl Line {
    fn render(&self) -> String {
        let (word, colour) = match self.status {
            Status::Ok => ("ok", AnsiColor::Green),
            Status::Note => ("note", AnsiColor::Yellow),
            Status::Fail => ("FAIL", AnsiColor::Red),
        };
        let style = colour.on_default();
        format!("{style}{word:<4}{style:#}  {:<13}  {}\n", self.subject, Printable(&self.text))
    }
}
