//! Pseudo-terminals in the `basic` tier, where `/dev/pts` also holds the user's own.

use std::os::fd::OwnedFd;
use std::path::Path;
use std::sync::Mutex;

use rustix::fs::{FileType, Mode, OFlags};
use rustix::io::{Errno, Result};
use rustix::pty::OpenptFlags;

use super::Verdict;
use super::caller::{Call, Name};
use crate::linux::files::by_descriptor;

/// A quarter of what a host usually has.
const MOST: usize = 1024;

/// Handles on the terminals that the sandbox made. One that has been closed can never be opened
/// through its handle, even when its number is in use again.
#[derive(Default)]
pub struct Terminals(Mutex<Vec<OwnedFd>>);

impl Terminals {
    /// Opens `name` if it makes a new terminal or leads to one of the sandbox's.
    pub(super) fn open(&self, name: &Name, flags: i32) -> Option<Result<OwnedFd>> {
        let flags = OFlags::from_bits_retain(flags as u32) & (OFlags::RWMODE | OFlags::NONBLOCK);
        let open = |path: &Path| {
            rustix::fs::open(path, flags | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty())
        };
        if name.path == Path::new("/dev/ptmx") {
            return Some(open(&name.path).and_then(|master| self.record(&master).map(|()| master)));
        }
        if !name.path.starts_with("/dev/pts") && !name.path.as_os_str().is_empty() {
            return None;
        }
        self.own(&name.open(OFlags::empty()).ok()?).map(|handle| open(&by_descriptor(&handle)))
    }

    /// The handle on `file`, if that is one of the sandbox's terminals.
    pub fn own(&self, file: &OwnedFd) -> Option<OwnedFd> {
        let identity = |file: &OwnedFd| {
            let found = rustix::fs::fstat(file).ok().filter(|found| found.st_nlink > 0)?;
            FileType::from_raw_mode(found.st_mode)
                .is_char_device()
                .then_some((found.st_dev, found.st_ino))
        };
        let wanted = identity(file)?;
        self.0.lock().unwrap().iter().find(|own| identity(own) == Some(wanted))?.try_clone().ok()
    }

    fn record(&self, master: &OwnedFd) -> Result<()> {
        let mut handles = self.0.lock().unwrap();
        handles.retain(|handle| rustix::fs::fstat(handle).is_ok_and(|found| found.st_nlink > 0));
        if handles.len() >= MOST {
            return Err(Errno::NOSPC);
        }
        let path = rustix::pty::ptsname(master, Vec::new())?;
        handles.push(rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?);
        Ok(())
    }
}

/// `TIOCGPTPEER`. Whoever holds a terminal's master made that terminal.
pub(super) fn open_peer(call: &Call) -> Result<Verdict> {
    let flags = OpenptFlags::from_bits_retain(call.int(2) as u32)
        | OpenptFlags::NOCTTY
        | OpenptFlags::CLOEXEC;
    let peer = rustix::pty::ioctl_tiocgptpeer(call.descriptor(call.int(0))?, flags)?;
    Ok(Verdict::opened(peer, call.int(2)))
}
