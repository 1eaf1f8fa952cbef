use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::process::Command;

use super::channel::Channel;
use super::sys;
use crate::Error;
use crate::error::Doing;

const VARIABLE: &str = "PATCHLOCK_DOOR";

/// Lets one other process use each sandbox that is started with it, and nothing more.
#[derive(Debug)]
pub struct Door {
    ours: Channel,
    theirs: Channel,
}

impl Door {
    pub fn new() -> io::Result<Self> {
        Channel::pair().map(|(ours, theirs)| Self { ours, theirs })
    }

    /// Makes `Client::inherited` work in the process that `command` starts. It sets a variable,
    /// so it must come after any `env_clear`.
    pub fn hand_to(&self, command: &mut Command) -> io::Result<()> {
        let copy = self.theirs.as_fd().try_clone_to_owned()?;
        command.env(VARIABLE, copy.as_raw_fd().to_string());
        sys::bequeath(command, copy);
        Ok(())
    }

    pub(super) fn lead_to(&self, requests: &Channel) -> io::Result<()> {
        self.ours.pass(requests)
    }

    /// The channel on which each new sandbox's request channel arrives.
    pub(super) fn inherited() -> Result<Channel, Error> {
        let fd = std::env::var(VARIABLE).ok().and_then(|number| number.parse().ok());
        let unset = || Error::Setting("this command is only for `patchlock run` to start".into());
        sys::inherit(fd.ok_or_else(unset)?).map(Channel::from).doing("take over the sandbox")
    }
}
