//! The workflows that `init` writes, under `act`, against a real Gitea, with nothing but loopback.
//!
//! Only the two artifact actions are stand-ins, since no package registry has them.

use std::{fs, path::Path};

use patchlock_scripted_model::{ScriptedModel, Turn};
use patchlock_testkit::{Finished, Gitea, Repo, Run, clean_command, project_root, tool};
use serde_json::{Value, json};

use crate::{
    approval::comment_on,
    init::{ACTION, init},
    isolated::isolated,
    jobs::KEY,
    world::{FILES, FIX, invented_secret},
};

struct Stage {
    gitea: Gitea,
    repo: Repo,
}

impl Stage {
    fn with(files: &[(&str, &str)]) -> Self {
        let (gitea, repo) = (Gitea::start(), Repo::with(files));
        init(&repo, &["--action", ACTION, "--workflow", "fix,batch"]).exits(0);
        repo.commit();
        gitea.host("owner/app", &repo);
        fs::create_dir(repo.beside("artifacts")).unwrap();
        Self { gitea, repo }
    }

    fn open_issue(&self) -> u64 {
        let (gitea, issue) = (&self.gitea, json!({"title": "The word is wrong"}));
        gitea.call(&gitea.token, "POST", "/repos/owner/app/issues", issue)["number"]
            .as_u64()
            .unwrap()
    }

    fn comment(
        &self,
        thread: u64,
        comment: &str,
        turns: Vec<Turn>,
        inputs: &[&str],
        variables: &[&str],
    ) -> Finished {
        let model = ScriptedModel::start(turns).unwrap();
        let event = comment_on(&self.gitea, &self.gitea.token, thread, comment);
        let base_url = format!("base-url: {}", model.base_url());
        let inputs = [&[&base_url, "model: scripted", "price: 1,1"], inputs].concat();
        let run = format!("GITHUB_RUN_ID={}", event["comment"]["id"]);
        self.act(
            "patchlock.yml",
            ("issue_comment", &event),
            &inputs,
            &[variables, &[&run]].concat(),
        )
    }

    /// `inputs` go to each use of the action; `variables` to each step.
    fn act(
        &self,
        workflow: &str,
        (event, payload): (&str, &Value),
        inputs: &[&str],
        variables: &[&str],
    ) -> Finished {
        let Self { gitea, repo } = self;
        fs::write(repo.beside("event.json"), payload.to_string()).unwrap();
        let binary = format!("binary: {}", env!("CARGO_BIN_EXE_patchlock"));
        let inputs = [inputs, &[&binary]].concat();
        let indent = "\n          ";
        let workflow = (repo.read(format!(".github/workflows/{workflow}")))
            // This act is older than these keys.
            .replace("  queue: max\n", "")
            .replace("cache-mode: none\n", "")
            .replace(" step: ", &format!(" {}{indent}step: ", inputs.join(indent)));
        fs::write(repo.beside("workflow.yml"), workflow).unwrap();

        let mut act = clean_command(tool("forge").join("bin/act"), repo.home());
        act.current_dir(repo.path()).env("ACT_DISABLE_VERSION_CHECK", "1").arg(event);
        act.args([
            "--platform=ubuntu-latest=-self-hosted",
            "--no-cache-server",
            "--action-offline-mode",
        ]);
        act.args([
            "--container-daemon-socket=-",
            "--artifact-server-addr=127.0.0.1",
            "--cache-server-addr=127.0.0.1",
        ]);
        act.args(["--eventpath=../event.json", "--workflows=../workflow.yml"]);
        for (name, folder) in local_actions(repo) {
            act.arg(format!("--local-repository={name}={}", folder.display()));
        }
        let runner = [
            format!("GITHUB_SERVER_URL={}", gitea.url),
            format!("GITHUB_API_URL={}", gitea.api_url()),
            format!("ARTIFACTS={}", repo.beside("artifacts").display()),
            "GITHUB_REPOSITORY=owner/app".into(),
        ];
        let variables = runner.iter().map(String::as_str).chain(variables.iter().copied());
        act.args(variables.flat_map(|variable| ["--env", variable]));
        for token in ["GITHUB_TOKEN", "PATCHLOCK_READ_TOKEN", "PATCHLOCK_WRITE_TOKEN"] {
            act.env(token, &gitea.token).args(["--secret", token]);
        }
        act.env("PATCHLOCK_API_KEY", KEY).arg("--secret=PATCHLOCK_API_KEY").run()
    }

    fn branches(&self) -> String {
        let listed = self.repo.git(&["ls-remote", "--heads", &self.gitea.git_url("owner/app")]);
        listed
            .lines()
            .map(|line| line.rsplit_once("refs/heads/").unwrap().1)
            .collect::<Vec<_>>()
            .join(" ")
    }

    #[track_caller]
    fn told(&self, thread: u64, text: &str) -> String {
        let comments = self.gitea.get(&format!("/repos/owner/app/issues/{thread}/comments"));
        let bodies = comments.as_array().unwrap().iter().map(|it| it["body"].as_str().unwrap());
        let ours: Vec<_> = bodies.filter(|body| body.starts_with("<!-- patchlock")).collect();
        assert!(ours.len() == 1 && ours[0].contains(text), "{text:?} in {ours:#?}");
        ours[0].to_owned()
    }
}

