//! A disposable view of a repository, and confined processes in it.
//!
//! A [`View`] holds files. Starting it gives a [`Running`] sandbox, in which a [`Client`] runs
//! commands. Only stopping it gives the view back, so nothing can read changes that are still
//! being made.

mod bounded;
pub mod canaries;
mod command;
pub mod environment;
mod error;
pub mod proxy;
mod spec;

#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod unsupported;

#[cfg(target_os = "linux")]
use linux as platform;
#[cfg(not(target_os = "linux"))]
use unsupported as platform;

pub use bounded::Bounded;
pub use command::{Command, Exit, Program};
pub use error::Error;
pub use platform::{
    Child, Client, Door, Running, Scratch, Signaller, View, enter_if_helper, probe,
};
pub use spec::{Access, Changes, Edit, Limits, Probe, Report, Spec, Tier};
