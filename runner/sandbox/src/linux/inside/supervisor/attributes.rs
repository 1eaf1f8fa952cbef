//! Modes, owners, times and extended attributes, which Landlock does not control.

use std::os::fd::OwnedFd;
use std::path::PathBuf;

use rustix::fs::{AtFlags, CWD, Gid, Mode, OFlags, Timespec, Timestamps, Uid, XattrFlags};
use rustix::io::{Errno, Result};

use super::caller::{At, Call, Last, real_path};
use super::{Supervisor, Verdict};
use crate::linux::files::by_descriptor;
use crate::linux::inside::advice;
use crate::linux::inside::refusals::Refusal;

const LARGEST_ATTRIBUTE: u64 = 64 << 10;

/// How a call names the file that it changes.
#[derive(Clone, Copy)]
pub enum Subject {
    /// By the descriptor in its first argument.
    Open,
    /// With its `AT_` flags.
    Named(At, i32),
}

/// How a call gives the access and modification times.
#[derive(Clone, Copy)]
pub enum Unit {
    #[cfg(target_arch = "x86_64")]
    Seconds,
    #[cfg(target_arch = "x86_64")]
    Microseconds,
    Nanoseconds,
}

/// A file of the sandbox's own. The path leads to the very file that was checked.
struct Own {
    path: PathBuf,
    _file: OwnedFd,
}

impl Supervisor {
    pub(super) fn set_mode(&self, call: &Call, subject: Subject, mode: usize) -> Result<Verdict> {
        let own = self.own_file(call, subject, Some("mode"))?;
        rustix::fs::chmod(&own.path, Mode::from_raw_mode(call.int(mode) as u32)).map(Verdict::done)
    }

    /// Root has lost the right to give files away, but `tar` and `cp` insist that it can. A patch
    /// holds no owners, so to do nothing is as good.
    pub(super) fn set_owner(&self, call: &Call, subject: Subject, user: usize) -> Result<Verdict> {
        let own = self.own_file(call, subject, Some("owner"))?;
        if rustix::process::geteuid().is_root() {
            return Ok(Verdict::Done(0));
        }
        let id = |argument| Some(call.int(argument) as u32).filter(|&id| id != u32::MAX);
        let (user, group) = (id(user).map(Uid::from_raw), id(user + 1).map(Gid::from_raw));
        rustix::fs::chown(&own.path, user, group).map(Verdict::done)
    }

    pub(super) fn set_times(
        &self,
        call: &Call,
        subject: Subject,
        times: usize,
        unit: Unit,
    ) -> Result<Verdict> {
        let address = call.arguments[times];
        let words = match unit {
            _ if address == 0 => [0, libc::UTIME_NOW as u64].repeat(2),
            #[cfg(target_arch = "x86_64")]
            Unit::Seconds => {
                call.words(address, 2)?.into_iter().flat_map(|time| [time, 0]).collect()
            }
            #[cfg(target_arch = "x86_64")]
            Unit::Microseconds => {
                let scales = call.words(address, 4)?.into_iter().zip([1, 1000, 1, 1000]);
                scales.map(|(word, scale)| word.saturating_mul(scale)).collect()
            }
            Unit::Nanoseconds => call.words(address, 4)?,
        };
        let time = |at: usize| Timespec { tv_sec: words[at] as i64, tv_nsec: words[at + 1] as i64 };
        let times = Timestamps { last_access: time(0), last_modification: time(2) };
        // Git and Go touch what they read from a shared cache, and shrug when they may not.
        let own = self.own_file(call, subject, None)?;
        rustix::fs::utimensat(CWD, &own.path, &times, AtFlags::empty()).map(Verdict::done)
    }

    pub(super) fn set_attribute(&self, call: &Call, subject: Subject) -> Result<Verdict> {
        let [_, _, address, size, flags, _] = call.arguments;
        if size > LARGEST_ATTRIBUTE {
            return Err(Errno::TOOBIG);
        }
        let (name, value) = (call.string(1)?, call.bytes(address, size as usize)?);
        let own = self.own_file(call, subject, Some("attributes"))?;
        let flags = XattrFlags::from_bits_retain(flags as u32);
        rustix::fs::setxattr(&own.path, name, &value, flags).map(Verdict::done)
    }

    pub(super) fn remove_attribute(&self, call: &Call, subject: Subject) -> Result<Verdict> {
        let own = self.own_file(call, subject, Some("attributes"))?;
        rustix::fs::removexattr(&own.path, call.string(1)?).map(Verdict::done)
    }

    /// A refusal is noted only if `changing` says what was to be changed.
    fn own_file(&self, call: &Call, subject: Subject, changing: Option<&str>) -> Result<Own> {
        let file = self.find(call, subject)?;
        let path = real_path(&file)?;
        let text = path.to_string_lossy();
        let is_own = self.may_write(&path)
            || text.starts_with("pipe:")
            || text.starts_with("socket:")
            || text.starts_with("/memfd:") && rustix::fs::fstat(&file)?.st_nlink == 0
            || self.terminals.own(&file).is_some();
        if is_own {
            return Ok(Own { path: by_descriptor(&file), _file: file });
        }
        if let Some(changing) = changing {
            let what = format!("to change the {changing} of {text}");
            self.note(
                call,
                Refusal::new(what, advice::on_writing(self.setup(), &self.places, &path)),
            );
        }
        Err(Errno::PERM)
    }

    fn find(&self, call: &Call, subject: Subject) -> Result<OwnedFd> {
        let (at, flags) = match subject {
            Subject::Named(at, flags) if call.arguments[at.path] != 0 => (at, flags),
            // `utimensat` without a path is how `futimens` is spelt.
            Subject::Open | Subject::Named(At { folder: Some(_), .. }, _) if call.int(0) >= 0 => {
                return call.file(call.int(0));
            }
            _ => return Err(Errno::BADF),
        };
        if flags & libc::AT_EMPTY_PATH == 0 && call.string(at.path)?.is_empty() {
            return Err(Errno::NOENT);
        }
        let (last, how) = match flags & libc::AT_SYMLINK_NOFOLLOW {
            0 => (Last::Target, OFlags::empty()),
            _ => (Last::Link, OFlags::NOFOLLOW),
        };
        let name = call.name(at)?;
        self.reclaim(&name, last);
        name.open(how)
    }
}
