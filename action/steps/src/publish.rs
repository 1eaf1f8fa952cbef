//! Puts a cleared patch on a branch, and keeps one pull request open for it.

use std::fmt;

use patchlock_proposal::{
    ClearedPatch,
    git::{self, HardenedRepo, Identity, Remote},
};
use patchlock_protocol::{Failure, Outcome};

use crate::{
    forge::{self, Forge, Pull, PullText, Repository},
    text::Markdown,
};

/// Every branch that Patchlock makes starts with this.
pub(crate) const BRANCH_PREFIX: &str = "patchlock/";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0} is the default branch, which Patchlock never writes to")]
    DefaultBranch(String),
    #[error(
        "the branch {0} has a commit that this task did not make, and that is never overwritten; \
         merge or delete the branch, then ask again"
    )]
    NotOurs(String),
    #[error("the branch {0} has moved since the patch was made on it; ask again")]
    Moved(String),
    #[error("the patch is on the branch {branch}, but has no pull request: {cause}")]
    NoPull { branch: String, cause: forge::Error },
    #[error(transparent)]
    Git(#[from] git::Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let outcome = if let Error::Git(_) = error { Outcome::Internal } else { Outcome::Denied };
        Self::new(outcome, error)
    }
}

/// A repository to write to. `git` must hold the base commit of each patch.
pub struct Publisher<'a> {
    pub forge: &'a Forge,
    pub repository: &'a Repository,
    pub remote: &'a Remote,
    pub git: &'a HardenedRepo,
}

pub struct Change<'a> {
    /// Names the branch, and marks the commits that a rerun may replace.
    pub task: &'a str,
    pub patch: &'a ClearedPatch,
    /// From [`crate::text::title`].
    pub title: &'a str,
    pub approved_by: Option<&'a str>,
}

pub struct Published {
    pub commit: String,
    /// False if the branch had this tree already.
    pushed: bool,
    /// Whether the target branch is no longer at the patch's base.
    base_moved: bool,
    /// Closed, if someone has already closed a pull request for this very commit.
    pub pull: Pull,
}

impl fmt::Display for Published {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let number = self.pull.number;
        match (self.pushed, self.pull.is_open()) {
            (true, _) => write!(f, "The patch is in pull request #{number}.")?,
            (false, true) => write!(f, "Pull request #{number} has this change already.")?,
            (false, false) => write!(f, "Pull request #{number} had this change, and is closed.")?,
        }
        f.write_str(if self.base_moved { " Its target branch has moved since." } else { "" })
    }
}

pub fn branch_of(task: &str) -> String {
    format!("{BRANCH_PREFIX}{task}")
}

pub(crate) fn committer() -> Identity {
    Identity { name: "Patchlock".into(), email: "noreply@patchlock.invalid".into() }
}

impl Change<'_> {
    /// Amending, rebasing or adding to the commit changes its tree or loses these lines.
    fn trailers(&self, tree: &str) -> String {
        format!("Patchlock-Task: {}\nPatchlock-Tree: {tree}\n", self.task)
    }
}

impl Publisher<'_> {
    /// Commits on the patch's own base, even if `into` has moved on: that is the tree that was
    /// tested. Safe to repeat.
    pub fn pull_request(
        &self,
        change: &Change<'_>,
        into: &str,
        mut body: Markdown,
        draft: bool,
    ) -> Result<Published, Error> {
        let branch = branch_of(change.task);
        let (commit, pushed) = self.replace_own_branch(change, &branch)?;
        let base_moved = self.tip(into)?.as_deref() != Some(change.patch.base());
        if base_moved {
            let base = change.patch.base();
            body.push(Markdown::own(format!(
                "The target branch has moved since {base}, on which this was made and tested."
            )));
        }
        let text = PullText { title: change.title.into(), body, draft };
        match self.pull_for(&branch, (!pushed).then_some(&commit), into, &text) {
            Ok(pull) => Ok(Published { commit, pushed, base_moved, pull }),
            Err(cause) => Err(Error::NoPull { branch, cause }),
        }
    }

    /// Adds one commit to someone's branch, which must still be at the patch's base.
    pub(crate) fn extend_branch(&self, change: &Change<'_>, branch: &str) -> Result<String, Error> {
        match self.unmoved_tip(change.patch, branch)? {
            Some(tip) if tip == change.patch.base() => self.push(change, branch, Some(&tip)),
            Some(already_pushed) => Ok(already_pushed),
            None => Err(Error::Moved(branch.into())),
        }
    }

    /// The branch's tip, if that is the patch's base or holds its result.
    pub(crate) fn unmoved_tip(
        &self,
        patch: &ClearedPatch,
        branch: &str,
    ) -> Result<Option<String>, Error> {
        let Some(tip) = self.tip(branch)? else { return Ok(None) };
        Ok((tip == patch.base() || self.fetch_info(&tip)?.tree == patch.tree()).then_some(tip))
    }

    fn tip(&self, branch: &str) -> Result<Option<String>, git::Error> {
        self.git.ls_remote(self.remote, &format!("refs/heads/{branch}"))
    }

    fn replace_own_branch(
        &self,
        change: &Change<'_>,
        branch: &str,
    ) -> Result<(String, bool), Error> {
        let Some(tip) = self.tip(branch)? else {
            return Ok((self.push(change, branch, None)?, true));
        };
        let old = self.fetch_info(&tip)?;
        if old.tree == change.patch.tree() {
            return Ok((tip, false));
        }
        let ours = old.committer.email == committer().email
            && old.message.contains(&change.trailers(&old.tree));
        if !ours {
            return Err(Error::NotOurs(branch.into()));
        }
        Ok((self.push(change, branch, Some(&tip))?, true))
    }

    fn fetch_info(&self, commit: &str) -> Result<git::CommitInfo, git::Error> {
        self.git.commit_info(&self.git.fetch(self.remote, commit)?)
    }

    fn push(
        &self,
        change: &Change<'_>,
        branch: &str,
        lease: Option<&str>,
    ) -> Result<String, Error> {
        if branch == self.repository.default_branch {
            return Err(Error::DefaultBranch(branch.into()));
        }
        let trailers = change.trailers(change.patch.tree());
        let approval = change.approved_by.map(|login| format!("Approved-by: {login}\n"));
        let message = format!("{}\n\n{trailers}{}", change.title, approval.unwrap_or_default());
        // This fails unless the commit's tree is the scanned one.
        let commit = self.git.commit(change.patch, &message, &committer())?;
        match self.git.push(self.remote, &commit, branch, lease) {
            Ok(()) => Ok(commit),
            Err(git::Error::LeaseLost { .. }) => Err(Error::Moved(branch.into())),
            Err(error) => Err(error.into()),
        }
    }

    /// A change that was turned down is not proposed again on every run.
    fn pull_for(
        &self,
        branch: &str,
        unchanged: Option<&String>,
        into: &str,
        text: &PullText,
    ) -> Result<Pull, forge::Error> {
        let repo = &self.repository.full_name;
        if let Some(commit) = unchanged {
            let mut pulls = self.forge.pulls_from(repo, branch)?;
            if !pulls.iter().any(Pull::is_open)
                && let Some(closed) = pulls.iter().position(|pull| pull.head.sha == *commit)
            {
                return Ok(pulls.swap_remove(closed));
            }
        }
        self.forge.open_or_update_pull(repo, branch, into, text)
    }
}