/// The action as it is shipped, and the stand-ins under the names that it pins.
fn local_actions(repo: &Repo) -> Vec<(String, std::path::PathBuf)> {
    let (shipped, copy) = (project_root().join("action"), repo.beside("patchlock/action"));
    fs::create_dir_all(&copy).unwrap();
    let files = fs::read_dir(&shipped).unwrap().map(|file| file.unwrap().path());
    for file in files.filter(|file| file.is_file()) {
        fs::copy(&file, copy.join(file.file_name().unwrap())).unwrap();
    }
    let action = fs::read_to_string(shipped.join("action.yml")).unwrap();
    let pins = action.split("uses: ").skip(1).map(|rest| rest.split(' ').next().unwrap());
    let stand_in = |pin: &str| {
        let name = Path::new(pin.split('@').next().unwrap()).file_name().unwrap();
        (pin.to_owned(), project_root().join("fixtures/actions").join(name))
    };
    pins.map(stand_in).chain([(ACTION.to_owned(), repo.beside("patchlock"))]).collect()
}

#[test]
#[ignore = "needs act and Gitea"]
fn the_shipped_workflow_runs_under_act_against_gitea() {
    if !isolated("forge") {
        return;
    }
    let (stage, ask) = (Stage::with(FILES), "/patchlock fix this");
    let fix = || vec![Turn::shell(FIX), Turn::say("Corrected the word. @owner ![a](/a.png)")];

    let fixed = stage.open_issue();
    // The tier that GitHub's Ubuntu runners give.
    stage
        .comment(fixed, ask, fix(), &["sandbox: basic"], &[])
        .exits(0)
        .says("unsigned local binary")
        .never_says("Invalid JSON");
    assert_eq!(stage.branches(), "main patchlock/issue-1");
    let pull = stage.gitea.get("/repos/owner/app/pulls/2");
    assert_eq!(
        (&pull["head"]["ref"], &pull["title"]),
        (&json!("patchlock/issue-1"), &json!("The word is wrong"))
    );
    assert_eq!(stage.gitea.get("/repos/owner/app/raw/word.txt?ref=patchlock/issue-1"), "right\n");
    let comment = json!({"text": stage.told(fixed, "pull request #2"), "mode": "comment", "context": "/owner/app"});
    let page = stage.gitea.call(&stage.gitea.token, "POST", "/markdown", comment).to_string();
    assert!(
        page.contains("Corrected the word") && !page.contains("<img") && !page.contains("mention")
    );

    let (leaked, secret) = (stage.open_issue(), invented_secret());
    let leak = vec![Turn::shell(format!("{FIX}; echo '{secret}' > leak.txt")), Turn::say("Done.")];
    stage.comment(leaked, ask, leak, &["max-repairs: 0"], &[]).exits(1).never_says(&secret);
    assert!(!stage.told(leaked, "Patch withheld").contains(&secret));

    let swapped = stage.open_issue();
    stage.comment(swapped, ask, fix(), &[], &["SERVE_ARTIFACT=1"]).exits(1);
    stage.told(swapped, "not the bundle that was proposed");

    let lost = stage.open_issue();
    stage.comment(lost, ask, fix(), &[], &["SERVE_ARTIFACT=999"]).exits(1);
    stage.told(lost, "the bundle did not reach this job");

    let (approved, wait) = (stage.open_issue(), ["approval: required"]);
    stage.comment(approved, ask, fix(), &wait, &[]).exits(0);
    assert_eq!(stage.branches(), "main patchlock/issue-1");
    let request = stage.told(approved, "Waiting for approval");
    let approve = request.lines().find(|line| line.starts_with("/patchlock approve")).unwrap();
    stage.comment(approved, approve, Vec::new(), &wait, &[]).exits(0);
    assert_eq!(stage.branches(), format!("main patchlock/issue-1 patchlock/issue-{approved}"));
    stage.told(approved, "Approved by `owner`");
}

#[test]
#[ignore = "needs act and Gitea"]
fn the_sharded_batch_workflow_ends_with_one_pull_request_each() {
    if !isolated("forge") {
        return;
    }
    let batch =
        format!("tasks: [{{id: t, repos: [org: acme], command: {FIX}, title: Correct it}}]");
    let stage = Stage::with(&[FILES, &[("batch.yml", &batch)]].concat());
    let (gitea, names) = (&stage.gitea, ["a", "b", "c", "d", "e"]);
    gitea.add_organisation("acme");
    for name in names {
        gitea.host(&format!("acme/{name}"), &stage.repo);
    }

    let event = json!({"inputs": {"file": "batch.yml", "shards": "2", "publish": "true"}});
    stage.act("patchlock-batch.yml", ("workflow_dispatch", &event), &[], &[]).exits(0);
    let uploaded = fs::read_to_string(stage.repo.beside("artifacts/index")).unwrap();
    assert_eq!(uploaded.matches(" shard-").count(), 2);
    for name in names {
        let pulls = gitea.get(&format!("/repos/acme/{name}/pulls?state=all"));
        assert_eq!((&pulls[0]["title"], &pulls[1]), (&json!("Correct it"), &Value::Null));
        let file = gitea.get(&format!("/repos/acme/{name}/raw/word.txt?ref=patchlock/batch-t"));
        assert_eq!(file, "right\n");
    }
}
