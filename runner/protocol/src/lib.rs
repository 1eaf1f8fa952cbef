//! The words that the launcher, its children and the bundle share.
#![forbid(unsafe_code)]

pub mod adapter;
mod event;
pub mod extension;
mod job;
mod key;
mod loopback;
mod message;
mod model;
mod money;
mod outcome;
mod wording;

pub use event::{CheckResult, CheckedTree, Event, Quote, Step, Usage};
pub use job::{Job, Mode, Untrusted};
pub use key::{ApiKey, KeyError};
pub use loopback::is_loopback;
pub use message::{FromAgent, Limit, ToAgent};
pub use model::{ModelChoice, Price, Provider, Wire};
pub use money::{InvalidAmount, Micros};
pub use outcome::{Failure, Outcome};
pub use wording::Printable;
