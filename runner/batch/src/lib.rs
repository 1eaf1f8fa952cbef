//! One task over many repositories, on one budget, safe to interrupt.
#![forbid(unsafe_code)]

mod file;
mod folder;
mod forge;
mod index;
mod merge;
mod name;
mod plan;
mod publish;
mod repos;
mod run;
mod shard;
mod source;
mod summary;
mod task;
mod variables;

pub use file::BatchFile;
pub use folder::{Folder, INDEX};
pub use forge::Forge;
pub use merge::merge;
pub use name::Name;
pub use plan::{Plan, Selection};
pub use publish::{PullRequest, State, publish, status};
pub use run::{Batch, Watcher};
pub use shard::Shard;
pub use summary::{Row, Summary, tally};
pub use task::Pair;
