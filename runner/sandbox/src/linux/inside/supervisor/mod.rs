//! Decides the system calls that Landlock and the namespaces cannot.
//!
//! A caller's other threads can change its memory and descriptors at any time. So the supervisor
//! takes its own copy of the arguments, checks that, and makes the call itself. It lets a call go
//! ahead only where the decision rests on registers alone, or where Landlock is the real guard.

mod caller;
mod renames;
mod rules;

use std::os::fd::{AsFd, OwnedFd};
use std::path::PathBuf;
use std::sync::Arc;

use rustix::io::{Errno, Result};

pub use rules::rules;

use self::caller::Call;
use super::shared::Shared;
use crate::linux::sys;

pub struct Supervisor {
    shared: Arc<Shared>,
    writable: Vec<PathBuf>,
    listener: OwnedFd,
}

enum Verdict {
    /// The kernel makes the call as it was asked.
    Proceed,
    Done(i64),
}

impl Supervisor {
    pub fn new(shared: Arc<Shared>, writable: Vec<PathBuf>, listener: OwnedFd) -> Self {
        Self { shared, writable, listener }
    }

    pub fn serve(self) {
        loop {
            match sys::receive_call(self.listener.as_fd()) {
                Ok(call) => {
                    let call = Call::new(call);
                    self.answer(&call, renames::lift(&self, &call));
                }
                Err(Errno::INTR | Errno::NOENT) => {}
                Err(_) => return,
            }
        }
    }

    fn answer(&self, call: &Call, verdict: Result<Verdict>) {
        let (val, error, flags) = match verdict {
            Ok(Verdict::Proceed) => (0, 0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Ok(Verdict::Done(value)) => (value, 0, 0),
            Err(errno) => (0, -errno.raw_os_error(), 0),
        };
        let answer = libc::seccomp_notif_resp { id: call.id, val, error, flags };
        // It fails only if the caller has died.
        let _ = sys::answer_call(self.listener.as_fd(), answer);
    }
}
