//! `patchlock run`, as the launcher sees it: the key, the settings and how a run ends.

mod custody;
mod demo;
mod endings;
mod output;
mod repair;
mod settings;

use std::process::Command;

use patchlock_scripted_model::ScriptedModel;
use patchlock_testkit::{Repo, patchlock};

/// Of no known format, so that only the run's own key can explain a finding.
const KEY: &str = "walnut.harbour.violet.engine.42";

fn repo() -> Repo {
    Repo::with(&[("a.txt", "one\n")])
}

fn run(repo: &Repo) -> Command {
    let mut command = patchlock!(repo.home());
    command.arg("run").arg("--repo").arg(repo.path()).arg("--out").arg(repo.out());
    command
}

fn script(repo: &Repo, script: &str) -> Command {
    let mut command = run(repo);
    command.args(["--command", script]);
    command
}

fn prompt(repo: &Repo, model: &ScriptedModel) -> Command {
    let mut command = run(repo);
    command.arg("Do the task.").args(model.flags()).env("PATCHLOCK_API_KEY", KEY);
    command
}
