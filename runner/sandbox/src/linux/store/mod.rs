//! A writable folder with a baseline to which it can return.

mod copy;
mod layers;
mod original;

use std::fmt::Debug;
use std::io;
use std::path::Path;

pub use copy::PrivateCopy;
pub use layers::Layers;
pub use original::{Node, Original};

use super::wire::Source;
use crate::{Changes, Edit};

pub type Descend<'a> = &'a mut dyn FnMut(&Path) -> bool;

pub trait Store: Debug + Send + Sync {
    /// Where the files that differ from the baseline are.
    fn root(&self) -> &Path;

    /// How a sandbox with mounts of its own shows it.
    fn source(&self) -> Source {
        Source::Writable(self.root().to_owned())
    }

    fn edit(&mut self, edit: &Edit) -> io::Result<()>;

    /// Adds to `changes` all that differs, but for the top-level `.git`.
    fn compare(&self, descend: Descend, changes: &mut Changes) -> io::Result<()>;

    /// Makes what is there now the baseline. Nothing has changed but beneath the top-level names
    /// for which `touched` holds.
    fn keep(&mut self, touched: &(dyn Fn(&Path) -> bool + Sync)) -> io::Result<()>;

    fn reset(&mut self) -> io::Result<()>;
}
