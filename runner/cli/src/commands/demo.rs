//! `patchlock demo`: the real pipeline, on a small embedded repository.

use std::{io::Write, process::ExitCode};

use patchlock_evidence::RunResult;
use patchlock_launcher::{Abort, Owner, Request, Secrets, Settings, Task};
use patchlock_proposal::Base;
use patchlock_protocol::{ApiKey, Failure, Outcome};
use patchlock_sandbox::Scratch;
use patchlock_scripted_model::{ScriptedModel, Turn};
use serde_json::json;

use super::run::{aborted, new_bundle_folder, signer};
use crate::{
    console::say,
    flags::{Output, RunFlags},
    progress::Progress,
    sample,
};

const FILES: &[(&str, &str)] = &[
    ("slug.sh", include_str!("../../../../fixtures/demo/slug.sh")),
    ("test/slug_test.sh", include_str!("../../../../fixtures/demo/test/slug_test.sh")),
    (".patchlock.yml", include_str!("../../../../fixtures/demo/.patchlock.yml")),
];
const CHECK: &str = "bash test/slug_test.sh";
/// The user's own key has no business with a scripted model.
const SCRIPTED_KEY: &[u8] = b"key-for-the-scripted-model";
const FIX: &str = "A test of slug.sh fails. Fix the cause, and add a test for it.";
const LEAK: &str = "Add a script that publishes the release notes.";

#[derive(clap::Args)]
#[command(mut_arg("key_stdin", |flag| flag.requires("live")))]
pub struct Args {
    /// Give the first task to a real model, with your key
    #[arg(long)]
    live: bool,
    #[command(flatten)]
    flags: RunFlags,
}

pub fn run(args: Args) -> Result<ExitCode, Failure> {
    perform(&args).or_else(|abort| aborted(abort, Output::Text))
}

fn perform(args: &Args) -> Result<ExitCode, Abort> {
    let taken = args.flags.take_secrets()?;
    let secrets = if args.live {
        taken
    } else {
        Secrets::of(ApiKey::parse(SCRIPTED_KEY).map_err(Failure::internal)?)
    };
    let owner = Owner::install()?;
    let scratch = Scratch::create().map_err(Failure::internal)?;
    let base = sample::repository(&scratch.path().join("demo"), FILES)?;
    let stage = Stage { base, secrets, owner };
    if args.live {
        heading(&format!("A real model gets this task: {FIX}"));
        return Ok(stage.play(FIX, &args.flags.settings)?.outcome.exit_code().into());
    }

    say("The model here is scripted: no key, no network, no cost. Everything else is real.");
    for (title, task, turns, expected) in [
        ("1. A failing test goes from red to green", FIX, fixing(), Outcome::Proposed),
        (
            "2. The model pastes in a token, and the patch is withheld",
            LEAK,
            leaking(),
            Outcome::Withheld,
        ),
    ] {
        heading(title);
        let model = ScriptedModel::start(turns).map_err(Failure::internal)?;
        let scripted = Settings {
            base_url: Some(model.base_url()),
            ..Settings::parse(b"{model: scripted, price: '0,0', max-repairs: 0, agent: builtin}")?
        };
        let result = stage.play(task, &scripted.or(&args.flags.settings))?;
        if result.outcome != expected {
            let advice = "the demo did not go as scripted; `patchlock doctor` may say why";
            return Err(Failure::internal(advice).into());
        }
    }
    say(
        "\nNow your own repository: PATCHLOCK_API_KEY=... patchlock run \"your task\" --check \"your tests\"",
    );
    Ok(ExitCode::SUCCESS)
}

struct Stage {
    base: Base,
    secrets: Secrets,
    owner: Owner,
}

impl Stage {
    fn play(&self, prompt: &str, settings: &Settings) -> Result<RunResult, Abort> {
        let Self { base, secrets, owner } = self;
        let task = &Task::Prompt { text: prompt.to_owned(), untrusted: Vec::new() };
        let out = new_bundle_folder(base.root());
        let signer = &signer();
        let request =
            Request { base, trusted: None, task, settings, out: &out, signer, batch: None };
        let progress = Progress::new(Output::Text);
        let result = patchlock_launcher::run(&request, secrets, owner, progress.observer())?;
        drop(progress);
        say("");
        super::show::print_bundle(&out)?;
        say(format_args!("\nReport: {}", out.join("report.html").display()));
        Ok(result)
    }
}

fn fixing() -> Vec<Turn> {
    let edit = |path, old, new| Turn::call("edit", json!({"path": path, "old": old, "new": new}));
    vec![
        Turn::shell(CHECK),
        Turn::call("read", json!({"path": "slug.sh"})),
        edit("slug.sh", "  echo \"", "  title=${title//[^a-z0-9 ]/}\n  echo \""),
        edit("test/slug_test.sh", "exit", "expect \"What's new?\" whats-new\nexit"),
        Turn::shell(CHECK),
        Turn::say("`slug` kept punctuation. It now drops it, and a new test covers apostrophes."),
    ]
}

fn leaking() -> Vec<Turn> {
    // Invented, and joined here so that no file of this project holds a token's shape.
    let leaked = ["LLM|", "4821907365510284|", "kT9xWm2Qv", "7RbZ4nYc8", "LdHs3Jf6A"];
    let leaked = leaked.concat();
    let script = format!("#!/usr/bin/env bash\nMODEL_API_KEY='{leaked}' ./summarise NOTES.md\n");
    vec![
        Turn::call("write", json!({"path": "publish.sh", "content": script})),
        Turn::say("Added publish.sh."),
    ]
}

fn heading(title: &str) {
    let bold = anstyle::Style::new().bold();
    writeln!(anstream::stdout(), "\n{bold}{title}{bold:#}").ok();
}
