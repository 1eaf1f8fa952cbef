//! Runs the binary as `action.yml` does, a job at a time. `act.rs` runs `action.yml` itself.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use patchlock_scripted_model::ScriptedModel;
use patchlock_testkit::{Finished, Run, patchlock};
use serde_json::Value;

pub const KEY: &str = "an-invented-model-key-for-the-action";

pub struct Workflow {
    pub variables: BTreeMap<String, String>,
    pub token: String,
    pub key: &'static str,
    /// What the jobs so far have handed on.
    pub outputs: BTreeMap<String, String>,
    /// The artifacts, by their id less one.
    pub artifacts: Vec<PathBuf>,
    folder: PathBuf,
    jobs: usize,
}

impl Workflow {
    pub fn new(folder: &Path, api: &str, server: &str, token: &str) -> Self {
        let (folder, token) = (folder.to_owned(), token.to_owned());
        let (variables, outputs, artifacts) = Default::default();
        let mut workflow = Self { variables, token, key: KEY, outputs, artifacts, folder, jobs: 0 };
        workflow.set("GITHUB_API_URL", api).set("GITHUB_SERVER_URL", server);
        workflow.set("GITHUB_REPOSITORY", "owner/app").set("GITHUB_REF", "refs/heads/main");
        workflow.set("GITHUB_WORKFLOW", "Upkeep").set("RUNNER_ENVIRONMENT", "github-hosted");
        workflow
    }

    pub fn set(&mut self, variable: &str, value: impl ToString) -> &mut Self {
        self.variables.insert(variable.into(), value.to_string());
        self
    }

    pub fn input(&mut self, name: &str, value: impl ToString) -> &mut Self {
        self.set(&input_variable(name), value)
    }

    pub fn model(&mut self, model: &ScriptedModel) -> &mut Self {
        self.input("base-url", model.base_url()).input("model", "scripted").input("price", "1,1")
    }

    /// Starts a new run.
    pub fn event(&mut self, name: &str, payload: &Value, commit: &str) -> &mut Self {
        let path = self.folder.join("event.json");
        fs::write(&path, payload.to_string()).unwrap();
        self.outputs.clear();
        let run = 100 + self.jobs;
        self.set("GITHUB_EVENT_NAME", name).set("GITHUB_EVENT_PATH", path.display());
        self.set("GITHUB_SHA", commit).set("GITHUB_RUN_ID", run)
    }

    pub fn gate(&mut self) -> Finished {
        self.start_job();
        self.step("gate")
    }

    pub fn propose(&mut self) -> Finished {
        let gate = self.gate();
        if !self.outputs.contains_key("proceed") {
            return gate;
        }
        self.step("fetch").exits(0);
        let proposed = self.step("propose");
        if let Some(bundle) = self.outputs.remove("upload") {
            self.artifacts.push(bundle.into());
            self.outputs.insert("artifact-id".into(), self.artifacts.len().to_string());
        }
        proposed
    }

    pub fn test(&mut self) -> Finished {
        self.start_job();
        self.step("fetch").exits(0);
        self.step("prepare")
    }

    pub fn push(&mut self) -> Finished {
        self.start_job();
        self.step("push")
    }

    pub fn comment(&mut self) -> Finished {
        self.start_job();
        self.step("comment")
    }

    /// All three jobs, the first two of which must succeed.
    #[track_caller]
    pub fn run(&mut self) -> Finished {
        self.propose().exits(0);
        self.test().exits(0);
        self.push()
    }

    pub fn work(&self) -> PathBuf {
        self.folder.join(format!("job-{}", self.jobs))
    }

    pub fn summary(&self) -> String {
        fs::read_to_string(self.work().join("summary")).unwrap()
    }

    fn start_job(&mut self) {
        self.jobs += 1;
        fs::create_dir(self.work()).unwrap();
        if let Some(id) = self.outputs.get("artifact-id") {
            let artifact = &self.artifacts[id.parse::<usize>().unwrap() - 1];
            let mut copy = std::process::Command::new("cp");
            copy.arg("-r").arg(artifact).arg(self.work().join("bundle")).run().exits(0);
        }
    }

    pub fn step(&mut self, name: &str) -> Finished {
        let (work, outputs) = (self.work(), self.work().join(format!("{name}.outputs")));
        let mut step = patchlock!(self.folder.join("home"));
        step.args(["github", name]).current_dir(&work).envs(&self.variables);
        step.env("RUNNER_TEMP", &work).env("PATCHLOCK_WORK", &work).env("GITHUB_OUTPUT", &outputs);
        step.env("GITHUB_STEP_SUMMARY", work.join("summary"));
        for handed in ["handover", "artifact-id", "tested"] {
            step.envs(self.outputs.get(handed).map(|value| (input_variable(handed), value)));
        }
        match name {
            "propose" => step.env("PATCHLOCK_API_KEY", self.key),
            "prepare" => &mut step,
            _ => step.env("GITHUB_TOKEN", &self.token),
        };
        let finished = step.run().never_says(KEY).never_says(&self.token);
        self.outputs.extend(read_outputs(&outputs));
        finished
    }
}

fn input_variable(name: &str) -> String {
    format!("PATCHLOCK_INPUT_{}", name.to_uppercase().replace('-', "_"))
}

/// As the runner reads the file.
pub fn read_outputs(file: &Path) -> BTreeMap<String, String> {
    let text = fs::read_to_string(file).unwrap_or_default();
    let (mut lines, mut outputs) = (text.lines(), BTreeMap::new());
    while let Some(line) = lines.next() {
        let (name, value) = match line.split_once("<<") {
            Some((name, end)) => (
                name,
                lines.by_ref().take_while(|line| *line != end).collect::<Vec<_>>().join("\n"),
            ),
            None => line.split_once('=').map(|(name, value)| (name, value.into())).unwrap(),
        };
        outputs.insert(name.to_owned(), value);
    }
    outputs
}
