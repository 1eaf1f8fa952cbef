//! The caller's handle on the processes that make up a sandbox.

use std::io::ErrorKind::{BrokenPipe, ConnectionReset};
use std::net::TcpListener;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use serde::Serialize;

use super::channel::Channel;
use super::wire::{HELPER_NAME, News, Setup};
use crate::error::Doing;
use crate::{Error, Tier};

/// Dropping it ends the sandbox, and waits until every process in it has been reaped.
#[derive(Debug)]
pub struct Helper {
    process: Child,
    /// The helper also takes the end of this channel, however it comes, as the order to stop.
    pub control: Arc<Channel>,
}

/// A helper that is starting up, and has no plan yet.
pub struct Starting {
    helper: Helper,
    requests: Channel,
}

/// A sandbox that has been built, and in which nothing has run.
#[derive(Debug)]
pub struct Ready {
    pub helper: Helper,
    pub requests: Channel,
    pub proxy_listener: TcpListener,
}

impl Starting {
    /// Runs this binary afresh, because a fork would carry the caller's secrets in its memory.
    pub fn new(tier: Tier) -> Result<Self, Error> {
        let starting = "start the sandbox's helper";
        let (control, their_control) = Channel::pair().doing(starting)?;
        let (requests, their_requests) = Channel::pair().doing(starting)?;
        let process = Command::new("/proc/self/exe")
            .arg0(HELPER_NAME)
            .arg(tier.to_string())
            .env_clear()
            .current_dir("/")
            // It has to outlive a signal to the caller's group, to end what is inside.
            .process_group(0)
            .stdin(OwnedFd::from(their_control))
            .stdout(OwnedFd::from(their_requests))
            .stderr(Stdio::null())
            .spawn()
            .doing(starting)?;
        Ok(Self { helper: Helper { process, control: Arc::new(control) }, requests })
    }

    pub fn build(self, setup: &Setup) -> Result<Ready, Error> {
        let Self { helper, requests } = self;
        let proxy_listener = helper.order(setup)?.pop().ok_or(Error::Stopped)?.into();
        Ok(Ready { helper, requests, proxy_listener })
    }
}

impl Helper {
    /// Sends a message that the helper answers.
    pub fn order(&self, message: &impl Serialize) -> Result<Vec<OwnedFd>, Error> {
        match self.control.send(message, &[]) {
            // A helper that has ended already has left word of why.
            Err(error) if matches!(error.kind(), BrokenPipe | ConnectionReset) => {}
            sent => sent.doing("instruct the sandbox's helper")?,
        }
        match self.control.receive() {
            Ok((News::Failed(reason), _)) => Err(Error::Start(reason)),
            Ok((_, fds)) => Ok(fds),
            Err(_) => Err(Error::Start("its helper process ended at once".into())),
        }
    }

    /// Says whether the helper saw to it that nothing is left.
    pub fn stop(&mut self) -> bool {
        self.control.hang_up();
        self.process.wait().is_ok_and(|status| status.success())
    }
}

impl Drop for Helper {
    fn drop(&mut self) {
        self.stop();
    }
}
