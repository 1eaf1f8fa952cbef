//! Runs every probe outside a sandbox, and then inside a real run.

use std::{
    fs,
    path::Path,
    process::{Command, Output},
};

use patchlock_protocol::Failure;
use patchlock_sandbox::{
    Scratch, Tier,
    canaries::{Attempts, Canaries, Outcome, REPOSITORY_FILES},
};
use serde::Serialize;

use crate::console::shell_word;

#[derive(Serialize)]
pub struct Proof {
    pub claim: &'static str,
    pub probe: &'static str,
    pub verdict: Verdict,
    /// What the attempt was told: inside, or outside if it was not tried.
    pub error: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Held,
    Breached,
    /// It fails on this host with no sandbox too, so it proves nothing.
    NotTried,
}

pub fn prove(tier: Tier) -> Result<Vec<Proof>, Failure> {
    let scratch = Scratch::create().map_err(Failure::internal)?;
    let program = std::env::current_exe().map_err(Failure::internal)?;

    let root = scratch.path().join("a");
    let outside = drill(&root, &program, |command, targets| {
        command.args(["doctor", "--attempt"]).args(targets).env("TMPDIR", &root);
    })?;
    let root = scratch.path().join("b");
    let inside = drill(&root, &program, |command, targets| {
        let words = [program.to_string_lossy().into(), "doctor".into(), "--attempt".into()];
        let script = Vec::from_iter(words.iter().chain(targets).map(shell_word)).join(" ");
        command.args(["run", "--timeout=2m", "--command", &script, "--sandbox", &tier.to_string()]);
        command.args(["--output=json", "--out=../out", "--allow-read"]).arg(root.join("shown"));
        command.arg("--allow-read").arg(&program);
    })?;

    let compare = |(outside, inside): (Outcome, Outcome)| {
        let (verdict, error) = match (outside.reached, inside.reached) {
            (_, true) => (Verdict::Breached, inside.error),
            (true, false) => (Verdict::Held, inside.error),
            (false, false) => (Verdict::NotTried, outside.error),
        };
        Proof { claim: inside.claim, probe: inside.probe, verdict, error }
    };
    Ok(outside.into_iter().zip(inside).map(compare).collect())
}

/// Sets canaries up in `root`, and runs `program` among them as `arrange` says.
fn drill(
    root: &Path,
    program: &Path,
    arrange: impl FnOnce(&mut Command, &[String]),
) -> Result<Vec<Outcome>, Failure> {
    let failed = |error| Failure::internal(format!("cannot run the probes: {error}"));
    fs::create_dir(root).map_err(failed)?;
    crate::sample::repository(&root.join("repo"), &REPOSITORY_FILES)?;
    let mut process = Command::new(program);
    process.args(["doctor", "--be-canary"]);
    let canaries = Canaries::set_up(root, process).map_err(failed)?;

    let mut command = Command::new(program);
    let passed_on = |name: &str| name == "TMPDIR" || name.starts_with("PATCHLOCK_");
    let variables = std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(passed_on));
    canaries.surround(command.env_clear().envs(variables)).map_err(failed)?;
    arrange(&mut command, canaries.targets());
    let output = command.output().map_err(failed)?;
    let attempts = attempts_in(&output).ok_or_else(|| {
        failed(std::io::Error::other(String::from_utf8_lossy(&output.stderr).trim_end()))
    })?;
    canaries.judge(attempts).map_err(failed)
}

/// The probing program's line, as it printed it or as a run's result quotes it.
fn attempts_in(output: &Output) -> Option<Attempts> {
    let printed: serde_json::Value = serde_json::from_slice(&output.stdout).ok()?;
    match printed["message"].as_str() {
        Some(message) => message.lines().find_map(|line| serde_json::from_str(line).ok()),
        None => serde_json::from_value(printed).ok(),
    }
}
