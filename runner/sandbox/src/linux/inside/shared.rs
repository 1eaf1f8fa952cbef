//! What all the threads of the init know.

use std::collections::HashSet;
use std::os::fd::BorrowedFd;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use rustix::io::Result;
use rustix::net::sockopt::socket_cookie;

use super::refusals::{ALLOW_HOST, ALLOW_READ, Refusal, Refusals, USE_THE_VIEW};
use crate::Tier;
use crate::linux::channel::Channel;
use crate::linux::wire::{Complaint, Setup, Source};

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

    pub fn is_lent(&self, path: &Path) -> bool {
        self.setup.lenders.iter().any(|lender| path.starts_with(lender))
    }

    pub fn advice_on_writing(&self, path: &Path) -> &'static str {
        if path.starts_with(&self.setup.view) {
            "the view is read-only in this mode; use $TMPDIR, or --mode fix"
        } else if self.is_lent(path) {
            USE_THE_VIEW
        } else if self.setup.tier == Tier::Basic && path.starts_with("/tmp") {
            "in the basic tier /tmp is the host's; use $TMPDIR or mktemp"
        } else {
            "only the view, $HOME and $TMPDIR can be changed"
        }
    }

    /// Lines for those of a command's complaints that are the sandbox's doing.
    pub fn explain(&self, complaints: &[Complaint], writable: &[PathBuf]) -> String {
        let view = &self.setup.view;
        // The client has seen that the path exists on the host.
        let is_kept_out = |path: &Path| match path.canonicalize() {
            Ok(real) => self.place(&real, writable) == Place::Outside,
            Err(_) => !path.starts_with(view),
        };
        let explain = |complaint: &Complaint| match complaint {
            Complaint::Read(path) if is_kept_out(path) => {
                let advice =
                    if path.starts_with(&self.setup.checkout) { USE_THE_VIEW } else { ALLOW_READ };
                Some(Refusal::new(format!("to show {}", path.display()), advice))
            }
            // In the `basic` tier the supervisor has already named the file or the address.
            Complaint::Write if self.setup.tier == Tier::Full => {
                let likely = if writable.contains(view) { Path::new("/") } else { view };
                Some(Refusal::new("to write a file".into(), self.advice_on_writing(likely)))
            }

            Complaint::Network if self.setup.tier == Tier::Full => {
                Some(Refusal::new("a direct connection".into(), ALLOW_HOST))
            }
            _ => None,
        };
        self.refusals.report(&complaints.iter().filter_map(explain).collect::<Vec<_>>())
    }
}
