//! A disposable view of a repository, and confined processes in it.
//!
//! A [`View`] holds files. Starting it gives a [`Running`] sandbox, in which a [`Client`] runs
//! commands. Only stopping it gives the view back, so nothing can read changes that are still
//! being made.

#[cfg(not(target_os = "linux"))]
compile_error!("only Linux has a sandbox, and Patchlock runs nothing without one");

mod bounded;
pub mod canaries;
mod command;
mod environment;
mod error;
mod linux;
mod paths;
pub mod proxy;
mod spec;

pub use bounded::Bounded;
pub use command::{Command, Exit, Program};
pub use environment::host_home;
pub use error::Error;
pub use linux::{Child, Client, Door, Running, Scratch, Signaller, View, enter_if_helper, probe};
pub use spec::{Access, Changes, Edit, Limits, Probe, Report, Spec, Tier};
