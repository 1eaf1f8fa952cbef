//! From a changed view to a tree, a patch and the gate, and from a patch to a checkout.
//!
//! [`Base`] is the commit that a run starts from, and its [`Survey`] turns the checkout into that
//! commit. A [`Workbench`] turns what changed in the view into a [`StagedPatch`], which only a scan
//! turns into a [`ClearedPatch`]. Repositories are read through gix with their configuration
//! switched off, so nothing that they name is executed.

pub mod apply;
mod base;
mod change;
mod checkout;
mod conventions;
mod disk;
mod error;
mod gate;
pub mod git;
pub mod history;
pub mod parallel;
pub mod patch;
mod paths;
mod reftable;
mod store;
mod survey;
mod view;
mod workbench;

pub use base::Base;
pub use change::{FileChange, Mode, Side};
pub use error::Error;
pub use gate::{
    ClearedPatch, Inspector, MAX_PATCH_BYTES, PROTECTED, Policy, Reason, Rule, Staged, StagedPatch,
    Withheld,
};
pub use survey::{Survey, Watch};
pub use view::{Changes, Edit};
pub use workbench::Workbench;
