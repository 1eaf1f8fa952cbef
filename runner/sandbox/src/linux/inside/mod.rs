//! The two helper processes of a sandbox.
//!
//! The keeper stays outside and has one job: when its owner hangs up or dies, or the init ends,
//! it kills whatever is left. The init builds the sandbox, starts commands and supervises them.

mod advice;
mod cell;
mod commands;
mod init;
mod keeper;
mod landlock;
mod meters;
mod namespaces;
mod places;
mod processes;
mod refusals;
mod shared;
mod supervisor;
mod usage;

use std::io;
use std::os::fd::AsFd;

use super::channel::Channel;
use super::sys;
use super::wire::{HELPER_NAME, News};
use crate::error::Doing;
use crate::{Error, Tier};

/// Called first in `main`. Does not return in a process that this crate started as its helper.
pub fn enter_if_helper() {
    if std::env::args_os().next().is_none_or(|name| name != HELPER_NAME) {
        return;
    }
    let control = sys::disinherit().map_err(Into::into).and_then(|()| take_over(io::stdin()));
    let Ok(control) = control else { std::process::exit(1) };
    if let Err(error) = run(&control) {
        let _ = control.send(&News::Failed(error.to_string()), &[]);
        std::process::exit(1)
    }
    std::process::exit(0)
}

fn take_over(stream: impl AsFd) -> io::Result<Channel> {
    stream.as_fd().try_clone_to_owned().map(Channel::from)
}

fn run(control: &Channel) -> Result<(), Error> {
    let tier = std::env::args().nth(1).unwrap_or_default().parse().map_err(Error::Start)?;
    let children = sys::child_signals().doing("watch for children")?;
    keeper::adopt_orphans()?;
    let forked = match tier {
        Tier::Full => namespaces::fork()?,
        Tier::Basic => sys::fork(0).doing("start a process")?,
    };
    match forked {
        Some(init) => keeper::keep(init, control, &children),
        None => init::run(&children)?,
    }
    Ok(())
}
