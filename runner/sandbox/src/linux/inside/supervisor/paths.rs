//! Calls that open, make and remove files in the `basic` tier. Landlock guards these; the
//! supervisor only prepares for them, redirects `/dev/shm` and nameless files, and notes what will
//! be refused.

use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Mode, OFlags};
use rustix::io::{Errno, Result};

use super::caller::{At, Call, Last, Name, real_path};
use super::{Supervisor, Verdict};
use crate::linux::inside::advice;

pub const WRITING: i32 = libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT | libc::O_TRUNC;

impl Supervisor {
    pub(super) fn open(&self, call: &Call, at: At, flags: i32, mode: u32) -> Result<Verdict> {
        let Ok(name) = call.name(at) else { return Ok(Verdict::Proceed) };
        if let Some(path) = self.stand_in(&name, flags) {
            let makes = flags & (libc::O_CREAT | libc::O_TMPFILE) != 0;
            let mode = if makes { call.masked(mode) } else { Mode::empty() };
            // A named pipe put there must not hold the supervisor up.
            let how = OFlags::from_bits_retain(flags as u32) | OFlags::NONBLOCK | OFlags::NOFOLLOW;
            return rustix::fs::open(path, how | OFlags::CLOEXEC, mode)
                .map(|file| Verdict::opened(file, flags));
        }
        if let Some(terminal) = self.terminals.open(&name, flags) {
            return terminal.map(|file| Verdict::opened(file, flags));
        }
        if flags & (WRITING | libc::O_PATH) != 0 {
            self.reclaim(&name, Last::Target);
        }
        if flags & WRITING != 0 {
            self.note_if_refused(call, &name);
        }
        Ok(Verdict::Proceed)
    }

    pub(super) fn open_with_structure(&self, call: &Call) -> Result<Verdict> {
        let Ok(how) = call.words(call.arguments[2], 2) else { return Ok(Verdict::Proceed) };
        self.open(call, At { folder: Some(0), path: 1 }, how[0] as i32, how[1] as u32)
    }

    pub(super) fn change(&self, call: &Call, at: At, last: Last) -> Result<Verdict> {
        if let Ok(name) = call.name(at) {
            self.reclaim(&name, last);
        }
        Ok(Verdict::Proceed)
    }

    /// `mkdir -p` goes on into a folder that exists, so a lent one is reclaimed too.
    pub(super) fn make_folder(&self, call: &Call, at: At) -> Result<Verdict> {
        if let Ok(name) = call.name(at) {
            self.reclaim(&name, Last::Target);
            if name.open(OFlags::empty()).is_err() {
                self.note_if_refused(call, &name);
            }
        }
        Ok(Verdict::Proceed)
    }

    pub(super) fn unlink(&self, call: &Call, at: At, flags: i32) -> Result<Verdict> {
        let Ok(name) = call.name(at) else { return Ok(Verdict::Proceed) };
        if let Some(path) = self.setup().in_shared_memory(&name.path) {
            return rustix::fs::unlink(path).map(Verdict::done);
        }
        let flags = AtFlags::from_bits_retain(flags as u32);
        let last = if flags.contains(AtFlags::REMOVEDIR) { Last::Target } else { Last::Link };
        // `rm -r` can hold a folder that it opened through a lent link.
        if let Some(in_view) = self.borrowed_as(&name) {
            self.reclaim(&Name::from(in_view.clone()), last);
            return rustix::fs::unlinkat(CWD, in_view, flags).map(Verdict::done);
        }
        self.reclaim(&name, last);
        Ok(Verdict::Proceed)
    }

    pub(super) fn link(&self, call: &Call, from: At, to: At) -> Result<Verdict> {
        let in_shared_memory = |at| self.setup().in_shared_memory(&call.name(at).ok()?.path);
        if let Some((from, to)) = in_shared_memory(from).zip(in_shared_memory(to)) {
            return rustix::fs::linkat(CWD, from, CWD, to, AtFlags::empty()).map(Verdict::done);
        }
        self.rename(call, from, to)
    }

    pub(super) fn rename(&self, call: &Call, from: At, to: At) -> Result<Verdict> {
        self.change(call, from, Last::Target)?;
        self.change(call, to, Last::Link)
    }

    /// `access` knows nothing of Landlock, and installers go by it to pick a folder.
    pub(super) fn check_write_access(&self, call: &Call, at: At) -> Result<Verdict> {
        let path = call.name(at).and_then(|name| real_path(&name.open(OFlags::empty())?));
        let is_refused = |path: PathBuf| {
            path.is_absolute()
                && !path.starts_with("/dev")
                && !self.setup().is_lent(&path)
                && !self.may_write(&path)
        };
        if path.is_ok_and(is_refused) { Err(Errno::ACCESS) } else { Ok(Verdict::Proceed) }
    }

    pub(super) fn note_if_refused(&self, call: &Call, name: &Name) {
        // An empty path stands for a descriptor, whose file may have no name.
        let Some(path) = name.absolute().ok().filter(|_| name.path != Path::new("")) else {
            return;
        };
        let is_routine = path.starts_with("/dev") && !path.starts_with("/dev/shm")
            || path.starts_with("/proc")
            || path.iter().any(|part| part == "__pycache__");
        if !is_routine && !self.may_write(&path) {
            self.note(call, advice::refusal_to_write(self.setup(), &self.places, &path));
        }
    }

    /// What to open in place of `name`. A file without a name, as from `tmpfile`, which always
    /// asks for `/tmp`, can lie in any folder.
    fn stand_in(&self, name: &Name, flags: i32) -> Option<PathBuf> {
        if flags & libc::O_TMPFILE == libc::O_TMPFILE {
            return advice::is_usual_temporary(&name.path).then(|| self.setup().temp.clone());
        }
        self.setup().in_shared_memory(&name.path)
    }
}
