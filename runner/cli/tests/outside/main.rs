//! Outside agents: adapters, the gateway that distrusts them, and the four real programs.

mod adapters;
mod hostile;
mod programs;

use patchlock_scripted_model::{ScriptedModel, Turn};
use patchlock_testkit::{Finished, Repo, Run, patchlock};
use serde_json::{Value, json};

/// `post ROUTE [CURL'S ARGUMENTS]` sends standard input to the gateway and prints the reply.
const POST: &str = r#"
post() { curl -sS --data-binary @- -H "authorization: Bearer $TOKEN" "${@:2}" "$URL$1"; }
"#;

fn key() -> String {
    ["invented", "8Rn3Yv", "q5Mx1Jc"].join("-")
}

/// A repository whose configuration describes an agent that is a shell script.
struct Scene {
    repo: Repo,
    model: ScriptedModel,
}

impl Scene {
    fn new(script: &str, turn: Turn) -> Self {
        Self::adapted(script, json!({}), turn)
    }

    fn adapted(script: &str, more: Value, turn: Turn) -> Self {
        let mut adapter = json!({
            "program": "bash", "args": ["agent.sh"],
            "env": { "URL": "{url}", "TOKEN": "{token}", "MODEL": "{model}" },
        });
        adapter.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        let settings = json!({ "agent": "script", "agents": { "script": adapter } }).to_string();
        let repo =
            Repo::with(&[(".patchlock.yml", &settings), ("agent.sh", &[POST, script].concat())]);
        Self { repo, model: ScriptedModel::answering(move |_| turn.clone()).unwrap() }
    }

    fn run(&self, flags: &[&str]) -> Finished {
        self.run_with_prompt("Greet the world.", flags)
    }

    fn run_with_prompt(&self, prompt: &str, flags: &[&str]) -> Finished {
        let mut command = patchlock!(self.repo.home());
        command.current_dir(self.repo.path()).env("PATCHLOCK_API_KEY", key());
        command.args(["run", "-", "--out"]).arg(self.repo.out()).args(self.model.flags());
        command.args(flags).run_with_input(prompt)
    }

    fn answer(&self) -> String {
        self.repo.result()["message"].as_str().unwrap().to_owned()
    }
}
