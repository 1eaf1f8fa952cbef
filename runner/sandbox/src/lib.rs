//! A disposable view of a repository, and confined processes in it.

pub mod canaries;
pub mod environment;
pub mod proxy;

/// Called first in `main`. Does not return in a process that this crate started as its helper.
pub fn enter_if_helper() {}
