//! The caller's handle on the processes that make up a sandbox.

use std::net::TcpListener;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use serde::Serialize;

use super::channel::Channel;
use super::wire::{HELPER_NAME, News, Setup};
use crate::Error;
use crate::error::Doing;

/// Dropping it ends the sandbox, and waits until every process in it has been reaped.
#[derive(Debug)]
pub struct Helper {
    process: Child,
    /// The helper also takes the end of this channel, however it comes, as the order to stop.
    pub control: Arc<Channel>,
}

/// A sandbox that has been built, and in which nothing has run.
#[derive(Debug)]
pub struct Ready {
    pub helper: Helper,
    pub requests: Channel,
    pub proxy_listener: TcpListener,
}

impl Helper {
    /// Runs this binary afresh, because a fork would carry the caller's secrets in its memory.
    pub fn start(setup: &Setup) -> Result<Ready, Error> {
        let starting = "start the sandbox's helper";
        let (control, their_control) = Channel::pair().doing(starting)?;
        let (requests, their_requests) = Channel::pair().doing(starting)?;
        let process = Command::new("/proc/self/exe")
            .arg0(HELPER_NAME)
            .env_clear()
            .current_dir("/")
            // It has to outlive a signal to the caller's group, to end what is inside.
            .process_group(0)
            .stdin(OwnedFd::from(their_control))
            .stdout(OwnedFd::from(their_requests))
            .stderr(Stdio::null())
            .spawn()
            .doing(starting)?;
        let helper = Self { process, control: Arc::new(control) };
        let proxy_listener = helper.order(setup)?.pop().ok_or(Error::Stopped)?.into();
        Ok(Ready { helper, requests, proxy_listener })
    }

    /// Sends a message that the helper answers.
    pub fn order(&self, message: &impl Serialize) -> Result<Vec<OwnedFd>, Error> {
        self.control.send(message, &[]).doing("instruct the sandbox's helper")?;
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
