//! `patchlock batch`.

mod budget;
mod file;
mod forge;
mod resuming;
mod running;
mod shards;

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use patchlock_scripted_model::{ScriptedModel, Turn};
use patchlock_testkit::{Repo, Run, patchlock};
use serde_json::Value;

/// A batch file beside some repositories.
struct Fleet(Repo);

impl Fleet {
    fn of(names: &[&str]) -> Self {
        let fleet = Self(Repo::with(&[("a.txt", "one\n")]));
        for name in names {
            fs::create_dir_all(fleet.path(name)).unwrap();
            Command::new("cp").arg("-aT").arg(fleet.0.path()).arg(fleet.path(name)).run().exits(0);
        }
        fleet
    }

    /// With `repos.txt`, which lists them.
    fn numbered(count: usize) -> Self {
        let names: Vec<_> = (0..count).map(|number| format!("r{number}")).collect();
        let fleet = Self::of(&names.iter().map(String::as_str).collect::<Vec<_>>());
        fs::write(fleet.path("repos.txt"), names.join("\n")).unwrap();
        fleet
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.beside("").join(name)
    }

    fn commit(&self, repo: &str, file: &str, content: &str) {
        fs::write(self.path(repo).join(file), content).unwrap();
        let repo = format!("../{repo}");
        self.0.git(&["-C", &repo, "add", "--all"]);
        self.0.git(&["-C", &repo, "commit", "--quiet", "--message=more"]);
    }

    fn patchlock(&self, args: &[&str]) -> Command {
        let mut command = patchlock!(self.0.home());
        command.current_dir(self.path("")).args(args);
        command
    }

    fn batch(&self, file: impl AsRef<[u8]>) -> Command {
        fs::write(self.path("batch.yml"), file).unwrap();
        self.patchlock(&["batch", "batch.yml", "--out", "out"])
    }

    fn batch_on(&self, model: &ScriptedModel, file: &str) -> Command {
        let mut command = self.batch(file);
        command.args(model.flags()).env("PATCHLOCK_API_KEY", "invented-key-for-batches");
        command
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn summary(&self) -> Value {
        serde_json::from_str(&self.read("out/summary.json")).unwrap()
    }

    /// One field of each pair in the summary.
    fn column(&self, field: &str) -> Vec<String> {
        let text = |pair: &Value| pair[field].as_str().unwrap_or("null").to_owned();
        self.summary()["pairs"].as_array().unwrap().iter().map(text).collect()
    }
}

/// What [`editing_model`] charges for a pair, at the scripted price.
const PAIR_MICROS: u64 = 2 * 1100;

/// Adds a line to `a.txt` in each conversation, in two requests.
fn editing_model() -> ScriptedModel {
    ScriptedModel::answering(|request| edit_or_finish(&request.text)).unwrap()
}

fn edit_or_finish(request: &str) -> Turn {
    let edit = "echo two >> a.txt";
    if request.contains(edit) { Turn::say("Added.") } else { Turn::shell(edit) }.usage(1000, 100)
}

fn prompts(budget: &str) -> String {
    format!(
        "budget-usd: {budget}\ntasks: [{{id: t, repos: [file: repos.txt], prompt: Add a line.}}]"
    )
}
