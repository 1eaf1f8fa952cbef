//! Makes sure that nothing outlives the sandbox.

use std::os::fd::{AsFd, OwnedFd};
use std::time::Duration;

use rustix::event::PollFlags;
use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, getpid};

use super::processes;
use crate::Error;
use crate::error::Doing;
use crate::linux::channel::{Channel, readable, ready};

pub fn adopt_orphans() -> Result<(), Error> {
    std::fs::metadata("/proc/thread-self/children").doing("list processes' children in /proc")?;
    rustix::process::set_child_subreaper(Some(getpid())).doing("adopt orphans")
}

/// A stopped init would enforce no limit, so that ends the sandbox too.
pub fn keep(init: Pid, control: &Channel, children: &OwnedFd) {
    let init_lives = || {
        forget_signals(children);
        let options = WaitOptions::NOHANG | WaitOptions::UNTRACED;
        matches!(rustix::process::waitpid(Some(init), options), Ok(None))
    };
    let events = [(control.as_fd(), PollFlags::RDHUP), (children.as_fd(), PollFlags::IN)];
    while ready(&events, None).is_ok_and(|happened| !happened[0]) && init_lives() {}
    kill_all(children);
}

/// Kills the children's process groups until no child is left.
///
/// In the `full` tier the one child is the init, and the kernel kills the rest. In `basic`, a
/// process that forks without end cannot slip away: a group is killed in one step, and no new
/// group can be made without the supervisor, which dies with the init.
fn kill_all(children: &OwnedFd) {
    let own_group = rustix::process::getpgrp();
    loop {
        for child in processes::children(getpid()) {
            if let Ok(group) = rustix::process::getpgid(Some(child))
                && group != own_group
            {
                let _ = rustix::process::kill_process_group(group, Signal::KILL);
            }
            let _ = rustix::process::kill_process(child, Signal::KILL);
        }
        forget_signals(children);
        loop {
            match rustix::process::wait(WaitOptions::NOHANG) {
                Ok(Some(_)) => {}
                Err(Errno::CHILD) => return,
                _ => break,
            }
        }
        // A dead child that is being traced sends no signal until its tracer has died too.
        let _ = readable(children, Some(Duration::from_millis(10)));
    }
}

pub fn forget_signals(children: &OwnedFd) {
    let _ = rustix::io::read(children, &mut [0; size_of::<libc::signalfd_siginfo>()]);
}
