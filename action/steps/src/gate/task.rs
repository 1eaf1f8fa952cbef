//! What a trigger comes to: a name, a commit to work on, and a place for the result.

use patchlock_evidence::Digest;
use patchlock_protocol::{Failure, Mode};
use serde::{Deserialize, Serialize};

use super::{
    Admitted,
    event::{FailedRun, Subject},
};
use crate::{
    forge::{Pull, PullEnd},
    inputs::{Inputs, PushTo},
    publish::BRANCH_PREFIX,
    runner,
};

#[derive(Clone, Deserialize, Serialize)]
pub struct Task {
    /// The same on every rerun. It names the branch and the comment.
    pub id: String,
    pub title: Option<String>,
    /// The issue or pull request to report to.
    pub thread: Option<u64>,
    pub base: String,
    pub landing: Landing,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Landing {
    /// A pull request from the task's own branch into this one.
    Into(String),
    /// A commit on this branch of an open pull request.
    Onto(String),
    /// A branch here would let a fork's commits run this repository's workflows, secrets and all.
    Fork,
}

impl Task {
    pub fn marker(&self) -> String {
        marker(&self.id)
    }
}

pub fn marker(id: &str) -> String {
    format!("<!-- patchlock: {id} -->")
}

impl Admitted {
    /// The task, and the pull request that it is about.
    pub fn task(&self, mode: Mode, inputs: &Inputs) -> Result<(Task, Option<Pull>), Failure> {
        let repo = &self.repository.full_name;
        let (mut task, pull) = match &self.trigger.subject {
            Subject::Thread { issue, .. } if issue.pull_request.is_some() => {
                let pull = self.forge.pull(repo, issue.number)?;
                (self.about_pull(&pull, inputs.push_to), Some(pull))
            }
            Subject::Pull(pull) => (self.about_pull(pull, inputs.push_to), Some(*pull.clone())),
            Subject::Thread { issue, .. } => {
                let mut task = on_this_commit(format!("issue-{}", issue.number))?;
                task.title = Some(issue.title.clone());
                task.thread = Some(issue.number);
                (task, None)
            }
            Subject::FailedRun(run) => {
                let pull = self.forge.open_pull_from(repo, &run.head_branch)?;
                (self.about_run(run, pull.as_ref(), inputs.push_to), pull)
            }
            Subject::Branch => (self.about_branch(inputs.task.as_deref())?, None),
        };
        if let Some(name) = inputs.task.as_deref().filter(|_| task.thread.is_some()) {
            task.id = format!("{}-{}", task.id, slug(name));
        }
        match (mode, self.trigger.comment()) {
            (Mode::Fix, _) => {}
            (Mode::Review, _) => task.id += "-review",
            // Each question keeps its own answer.
            (Mode::Ask, comment) => task.id += &format!("-ask-{}", comment.map_or(0, |c| c.id)),
        }
        Ok((task, pull))
    }

    fn about_pull(&self, pull: &Pull, push_to: PushTo) -> Task {
        Task {
            id: format!("pr-{}", pull.number),
            title: None,
            thread: Some(pull.number),
            base: pull.head.sha.clone(),
            landing: self.landing(&pull.head, push_to),
        }
    }

    fn about_run(&self, run: &FailedRun, pull: Option<&Pull>, push_to: PushTo) -> Task {
        Task {
            id: format!("repair-{}", slug(&run.head_branch)),
            title: Some(format!("Repair the failed run on {}", run.head_branch)),
            thread: pull.map(|pull| pull.number),
            base: run.head_sha.clone(),
            landing: match pull {
                Some(pull) => self.landing(&pull.head, push_to),
                None => Landing::Into(run.head_branch.clone()),
            },
        }
    }

    fn landing(&self, head: &PullEnd, push_to: PushTo) -> Landing {
        let branch = head.branch.clone();
        // A follow-up belongs on the pull request that Patchlock opened, not on a second one.
        let onto = push_to == PushTo::PullRequest || branch.starts_with(BRANCH_PREFIX);
        if head.repo() != Some(&self.repository.full_name) {
            Landing::Fork
        } else if onto && branch != self.repository.default_branch {
            Landing::Onto(branch)
        } else {
            Landing::Into(branch)
        }
    }

    fn about_branch(&self, name: Option<&str>) -> Result<Task, Failure> {
        let mut task = on_this_commit(match name {
            Some(name) => slug(name),
            None => slug(&runner::variable("GITHUB_WORKFLOW")?.to_lowercase().replace(' ', "-")),
        })?;
        if let Landing::Into(branch) = &task.landing
            && *branch != self.repository.default_branch
        {
            task.id = format!("{}-on-{}", task.id, slug(branch));
        }
        Ok(task)
    }
}

fn on_this_commit(id: String) -> Result<Task, Failure> {
    let reference = runner::variable("GITHUB_REF")?;
    let branch = (reference.strip_prefix("refs/heads/")).ok_or_else(|| {
        Failure::denied("this workflow does not run on a branch; start it from one")
    })?;
    let base = runner::variable("GITHUB_SHA")?;
    Ok(Task { id, title: None, thread: None, base, landing: Landing::Into(branch.into()) })
}

/// Fit for a branch's name and a marker. A name that had to be altered keeps apart from others.
fn slug(name: &str) -> String {
    let words = name.split(|character: char| !character.is_ascii_alphanumeric());
    let plain = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    if plain == name && name.len() <= 60 {
        return plain;
    }
    format!("{plain:.60}-{:.6}", Digest::of(name)).trim_start_matches('-').into()
}
