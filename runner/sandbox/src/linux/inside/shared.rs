//! What all the threads of the init know.

use std::collections::HashSet;
use std::os::fd::BorrowedFd;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use rustix::io::Result;
use rustix::net::sockopt::socket_cookie;

use super::refusals::{ALLOW_HOST, ALLOW_READ, Refusal, Refusals, USE_THE_VIEW, USE_TMPDIR};
use crate::Tier;
use crate::linux::channel::Channel;
use crate::linux::wire::{Complaint, Setup, Source};

/// The folders that programs take for granted, whatever `$TMPDIR` says.
const USUAL_TEMPORARY: [&str; 3] = ["/tmp", "/var/tmp", "/dev/shm"];

pub fn is_usual_temporary(folder: &Path) -> bool {
    USUAL_TEMPORARY.iter().any(|usual| folder == Path::new(usual))
}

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

    /// The host's `/dev/shm` holds other programs' memory, so the sandbox has a folder for it.
    pub fn in_shared_memory(&self, path: &Path) -> Option<PathBuf> {
        let file = path.file_name().filter(|_| path.parent() == Some("/dev/shm".as_ref()));
        Some(self.setup.shared_memory.join(file?))
    }

    pub fn is_lent(&self, path: &Path) -> bool {
        self.setup.lenders.iter().any(|lender| path.starts_with(lender))
    }

    pub fn refusal_to_write(&self, path: &Path) -> Refusal {
        Refusal::new(format!("to write {}", path.display()), self.advice_on_writing(path))
    }

    pub fn advice_on_writing(&self, path: &Path) -> &'static str {
        if path.starts_with(&self.setup.view) {
            "the view is read-only in this mode; use $TMPDIR, or --mode fix"
        } else if path.starts_with(&self.setup.checkout) {
            USE_THE_VIEW
        } else if path.ancestors().any(is_usual_temporary)
            && self.place(path, &[]) == Place::Outside
        {
            USE_TMPDIR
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
                let advice = match path {
                    _ if path.starts_with(&self.setup.checkout) => USE_THE_VIEW,
                    // To open it would show every other program's files.
                    _ if is_usual_temporary(path) => USE_TMPDIR,
                    _ => ALLOW_READ,
                };
                Some(Refusal::new(format!("to show {}", path.display()), advice))
            }
            // In `basic`, what was written to `/dev/shm` can be read only with `shm_open`.
            Complaint::Missing(path) => {
                let written = self.in_shared_memory(path).filter(|file| file.exists());
                written
                    .filter(|file| file != path)
                    .map(|_| Refusal::new(format!("to show {}", path.display()), USE_TMPDIR))
            }
            Complaint::Create(path) if self.place(path, writable) != Place::Writable => {
                Some(self.refusal_to_write(path))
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
