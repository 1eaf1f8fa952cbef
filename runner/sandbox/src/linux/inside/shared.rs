//! What all the threads of the init know.

use std::collections::HashSet;
use std::os::fd::BorrowedFd;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use rustix::io::Result;
use rustix::net::sockopt::socket_cookie;

use super::refusals::{Refusal, Refusals};
use crate::Tier;
use crate::linux::channel::Channel;
use crate::linux::wire::{Setup, Source};

pub struct Shared {
    pub setup: Setup,
    pub refusals: Refusals,
    /// The cookies of the sandbox's own sockets. The kernel never uses one twice.
    sockets: Mutex<HashSet<u64>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Writable,
    ReadOnly,
    Outside,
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

    /// Goes by the name alone: the innermost folder around `path` that the plan names decides.
    pub fn place(&self, path: &Path, writable: &[PathBuf]) -> Place {
        let setup = &self.setup;
        let lists = |paths: &[PathBuf], above: &Path| paths.iter().any(|listed| listed == above);
        let decide = |above: &Path| match setup.mounts.iter().find(|mount| mount.at == above) {
            _ if lists(writable, above) => Some(Place::Writable),
            _ if above == setup.view => Some(Place::ReadOnly),
            _ if lists(&setup.hidden, above) => Some(Place::Outside),
            Some(mount) if mount.source == Source::EmptyFolder => Some(Place::Outside),
            Some(_) => Some(Place::ReadOnly),
            None if setup.tier == Tier::Full => None,
            None => lists(&setup.readable, above).then_some(Place::ReadOnly),
        };
        path.ancestors().find_map(decide).unwrap_or(Place::Outside)
    }

    /// Lines that say which of `paths` the sandbox keeps from commands, whether or not they exist.
    pub fn explain(&self, paths: &[PathBuf], writable: &[PathBuf]) -> String {
        let mut refusals = Vec::new();
        for path in paths {
            let real = path.ancestors().find_map(|above| {
                Some(above.canonicalize().ok()?.join(path.strip_prefix(above).ok()?))
            });
            let advice = match real.map(|real| self.place(&real, writable)) {
                _ if path.starts_with("/dev") || path.starts_with("/proc") => continue,
                _ if self.setup.tier == Tier::Basic && path.starts_with("/tmp") => continue,
                Some(Place::Outside) => "it is outside the view; --allow-read PATH lets it be read",
                _ => continue,
            };
            let refusal = Refusal::new(format!("access to {}", path.display()), advice);
            if !refusals.contains(&refusal) {
                refusals.push(refusal);
            }
        }
        self.refusals.report(&refusals)
    }
}
