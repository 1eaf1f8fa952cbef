//! Decides the system calls that Landlock and the namespaces cannot.
//!
//! A caller's other threads can change its memory and descriptors at any time. So the supervisor
//! takes its own copy of the arguments, checks that, and makes the call itself. It lets a call go
//! ahead only where the decision rests on registers alone, or where Landlock is the real guard.

mod addresses;
mod attributes;
mod caller;
mod filter;
mod installers;
mod loans;
mod messages;
mod paths;
mod ports;
mod renames;
mod rules;
mod segments;
mod signals;
mod sockets;
mod terminals;

use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::Builder;

use rustix::io::{Errno, Result};

use self::caller::Call;
use self::filter::Action;
pub use self::filter::Filter;
use super::places::{Place, Places};
use super::refusals::Refusal;
use super::shared::Shared;
use crate::linux::wire::Setup;
use crate::linux::{channel, sys};

type Handler = fn(&Supervisor, &Call) -> Result<Verdict>;

pub struct Supervisor {
    shared: Arc<Shared>,
    places: Places,
    listener: OwnedFd,
    abstract_names: addresses::AbstractNames,
    segments: segments::Segments,
    terminals: terminals::Terminals,
}

enum Verdict {
    /// The kernel makes the call as it was asked.
    Proceed,
    Done(i64),
    Opened {
        file: OwnedFd,
        close_on_exec: bool,
    },
}

impl Verdict {
    fn done((): ()) -> Self {
        Self::Done(0)
    }

    fn opened(file: OwnedFd, flags: i32) -> Self {
        Self::Opened { file, close_on_exec: flags & libc::O_CLOEXEC != 0 }
    }
}

impl Supervisor {
    pub fn new(shared: Arc<Shared>, writable: &[PathBuf], listener: OwnedFd) -> Arc<Self> {
        let places = Places::new(&shared.setup, writable);
        let (abstract_names, segments, terminals) = Default::default();
        Arc::new(Self { shared, places, listener, abstract_names, segments, terminals })
    }

    /// Returns when the filter has no users left.
    pub fn serve(self: Arc<Self>, filter: &Filter) {
        loop {
            let call = match sys::receive_call(self.listener.as_fd()) {
                Ok(call) => Call::new(call),
                Err(Errno::INTR | Errno::NOENT) if !channel::hung_up(&self.listener) => continue,
                Err(_) => return,
            };
            let id = call.id;
            match filter.action(&call) {
                Action::Supervise(handle) => self.answer(id, handle(&self, &call)),
                Action::SuperviseOnThread(handle) => {
                    let this = Arc::clone(&self);
                    let decide = move || this.answer(id, handle(&this, &call));
                    if Builder::new().spawn(decide).is_err() {
                        self.answer(id, Err(Errno::AGAIN));
                    }
                }
                Action::Allow | Action::Answer(_) => self.answer(id, Err(Errno::NOSYS)),
            }
        }
    }

    fn answer(&self, id: u64, verdict: Result<Verdict>) {
        let listener = self.listener.as_fd();
        let (val, error, flags) = match verdict {
            Ok(Verdict::Proceed) => (0, 0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Ok(Verdict::Done(value)) => (value, 0, 0),
            Ok(Verdict::Opened { file, close_on_exec }) => {
                match sys::answer_with_descriptor(listener, id, file.as_fd(), close_on_exec) {
                    Ok(()) => return,
                    Err(errno) => (0, -errno.raw_os_error(), 0),
                }
            }
            Err(errno) => (0, -errno.raw_os_error(), 0),
        };
        // It fails only if the caller has died.
        let _ = sys::answer_call(listener, libc::seccomp_notif_resp { id, val, error, flags });
    }

    fn setup(&self) -> &Setup {
        &self.shared.setup
    }

    fn may_write(&self, path: &Path) -> bool {
        self.places.of(path) == Place::Writable
    }

    fn note(&self, call: &Call, refusal: Refusal) {
        self.shared.refusals.note(call.caller, refusal);
    }
}
