//! The gateway through the real binary: each protocol, the budget, and what providers get wrong.

mod budget;
mod faults;
mod gguf;
mod llama;
mod protocols;
mod settings;
mod terse;

use std::process::Command;

use patchlock_scripted_model::{ScriptedModel, Turn};
use patchlock_testkit::{Finished, Repo, Run, patchlock};

const PROTOCOLS: [&str; 4] = ["responses", "chat", "messages", "gemini"];

/// Of no known shape, so that only being the run's key gets it redacted.
fn key() -> String {
    ["invented", "7Qm2Zx", "p4Lw9Kd"].join("-")
}

/// `patchlock run` with a key and a prompt, and no model yet.
fn run_in(repo: &Repo) -> Command {
    let mut command = patchlock!(repo.home());
    command.current_dir(repo.path()).env("PATCHLOCK_API_KEY", key());
    command.args(["run", "Greet the world.", "--out"]).arg(repo.out());
    command
}

struct Scene {
    repo: Repo,
    model: ScriptedModel,
}

impl Scene {
    fn new(turns: Vec<Turn>) -> Self {
        Self::with(ScriptedModel::start(turns).unwrap())
    }

    fn repeating(turn: Turn) -> Self {
        Self::with(ScriptedModel::answering(move |_| turn.clone()).unwrap())
    }

    fn with(model: ScriptedModel) -> Self {
        Self { repo: Repo::with(&[("README", "hello\n")]), model }
    }

    /// Against the scripted model, with no price yet.
    fn command(&self) -> Command {
        let mut command = run_in(&self.repo);
        command.args(["--base-url", &self.model.base_url()]);
        command
    }

    /// A token costs a micro-dollar.
    fn run(&self, protocol: &str, flags: &[&str]) -> Finished {
        run_in(&self.repo).args(self.model.flags()).args(["--protocol", protocol]).args(flags).run()
    }

    fn requests(&self) -> usize {
        self.model.requests().len()
    }

    fn micros(&self) -> u64 {
        (self.repo.result()["cost_usd"].as_f64().unwrap() * 1e6).round() as u64
    }
}
