//! System V shared memory in the `basic` tier, where the host's keys and ids are in reach.

use std::sync::Mutex;

use rustix::io::{Errno, Result};

use super::Verdict;
use super::caller::Call;
use crate::linux::sys::Segment;

/// A quarter of what a host usually has.
const MOST: usize = 1024;

/// The sandbox's segments by its own keys. The kernel knows none of them by a key.
#[derive(Default)]
pub struct Segments(Mutex<Vec<(libc::key_t, Segment)>>);

impl Segments {
    /// `shmget`.
    pub(super) fn get(&self, call: &Call) -> Result<Verdict> {
        let (key, size, flags) = (call.int(0), call.arguments[1] as usize, call.int(2));
        let (creates, only_new) = (flags & libc::IPC_CREAT != 0, flags & libc::IPC_EXCL != 0);
        let mut segments = self.0.lock().unwrap();
        let id = match segments.iter().find(|(known, _)| *known == key && key != libc::IPC_PRIVATE)
        {
            Some(_) if creates && only_new => return Err(Errno::EXIST),
            Some((_, segment)) => segment.id,
            None if !creates && key != libc::IPC_PRIVATE => return Err(Errno::NOENT),
            None if segments.len() >= MOST => return Err(Errno::NOSPC),
            None => segments.push_mut((key, Segment::create(size, flags & 0o777)?)).1.id,
        };
        Ok(Verdict::Done(id.into()))
    }

    /// `shmat`, and `shmctl` with `IPC_STAT`.
    pub(super) fn allow_own(&self, call: &Call) -> Result<Verdict> {
        let is_own = self.0.lock().unwrap().iter().any(|(_, segment)| segment.id == call.int(0));
        if is_own { Ok(Verdict::Proceed) } else { Err(Errno::INVAL) }
    }

    /// `shmctl` with `IPC_RMID`.
    pub(super) fn remove(&self, call: &Call) -> Result<Verdict> {
        self.allow_own(call)?;
        self.0.lock().unwrap().retain(|(_, segment)| segment.id != call.int(0));
        Ok(Verdict::Done(0))
    }
}
