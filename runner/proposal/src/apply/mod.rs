//! Puts a cleared patch into a checkout and its index: all of it, or nothing.

mod index;
mod merge;
mod plan;
mod transaction;

use std::{fmt, io::Write, path::PathBuf};

use bstr::BString;
use gix::lock::acquire::Fail;
use patchlock_protocol::{Failure, Outcome, Printable};

use crate::{Base, ClearedPatch, checkout::read_index, conventions::Conventions, error::At};
use plan::Step;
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
        let mut conventions = Conventions::new(self);
        let index_path = conventions.store.repo.index_path();
        let mut lock = gix::lock::File::acquire_to_update_resource(
            &index_path,
            Fail::Immediately,
            None,
            Default::default(),
        )
        .map_err(|_| Error::Locked(index_path.clone()))?;
        let index = read_index(&conventions.store.repo, &index_path)?;
        self.learn_habits(&index);

        let targets = merge::onto_head(&mut conventions, patch)?;
        let steps = plan::steps(&mut conventions, &index, &targets)?;
        if steps.is_empty() {
            return Ok(Applied::Already);
        }
        let mut transaction = Transaction::new(self.root())?;
        let prepare = |conventions: &mut Conventions, step: &Step| {
            let Some(new) = &step.change.new else { return Ok(None) };
            conventions.store.persist_side(new)?;
            let bytes = conventions.for_checkout(&step.change.path, new.mode, new.bytes.clone())?;
            step.touches_disk.then(|| transaction.prepare(new.mode, &bytes)).transpose()
        };
        let prepared = conventions.map(&steps, prepare)?;
        // Deletions come first: one may clear the way for a new file or folder.
        for step in steps.iter().filter(|step| step.touches_disk && step.change.new.is_none()) {
            transaction.remove(&step.change.path)?;
        }
        for (step, file) in steps.iter().zip(prepared) {
            file.map(|file| transaction.place(file, &step.change.path)).transpose()?;
        }
        lock.write_all(&index::updated(&mut conventions, index, &steps)?).at(&index_path)?;
        lock.commit().map_err(|failure| failure.error).at(&index_path)?;
        transaction.commit();
        Ok(Applied::Now {
            files: steps.len(),
            merged: steps.iter().filter(|step| step.merged).count(),
        })
    }
}
