//! A branch to which each push adds its manifest, journal and receipt, and which only grows.

use patchlock_evidence::{Bundle, Digest};
use patchlock_proposal::git::{self, RefUpdate};
use patchlock_protocol::Failure;
use serde::de::IgnoredAny;

use crate::{
    forge::escape,
    publish::{BRANCH_PREFIX, Publisher, committer},
};

/// Other runs append at the same time.
const ATTEMPTS: usize = 8;

pub struct JournalBranch<'a> {
    publisher: &'a Publisher<'a>,
    branch: String,
    /// Moves with the branch, in the same atomic push. No clone has it, so rewriting the branch
    /// leaves it behind.
    anchor: String,
}

impl<'a> JournalBranch<'a> {
    /// Refuses a branch whose history was rewritten.
    pub fn open(publisher: &'a Publisher<'a>, name: &str) -> Result<Self, Failure> {
        if !name.starts_with(BRANCH_PREFIX) || name == publisher.repository.default_branch {
            return Err(Failure::usage(format!(
                "`journal-branch` must start with {BRANCH_PREFIX}"
            )));
        }
        git::check_branch_name(name).map_err(Failure::usage)?;
        let (branch, anchor) = (format!("refs/heads/{name}"), format!("refs/{name}"));
        let journal = Self { publisher, branch, anchor };
        journal.tip()?;
        // GitHub keeps a record that nobody can rewrite; other forges answer 404.
        for kind in ["force_push", "branch_deletion"] {
            let (repo, branch) = (&publisher.repository.full_name, escape(&journal.branch));
            let route =
                format!("/repos/{repo}/activity?per_page=1&activity_type={kind}&ref={branch}");
            if publisher.forge.find::<Vec<IgnoredAny>>(&route)?.is_some_and(|all| !all.is_empty()) {
                return Err(journal.rewritten());
            }
        }
        Ok(journal)
    }

    pub fn append(&self, bundle: &Bundle, receipt: &[u8]) -> Result<(), Failure> {
        let Publisher { git, remote, .. } = self.publisher;
        let (digest, manifest) = (bundle.digest(), bundle.manifest_bytes());
        // A rerun's receipt is another file: nothing here is ever replaced.
        let rerun = Digest::of(receipt);
        let files = [
            (format!("{digest}/manifest.json"), &manifest[..]),
            (format!("{digest}/journal.jsonl"), bundle.journal_bytes()),
            (format!("{digest}/receipt-{rerun:.12}.jsonl"), receipt),
        ];
        let append_to = |tip: Option<&str>| {
            tip.map(|tip| git.fetch(remote, tip)).transpose()?;
            let commit =
                git.commit_files(tip, &files, &format!("Record {digest}\n"), &committer())?;
            let update = |name| RefUpdate { name, commit: &commit, lease: tip };
            git.push_refs(remote, &[update(&self.branch), update(&self.anchor)])
        };
        for _ in 0..ATTEMPTS {
            match append_to(self.tip()?.as_deref()) {
                Err(git::Error::LeaseLost { .. }) => {}
                appended => return appended.map_err(Failure::internal),
            }
        }
        Err(Failure::internal("the journal branch is too busy; run this job again"))
    }

    fn tip(&self) -> Result<Option<String>, Failure> {
        let Publisher { git, remote, .. } = self.publisher;
        let at = |name| git.ls_remote(remote, name).map_err(Failure::internal);
        // Another run's push can fall between two readings.
        for _ in 0..3 {
            let tip = at(&self.branch)?;
            if tip == at(&self.anchor)? {
                return Ok(tip);
            }
        }
        Err(self.rewritten())
    }

    fn rewritten(&self) -> Failure {
        Failure::denied(format!(
            "the history of {} was rewritten; find out by whom, then start a new journal under \
             another `journal-branch`",
            self.branch
        ))
    }
}
