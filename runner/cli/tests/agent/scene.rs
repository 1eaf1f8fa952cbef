//! One run against a scripted model, and what the model was sent.

use std::{fs, process::Command};

use patchlock_scripted_model::{ScriptedModel, Turn};
use patchlock_testkit::{Finished, Repo, Run, patchlock};
use serde_json::{Value, json};

pub const KEY: &str = "key-for-the-scripted-model";

pub struct Scene<'a> {
    repo: &'a Repo,
    model: ScriptedModel,
    command: Command,
    protocol: &'a str,
}

pub struct Played {
    pub finished: Finished,
    /// The body of each request. The methods below read Chat Completions only.
    pub requests: Vec<Value>,
}

impl<'a> Scene<'a> {
    /// After `turns`, the model gives a final reply.
    pub fn new(repo: &'a Repo, turns: impl IntoIterator<Item = Turn>) -> Self {
        let script = turns.into_iter().chain([Turn::say("Done.")]).collect();
        let model = ScriptedModel::start(script).unwrap();
        let mut command = patchlock!(repo.home());
        command.current_dir(repo.path()).env("PATCHLOCK_API_KEY", KEY);
        command.args(["run", "Do the task.", "--price=0.1,0.1"]);
        command.args(["--base-url", &model.base_url(), "--out"]).arg(repo.out());
        Self { repo, model, command, protocol: "chat" }
    }

    pub fn protocol(self, protocol: &'a str) -> Self {
        Self { protocol, ..self }
    }

    pub fn args(mut self, args: &[&str]) -> Self {
        self.command.args(args);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<std::ffi::OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    #[track_caller]
    pub fn exits(mut self, code: i32) -> Played {
        fs::remove_dir_all(self.repo.out()).ok();
        let finished = self.command.args(["--protocol", self.protocol]).run().exits(code);
        Played { finished, requests: self.model.requests().iter().map(|r| r.json()).collect() }
    }
}

impl Played {
    /// What the last request holds from `role`.
    pub fn said_by(&self, role: &str) -> Vec<&str> {
        let messages = self.requests.last().unwrap()["messages"].as_array().unwrap();
        let messages = messages.iter().filter(|message| message["role"] == role);
        messages.map(|message| message["content"].as_str().unwrap()).collect()
    }

    pub fn results(&self) -> Vec<&str> {
        self.said_by("tool")
    }

    pub fn tools(&self) -> Vec<&str> {
        let tools = self.requests[0]["tools"].as_array().unwrap();
        tools.iter().map(|tool| tool["function"]["name"].as_str().unwrap()).collect()
    }

    /// Neither the model, the terminal nor the bundle was given `secret`.
    #[track_caller]
    pub fn kept(&self, secret: &str, repo: &Repo) {
        has_no(&json!(self.requests).to_string(), secret);
        has_no(&self.finished.printed(), secret);
        for file in fs::read_dir(repo.out()).unwrap() {
            has_no(&fs::read_to_string(file.unwrap().path()).unwrap(), secret);
        }
    }
}

/// `turn`, from a model that then ignores all feedback.
pub fn insisting(turn: Turn) -> impl Iterator<Item = Turn> {
    [turn].into_iter().chain(std::iter::repeat_n(Turn::say("Done."), 5))
}

pub fn journal(repo: &Repo) -> String {
    repo.read(repo.out().join("journal.jsonl"))
}

pub fn read(path: &str) -> Turn {
    Turn::call("read", json!({"path": path}))
}

pub fn write(path: &str, content: &str) -> Turn {
    Turn::call("write", json!({"path": path, "content": content}))
}

pub fn edit(path: &str, old: &str, new: &str) -> Turn {
    Turn::call("edit", json!({"path": path, "old": old, "new": new}))
}

/// An invented credential that no catalogue rule knows.
pub fn invented(seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    std::iter::repeat_with(|| random.alphanumeric()).take(32).collect()
}

/// The marker's ID and the text inside, of a text that is nothing but one quotation.
#[track_caller]
pub fn unmarked(text: &str) -> (&str, &str) {
    let (id, rest) = text.strip_prefix("<untrusted-").expect(text).split_at(16);
    let inside = rest.split_once('\n').unwrap().1.strip_suffix(&format!("\n</untrusted-{id}>"));
    (id, inside.expect(text))
}

#[track_caller]
pub fn has(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}

#[track_caller]
pub fn has_no(text: &str, part: &str) {
    assert!(!text.contains(part), "found {part:?} in:\n{text}");
}

/// A counterpart that ends with its test.
pub struct Server(pub std::process::Child);

impl Drop for Server {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}
