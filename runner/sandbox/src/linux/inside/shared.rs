//! What all the threads of the init know.

use std::collections::HashSet;
use std::os::fd::BorrowedFd;
use std::sync::Mutex;

use rustix::io::Result;
use rustix::net::sockopt::socket_cookie;

use super::refusals::Refusals;
use crate::linux::channel::Channel;
use crate::linux::wire::Setup;

pub struct Shared {
    pub setup: Setup,
    pub refusals: Refusals,
    /// The cookies of the sandbox's own sockets. The kernel never uses one twice.
    sockets: Mutex<HashSet<u64>>,
}

impl Shared {
    pub fn new(setup: Setup, control: Channel) -> Self {
        Self { setup, refusals: Refusals::new(control), sockets: Mutex::default() }
    }

    pub fn own(&self, socket: BorrowedFd) -> Result<()> {
        self.sockets.lock().unwrap().insert(socket_cookie(socket)?);
        Ok(())
    }

    pub fn owns(&self, cookie: u64) -> bool {
        self.sockets.lock().unwrap().contains(&cookie)
    }
}
