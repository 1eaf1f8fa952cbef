//! The text and the commit must still be the ones that the maintainer saw when asking.

use jiff::Timestamp;
use patchlock_proposal::git::HardenedRepo;
use patchlock_protocol::Failure;
use serde::Deserialize;
use serde_json::json;

use super::{
    Admitted, Task,
    event::{Label, Subject},
};
use crate::{
    forge::{Comment, Issue, Pull, escape},
    runner::Runner,
};

/// Issues and pull requests are both a `Comment` there.
const LAST_EDIT: &str =
    "query($id: ID!) { node(id: $id) { ... on Comment { edited: lastEditedAt } } }";

impl Admitted {
    /// A failed run is worth repairing only at the tip of a branch that a repair can go into.
    pub fn is_outdated(&self, runner: &Runner) -> Result<bool, Failure> {
        let Subject::FailedRun(run) = &self.trigger.subject else { return Ok(false) };
        let git = HardenedRepo::create(&runner.work.join("tips")).map_err(Failure::internal)?;
        let tip = git.ls_remote(&runner.remote()?, &format!("refs/heads/{}", run.head_branch));
        Ok(tip.map_err(Failure::internal)?.as_ref() != Some(&run.head_sha))
    }

    pub fn check_fresh(
        &self,
        task: &Task,
        pull: Option<&Pull>,
        label: &str,
    ) -> Result<(), Failure> {
        let repo = &self.repository.full_name;
        let now = pull.map(|pull| self.forge.pull(repo, pull.number)).transpose()?;
        if now.as_ref().is_some_and(|pull| pull.head.sha != task.base) {
            return Err(pushed_since());
        }
        match (&self.trigger.subject, now) {
            (_, Some(now)) if !now.is_open() => Err(Failure::denied("the pull request is closed")),
            (Subject::Thread { issue, comment }, pull) => {
                let now: Issue =
                    self.forge.get(&format!("/repos/{repo}/issues/{}", issue.number))?;
                same_text((&issue.title, &issue.body), (&now.title, &now.body))?;
                self.check_edit_times(issue, comment.as_ref(), label)?;
                comment.iter().try_for_each(|comment| self.check_comment(comment))?;
                pull.map_or(Ok(()), |pull| self.check_head(&pull, comment.as_ref()))
            }
            (Subject::Pull(then), Some(now)) => {
                same_text((&then.title, &then.body), (&now.title, &now.body))
            }
            _ => Ok(()),
        }
    }

    /// The event is put together a moment after the maintainer acts, so a script's edit can be in
    /// it already. GitHub says when each edit was made; a tie counts as later.
    fn check_edit_times(
        &self,
        issue: &Issue,
        comment: Option<&Comment>,
        label: &str,
    ) -> Result<(), Failure> {
        #[derive(Deserialize)]
        struct Data {
            node: Node,
        }
        #[derive(Deserialize)]
        struct Node {
            edited: Option<Timestamp>,
        }
        #[derive(Deserialize)]
        struct Entry {
            event: String,
            label: Option<Label>,
            created_at: Timestamp,
        }

        let Some(id) = &issue.node_id else { return Ok(()) };
        let query = json!({"query": LAST_EDIT, "variables": {"id": id}});
        let Some(Data { node }) = self.forge.query(&query)? else { return Ok(()) };
        let route = format!("/repos/{}/issues/{}/events", self.repository.full_name, issue.number);
        let history: Vec<Entry> = self.forge.list(&route)?;
        let last = |wanted: &dyn Fn(&Entry) -> bool| {
            history.iter().filter(|entry| wanted(entry)).map(|entry| entry.created_at).max()
        };
        let ours = |added: &Label| added.name.eq_ignore_ascii_case(label);
        let labelled = last(&|it| it.event == "labeled" && it.label.as_ref().is_some_and(ours));
        let asked = comment.map(|it| it.created_at).or(labelled).unwrap_or(issue.updated_at);
        match node.edited.max(last(&|entry| entry.event == "renamed")) {
            Some(edited) if edited >= asked => Err(edited_since()),
            _ => Ok(()),
        }
    }

    fn check_comment(&self, then: &Comment) -> Result<(), Failure> {
        let route = format!("/repos/{}/issues/comments/{}", self.repository.full_name, then.id);
        match self.forge.find::<Comment>(&route)? {
            Some(now) if now.body == then.body => Ok(()),
            _ => Err(Failure::denied(
                "the comment was edited or deleted after it was written; ask again",
            )),
        }
    }

    /// A comment's event does not name the pull request's commit, and a commit's own dates are
    /// its author's word. So the server's record of the push decides; a tie counts as later.
    fn check_head(&self, pull: &Pull, comment: Option<&Comment>) -> Result<(), Failure> {
        let head = &pull.head.sha;
        match (comment, self.pushed_at(pull)) {
            (Some(comment), _) if comment.body.contains(head) => Ok(()),
            (Some(comment), Some(pushed)) if pushed < comment.created_at => Ok(()),
            (_, Some(_)) => Err(pushed_since()),
            (_, None) => Err(Failure::denied(format!(
                "cannot tell when the pull request's commit was pushed; if you have read it, ask \
                 again with {head} in your comment"
            ))),
        }
    }

    /// By GitHub's activity log, or else by Gitea's timeline.
    fn pushed_at(&self, pull: &Pull) -> Option<Timestamp> {
        #[derive(Deserialize)]
        struct Activity {
            after: String,
            timestamp: Timestamp,
        }
        #[derive(Deserialize)]
        struct Entry {
            #[serde(rename = "type")]
            kind: Option<String>,
            body: Option<String>,
            created_at: Option<Timestamp>,
        }

        let (head, branch) = (&pull.head, format!("refs/heads/{}", pull.head.branch));
        let route = format!("/repos/{}/activity?per_page=1&ref={}", head.repo()?, escape(&branch));
        if let Some(newest) = self.forge.find::<Vec<Activity>>(&route).ok()? {
            return newest.first().filter(|push| push.after == head.sha).map(|push| push.timestamp);
        }
        let route = format!("/repos/{}/issues/{}/timeline", self.repository.full_name, pull.number);
        let timeline = self.forge.list::<Entry>(&route).ok()?;
        let push =
            timeline.into_iter().rfind(|entry| entry.kind.as_deref() == Some("pull_push"))?;
        push.created_at.filter(|_| push.body.is_some_and(|commits| commits.contains(&head.sha)))
    }
}

type Text<'a> = (&'a String, &'a Option<String>);

fn same_text(then: Text<'_>, now: Text<'_>) -> Result<(), Failure> {
    let body = |text: Text<'_>| text.1.clone().unwrap_or_default();
    if then.0 == now.0 && body(then) == body(now) {
        return Ok(());
    }
    Err(edited_since())
}

fn edited_since() -> Failure {
    Failure::denied("the title or description was edited after you asked; read it and ask again")
}

fn pushed_since() -> Failure {
    Failure::denied("a commit was pushed after this run was asked for; read it and ask again")
}
