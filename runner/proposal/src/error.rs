//! What can go wrong between a repository and a patch.

use std::{
    io,
    path::{Path, PathBuf},
};

use bstr::BString;
use patchlock_protocol::{Failure, Printable};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "{} is not a git repository. Pass --repo with a checkout, or run `git init` and commit",
        .0.display()
    )]
    NotARepository(PathBuf),
    #[error(
        "{} is not a git repository, and the one around it has no commit with that folder. \
         Run `git init` and commit there, or pass --repo {}",
        folder.display(), root.display()
    )]
    UntrackedFolder { folder: PathBuf, root: PathBuf },
    #[error("cannot open the repository in {}: {}. See what `git status` says there", root.display(), Printable(format_args!("{cause:#}")))]
    Unreadable { root: PathBuf, cause: gix::Error },
    #[error("{} is a bare repository. Clone it, and pass --repo with the clone", .0.display())]
    Bare(PathBuf),
    #[error("{} has no commit yet. Commit first: a run starts from HEAD", .0.display())]
    NoCommit(PathBuf),
    #[error(
        "{} has no commit {}. Fetch it, or pass --repo with a repository that has it",
        root.display(), Printable(name)
    )]
    UnknownCommit { root: PathBuf, name: String },
    #[error(
        "the repository lacks object {0}. In a partial clone, check out the files first \
         (`git sparse-checkout disable`); otherwise run `git fsck`"
    )]
    MissingObject(gix::ObjectId),
    #[error("the commit holds the path `{}`, which git itself would refuse", Printable(.0))]
    UnsafePath(BString),
    #[error("`{}` is both a file and a folder after the patch", Printable(.0))]
    FileAndFolder(BString),
    #[error("{0}. Write a path from the repository's root, such as `docs/**`")]
    Glob(#[from] globset::Error),
    #[error(transparent)]
    Malformed(#[from] crate::patch::Malformed),
    #[error("the patch does not fit `{}` as the base commit has it", Printable(.0))]
    DoesNotFit(BString),
    #[error("{}: {source}", Printable(path.display()))]
    Io { path: PathBuf, source: io::Error },
    #[error("cannot use the git repository: {}", Printable(format_args!("{:#}", .0)))]
    Git(#[from] gix::Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Io { .. } | Error::Git(_) => Self::internal(error),
            _ => Self::usage(error),
        }
    }
}

/// Names the file that an I/O error is about.
pub trait At<T> {
    fn at(self, path: impl AsRef<Path>) -> Result<T, Error>;
}

impl<T, E: Into<io::Error>> At<T> for Result<T, E> {
    fn at(self, path: impl AsRef<Path>) -> Result<T, Error> {
        self.map_err(|error| Error::Io { path: path.as_ref().to_owned(), source: error.into() })
    }
}
