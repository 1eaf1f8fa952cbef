//! Making and reading commits, which needs no program and so runs no hook and signs nothing.

use gix::{ObjectId, actor::SignatureRef};

use super::{Error, HardenedRepo};
use crate::{ClearedPatch, FileChange, Mode, Policy, store::Store};

#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Identity {
    pub name: String,
    pub email: String,
}

#[derive(Clone, Debug)]
pub struct CommitInfo {
    pub tree: String,
    pub parents: Vec<String>,
    pub author: Identity,
    pub committer: Identity,
    pub message: String,
}

impl HardenedRepo {
    /// Commits exactly the scanned tree on the patch's base, which must have been fetched.
    pub fn commit(
        &self,
        patch: &ClearedPatch,
        message: &str,
        by: &Identity,
    ) -> Result<String, Error> {
        let base = self.base(patch.base())?;
        let store = base.store();
        let tree = write_tree(&store, base.tree, patch.files())?;
        if tree != patch.tree() {
            return Err(Error::OtherTree {
                committed: tree.to_string(),
                scanned: patch.tree().into(),
            });
        }
        write_commit(&store, tree, Some(base.commit), message, by)
    }

    /// Commits plain files on top of `parent`, or as a first commit. They pass no gate.
    pub fn commit_files(
        &self,
        parent: Option<&str>,
        files: &[(String, &[u8])],
        message: &str,
        by: &Identity,
    ) -> Result<String, Error> {
        let parent = parent.map(|parent| self.base(parent)).transpose()?;
        let store = Store::new(self.open()?);
        let mut additions = Vec::new();
        for (path, bytes) in files {
            if Policy::review_path(path.as_bytes()).is_some() {
                return Err(crate::Error::UnsafePath(path.as_str().into()).into());
            }
            let new = Some(store.new_side(Mode::File, bytes.to_vec())?);
            additions.push(FileChange { path: path.as_str().into(), old: None, new });
        }
        additions.sort_by(|a, b| a.path.cmp(&b.path));
        let root = parent.as_ref().map_or(store.repo.empty_tree().id, |parent| parent.tree);
        let tree = write_tree(&store, root, &additions)?;
        write_commit(&store, tree, parent.map(|parent| parent.commit), message, by)
    }

    pub fn commit_info(&self, commit: &str) -> Result<CommitInfo, Error> {
        let base = self.base(commit)?;
        let repo = base.store().repo;
        let commit = repo.find_commit(base.commit)?;
        let identity = |who: SignatureRef| Identity {
            name: who.name.to_string(),
            email: who.email.to_string(),
        };
        Ok(CommitInfo {
            tree: base.tree(),
            parents: commit.parent_ids().map(|parent| parent.to_string()).collect(),
            author: identity(commit.author()?),
            committer: identity(commit.committer()?),
            message: commit.message_raw()?.to_string(),
        })
    }
}

fn write_tree(
    store: &Store,
    root: ObjectId,
    files: &[FileChange],
) -> Result<ObjectId, crate::Error> {
    for new in files.iter().flat_map(|file| &file.new) {
        store.persist_blob(new)?;
    }
    let tree = store.edit(root, files)?;
    store.persist(tree)?;
    Ok(tree)
}

fn write_commit(
    store: &Store,
    tree: ObjectId,
    parent: Option<ObjectId>,
    message: &str,
    by: &Identity,
) -> Result<String, Error> {
    let time = format!("{} +0000", gix::date::Time::now_utc().seconds);
    let by = SignatureRef {
        name: by.name.as_str().into(),
        email: by.email.as_str().into(),
        time: &time,
    };
    // Servers refuse a commit whose message holds a NUL.
    let message = message.replace('\0', "");
    Ok(store.repo.new_commit_as(by, by, message, tree, parent)?.id.to_string())
}
