//! A repository on the mock of GitHub, with issue 1 open and a workflow ready to run.

use std::cell::RefCell;

use patchlock_scripted_model::{ScriptedModel, Turn};
use patchlock_testkit::Repo;
use serde_json::{Value, json};

use crate::{
    jobs::Workflow,
    mock::{ACTIONS, ASKED, BEFORE, Mock, user},
};

pub const FILES: &[(&str, &str)] =
    &[("word.txt", "wrong\n"), (".patchlock.yml", "check: grep -q right word.txt\n")];
pub const FIX: &str = "echo right > word.txt";

thread_local! {
    /// Every mock that this test has started.
    pub static MOCKS: RefCell<Vec<Mock>> = RefCell::default();
}

pub struct World {
    pub repo: Repo,
    pub github: Mock,
    pub workflow: Workflow,
}

impl World {
    /// The agent is the script [`FIX`].
    pub fn new() -> Self {
        Self::with(FILES)
    }

    pub fn with(files: &[(&str, &str)]) -> Self {
        let repo = Repo::with(files);
        let origin = repo.beside("owner/app.git");
        repo.git(&["clone", "--quiet", "--bare", ".", origin.to_str().unwrap()]);
        repo.git(&["remote", "add", "origin", origin.to_str().unwrap()]);
        let github = Mock::start(origin);
        MOCKS.with_borrow_mut(|mocks| mocks.push(github.clone()));
        github.state().add_issue("visitor", &"The word is wrong".into(), &"Please look.".into());

        let (folder, api) = (repo.beside(""), github.state().url.clone());
        let mut workflow =
            Workflow::new(&folder, &api, folder.to_str().unwrap(), "invented-job-token");
        workflow.input("command", FIX).set("GITHUB_GRAPHQL_URL", format!("{api}/graphql"));
        Self { repo, github, workflow }
    }

    /// Puts a model in the script's place.
    pub fn agent(&mut self, turns: Vec<Turn>) -> ScriptedModel {
        let model = ScriptedModel::start(turns).unwrap();
        self.workflow.input("command", "").model(&model);
        model
    }

    pub fn event(&mut self, name: &str, payload: &Value) -> &mut Workflow {
        let main = self.branch("main");
        self.workflow.event(name, payload, &main)
    }

    pub fn comment_payload(&self, thread: u64, by: &str, body: &str) -> Value {
        let mut github = self.github.state();
        let comment = github.add_comment(thread, by, body, ASKED);
        let issue = &github.issues[thread as usize - 1];
        json!({"action": "created", "sender": user(by), "issue": issue, "comment": comment})
    }

    pub fn says(&mut self, thread: u64, by: &str, body: &str) -> &mut Workflow {
        self.event("issue_comment", &self.comment_payload(thread, by, body))
    }

    pub fn ask(&mut self, thread: u64) -> &mut Workflow {
        self.says(thread, "maintainer", "/patchlock fix this")
    }

    /// Pushes one commit on top of `start` to `reference`, as a person would.
    pub fn person_pushes(&self, start: &str, reference: &str, file: (&str, &str)) -> String {
        self.repo.git(&["fetch", "--quiet", "origin", start]);
        self.repo.git(&["checkout", "--quiet", "--detach", "FETCH_HEAD"]);
        self.repo.write(file.0, file.1);
        let commit = self.repo.commit();
        self.repo.git(&["push", "--quiet", "--force", "origin", &format!("HEAD:{reference}")]);
        commit
    }

    /// Opens pull request 2, from `branch` of `head_repo`, and returns it.
    pub fn open_pull(&self, head_repo: &str, branch: &str, file: (&str, &str)) -> Value {
        let in_head_repo = format!("refs/heads/{branch}");
        let here = if head_repo == "owner/app" { &in_head_repo } else { "refs/pull/2/head" };
        let commit = self.person_pushes("main", here, file);
        let mut github = self.github.state();
        github.activity.push(
            json!({"ref": in_head_repo, "after": commit, "timestamp": BEFORE, "activity_type": "push"}),
        );
        github.add_pull(
            &json!({"title": "A feature", "body": "", "head": branch, "base": "main"}),
            head_repo,
        )
    }

    /// Git, in the repository on the server.
    #[track_caller]
    pub fn origin(&self, args: &[&str]) -> String {
        let origin = self.repo.beside("owner/app.git");
        self.repo.git(&[&["-C", origin.to_str().unwrap()], args].concat())
    }

    #[track_caller]
    pub fn branch(&self, revision: &str) -> String {
        self.origin(&["rev-parse", revision])
    }

    pub fn branches(&self) -> String {
        self.origin(&["branch", "--format=%(refname:lstrip=2)"]).replace('\n', " ")
    }

    pub fn our_comments(&self) -> Vec<String> {
        let github = self.github.state();
        let ours = github.comments.iter().filter(|(_, it)| it["user"]["login"] == ACTIONS);
        ours.map(|(_, comment)| comment["body"].as_str().unwrap().to_owned()).collect()
    }

    /// Patchlock's only comment, which must hold `text`.
    #[track_caller]
    pub fn told(&self, text: &str) -> String {
        let mut comments = self.our_comments();
        assert!(comments.len() == 1 && comments[0].contains(text), "{text:?} in {comments:#?}");
        comments.remove(0)
    }

    pub fn pulls(&self) -> Vec<Value> {
        self.github.state().pulls.clone()
    }
}

/// Has the shape of a credential, and is none.
pub fn invented_secret() -> String {
    ["LLM", "1234567890123456", "Zk3xQ9vLm2Rt7YwB4nHc8JdP5sA"].join("|")
}
