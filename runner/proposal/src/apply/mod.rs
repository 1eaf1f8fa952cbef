//! Puts a cleared patch into a checkout and its index: all of it, or nothing.

mod index;
mod merge;
mod plan;
mod transaction;

use std::{borrow::Cow, fmt, path::PathBuf};

use bstr::BString;
use gix::lock::{self, acquire::Fail};
use patchlock_protocol::{Failure, Outcome, Printable};

use crate::{
    Base, ClearedPatch, FileChange,
    checkout::{read_index, write_index},
    conventions,
    error::At,
};
use plan::{Reach, Step};
use transaction::Transaction;

#[derive(Debug, Eq, PartialEq)]
pub enum Applied {
    /// The checkout, or a commit since the base, has the whole change.
    Already,
    Now {
        files: usize,
        /// How many of them were also changed by commits since the base.
        merged: usize,
    },
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "the patch would overwrite uncommitted work, so nothing was applied:\n{0}\
         Commit or stash that work, and apply again"
    )]
    LocalWork(Paths),
    #[error(
        "the patch conflicts with commits made since its base, so nothing was applied:\n{0}\
         Run the task again, or resolve it by hand with `git apply --3way`"
    )]
    Conflict(Paths),
    #[error(
        "these paths are outside the sparse checkout, so nothing was applied:\n{0}\
         Add them with `git sparse-checkout add`, and apply again"
    )]
    Sparse(Paths),
    #[error(
        "cannot create {}.lock, so nothing was applied. If it exists and no git is running, delete it",
        .0.display()
    )]
    Locked(PathBuf),
    #[error(transparent)]
    Repository(#[from] crate::Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Repository(error) => error.into(),
            _ => Self::new(Outcome::Denied, error),
        }
    }
}

#[derive(Debug)]
pub struct Paths(pub Vec<BString>);

impl Paths {
    const SHOWN: usize = 20;

    fn refuse(paths: Vec<BString>, error: fn(Self) -> Error) -> Result<(), Error> {
        if paths.is_empty() { Ok(()) } else { Err(error(Self(paths))) }
    }
}

impl fmt::Display for Paths {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        for path in self.0.iter().take(Self::SHOWN) {
            writeln!(formatter, "  {}", Printable(path))?;
        }
        match self.0.len().saturating_sub(Self::SHOWN) {
            0 => Ok(()),
            more => writeln!(formatter, "  and {more} more"),
        }
    }
}

impl Base {
    /// Like `git apply --index --3way` in a checkout of this commit, but a conflict changes nothing.
    pub fn apply(&self, patch: &ClearedPatch) -> Result<Applied, Error> {
        self.require_checkout()?;
        let repo = self.repo.to_thread_local();
        let path = repo.index_path();
        let lock = lock::File::acquire_to_update_resource(
            &path,
            Fail::Immediately,
            None,
            Default::default(),
        );
        let mut lock = lock.map_err(|_| Error::Locked(path.clone()))?;
        let mut index = read_index(&repo, &path)?;
        self.learn_habits(&index);

        let changes = if self.commit == patch.base() {
            Cow::Borrowed(patch.files())
        } else {
            Cow::Owned(merge::onto(self, patch.files())?)
        };
        let steps = plan::steps(self, &index, &changes)?;
        if steps.is_empty() {
            return Ok(Applied::Already);
        }
        let transaction = self.change_files(&steps)?;
        index::update(&mut index, self, &steps)?;
        write_index(&index, &mut lock)?;
        lock.commit().map_err(|failure| failure.error).at(&path)?;
        transaction.commit();

        let merged = steps.iter().filter(|step| was_merged(step.change, patch)).count();
        Ok(Applied::Now { files: steps.len(), merged })
    }

    /// Stores the new blobs and changes the checkout. Dropping the result takes the changes back.
    fn change_files(&self, steps: &[Step]) -> Result<Transaction<'_>, crate::Error> {
        let mut transaction = Transaction::new(self.root())?;
        let prepared = conventions::map(self, steps, |conventions, Step { change, reach }| {
            let Some(new) = &change.new else { return Ok(None) };
            conventions.store.persist_blob(new)?;
            if *reach == Reach::Index {
                return Ok(None);
            }
            let bytes = conventions.for_checkout(&change.path, new.mode, new.bytes.clone())?;
            transaction.prepare(new.mode, &bytes).map(Some)
        })?;
        // Deletions come first: one may clear the way for a new file or folder.
        for Step { change, reach } in steps {
            if change.new.is_none() && *reach == Reach::IndexAndDisk {
                transaction.remove(&change.path)?;
            }
        }
        for (step, file) in steps.iter().zip(prepared) {
            if let Some(file) = file {
                transaction.place(file, &step.change.path)?;
            }
        }
        Ok(transaction)
    }
}

/// Whether `change` starts from another version of its file than the patch does.
fn was_merged(change: &FileChange, patch: &ClearedPatch) -> bool {
    let position = patch.files().partition_point(|file| file.path < change.path);
    patch.files()[position].old_leaf() != change.old_leaf()
}
