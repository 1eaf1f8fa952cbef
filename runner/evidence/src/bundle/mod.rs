//! The bundle on disk: written beside its destination, published by one rename, read as hostile.

mod destination;
mod read;
mod write;

use std::{
    io,
    path::{Path, PathBuf},
};

pub use destination::check_destination;
pub use read::{Bundle, Damage};
pub use write::{Draft, StagedBundle, stage};

use crate::{Part, transcript};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot put the bundle at {}: {why}; choose another --out", out.display())]
    Destination { out: PathBuf, why: String },
    #[error("cannot write the bundle at {}: {error}", out.display())]
    Io { out: PathBuf, error: io::Error },
    #[error("{0} would be larger than a bundle allows; split the task into smaller ones")]
    TooLarge(Part),
    #[error(transparent)]
    Transcript(#[from] transcript::Error),
}

impl Error {
    fn writing(out: &Path) -> impl FnOnce(io::Error) -> Self {
        |error| Self::Io { out: out.to_owned(), error }
    }
}
