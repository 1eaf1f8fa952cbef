//! Calls that act on another process, which must be a command or descend from one.

use std::os::fd::{AsFd, AsRawFd};

use rustix::io::{Errno, Result};
use rustix::process::{Pid, Signal};

use super::caller::Call;
use super::{Supervisor, Verdict};
use crate::linux::inside::advice::NOT_OURS;
use crate::linux::inside::processes::{self, Table};
use crate::linux::inside::refusals::Refusal;
use crate::linux::sys;

impl Supervisor {
    /// For a call that names a process in `argument`, or a group by a negative number.
    pub(super) fn reach(&self, call: &Call, argument: usize) -> Result<Verdict> {
        let number = call.int(argument);
        // Zero is the caller, or its group. A group never spans two sessions.
        let Some(target) = Pid::from_raw(number.checked_abs().ok_or(Errno::SRCH)?) else {
            return Ok(Verdict::Proceed);
        };
        if number > 0 {
            return self.check_inside(call, target).map(|()| Verdict::Proceed);
        }
        let is_member = |pid| rustix::process::getpgid(Some(pid)) == Ok(target);
        if processes::family().skip(1).any(is_member) {
            Ok(Verdict::Proceed)
        } else {
            Err(Errno::SRCH)
        }
    }

    /// `kill(-1)` means all that the caller may signal, but for itself.
    pub(super) fn kill_all(&self, call: &Call) -> Result<Verdict> {
        let signal = Signal::from_named_raw(call.int(1)).ok_or(Errno::INVAL)?;
        processes::signal_all(signal, Table::status(call.caller).pid("Tgid"));
        Ok(Verdict::Done(0))
    }

    pub(super) fn signal_by_descriptor(&self, call: &Call) -> Result<Verdict> {
        let process = call.descriptor(call.int(0))?;
        let facts = Table::read(format!("/proc/self/fdinfo/{}", process.as_raw_fd()).into());
        self.check_inside(call, facts.pid("Pid").ok_or(Errno::SRCH)?)?;
        sys::signal_by_descriptor(process.as_fd(), call.int(1)).map(Verdict::done)
    }

    fn check_inside(&self, call: &Call, target: Pid) -> Result<()> {
        if processes::is_inside(target).ok_or(Errno::SRCH)? {
            return Ok(());
        }
        let what = format!("to act on process {}", target.as_raw_pid());
        self.note(call, Refusal::new(what, NOT_OURS));
        Err(Errno::PERM)
    }
}
