//! A system call that waits for its answer, and copies of what its arguments point to.

use std::ffi::{OsString, c_long};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, Mode, OFlags, ResolveFlags};
use rustix::io::{Errno, Result};
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags};

use crate::linux::inside::processes::{self, Table};
use crate::linux::{files, sys};

pub struct Call {
    pub id: u64,
    pub number: c_long,
    /// The calling thread.
    pub caller: Pid,
    pub arguments: [u64; 6],
}

/// Which of a call's arguments make up a path.
#[derive(Clone, Copy)]
pub struct At {
    /// The descriptor at which it starts, if that is not the working folder.
    pub folder: Option<usize>,
    pub path: usize,
}

/// What a call works on, if its path ends in a link.
#[derive(Clone, Copy, PartialEq)]
pub enum Last {
    Link,
    Target,
}

/// A path as the caller gave it, and the folder at which it starts.
pub struct Name {
    /// `None` for an absolute path.
    start: Option<OwnedFd>,
    pub path: PathBuf,
}

impl Call {
    pub fn new(call: libc::seccomp_notif) -> Self {
        let caller = Pid::from_raw(call.pid as i32).expect("callers share the init's namespace");
        Self { id: call.id, number: call.data.nr.into(), caller, arguments: call.data.args }
    }

    pub fn int(&self, argument: usize) -> i32 {
        self.arguments[argument] as i32
    }

    pub fn bytes(&self, address: u64, length: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        if length > 0 && sys::read_memory(self.caller, address, &mut bytes)? < length {
            return Err(Errno::FAULT);
        }
        Ok(bytes)
    }

    /// An array of 64-bit words, or a structure made of them.
    pub fn words(&self, address: u64, count: usize) -> Result<Vec<u64>> {
        let bytes = self.bytes(address, 8 * count)?;
        Ok(bytes.as_chunks().0.iter().copied().map(u64::from_ne_bytes).collect())
    }

    pub fn string(&self, argument: usize) -> Result<OsString> {
        self.string_at(self.arguments[argument])
    }

    pub fn string_at(&self, address: u64) -> Result<OsString> {
        // Most are short, and to read less is quicker.
        for size in [256, libc::PATH_MAX as usize] {
            let mut bytes = vec![0; size];
            let read = sys::read_memory(self.caller, address, &mut bytes)?;
            if let Some(length) = bytes[..read].iter().position(|&byte| byte == 0) {
                bytes.truncate(length);
                return Ok(OsString::from_vec(bytes));
            }
        }
        Err(Errno::NAMETOOLONG)
    }

    /// `mode` without the bits of the caller's umask.
    pub fn masked(&self, mode: u32) -> Mode {
        let status = Table::status(self.caller);
        let umask = status.word("Umask").and_then(|umask| u32::from_str_radix(umask, 8).ok());
        Mode::from_raw_mode(mode & !umask.unwrap_or(0o077))
    }

    /// A handle on the file behind a descriptor, or for `AT_FDCWD` on the working folder.
    pub fn file(&self, fd: i32) -> Result<OwnedFd> {
        let link = if fd == libc::AT_FDCWD { "cwd".into() } else { format!("fd/{fd}") };
        let link = processes::folder(self.caller).join(link);
        let file = rustix::fs::open(link, OFlags::PATH | OFlags::CLOEXEC, Mode::empty());
        file.map_err(|errno| if errno == Errno::NOENT { Errno::BADF } else { errno })
    }

    /// A copy of the descriptor itself, which takes more than `file`: containers may refuse it.
    pub fn descriptor(&self, fd: i32) -> Result<OwnedFd> {
        let open = |pid| rustix::process::pidfd_open(pid, PidfdFlags::empty());
        let leader = || Table::status(self.caller).pid("Tgid").ok_or(Errno::SRCH);
        let process = open(self.caller).or_else(|_| open(leader()?))?;
        rustix::process::pidfd_getfd(process, fd, PidfdGetfdFlags::empty())
    }

    pub fn name(&self, At { folder, path }: At) -> Result<Name> {
        let folder = folder.map_or(libc::AT_FDCWD, |argument| self.int(argument));
        self.name_from(folder, self.string(path)?.into())
    }

    pub fn name_from(&self, folder: i32, path: PathBuf) -> Result<Name> {
        if let Some((fd, rest)) = through_descriptor(&path) {
            return Ok(Name { start: Some(self.file(fd.into())?), path: rest.into() });
        }
        Ok(Name { start: path.is_relative().then(|| self.file(folder)).transpose()?, path })
    }
}

/// Splits a path that starts at one of the caller's descriptors. Taken as it is, it would name the
/// supervisor's.
fn through_descriptor(path: &Path) -> Option<(u16, &Path)> {
    let streams = ["/dev/stdin", "/dev/stdout", "/dev/stderr"];
    if let Some(fd) = streams.iter().position(|stream| path == Path::new(stream)) {
        return Some((fd as u16, Path::new("")));
    }
    let tables = ["/proc/self/fd", "/proc/thread-self/fd", "/dev/fd"];
    let mut rest = tables.iter().find_map(|table| path.strip_prefix(table).ok())?.iter();
    let fd = rest.next()?.to_str()?.parse().ok()?;
    Some((fd, rest.as_path()))
}

impl From<PathBuf> for Name {
    fn from(absolute: PathBuf) -> Self {
        Self { start: None, path: absolute }
    }
}

impl Name {
    /// A handle on what the name leads to. An empty path leads to where it starts.
    pub fn open(&self, flags: OFlags) -> Result<OwnedFd> {
        match &self.start {
            Some(start) if self.path.as_os_str().is_empty() => {
                rustix::io::fcntl_dupfd_cloexec(start, 0)
            }
            _ => self.resolve(&self.path, flags, ResolveFlags::empty()),
        }
    }

    /// The folder that holds the last part of the name, and that part.
    pub fn split(&self) -> Result<(OwnedFd, &Path)> {
        let (parent, last) = self.path.parent().zip(self.path.file_name()).ok_or(Errno::INVAL)?;
        let parent =
            self.resolve(&Path::new(".").join(parent), OFlags::DIRECTORY, ResolveFlags::empty())?;
        Ok((parent, last.as_ref()))
    }

    pub fn crosses_a_link(&self) -> bool {
        let found = self.resolve(&self.path, OFlags::empty(), ResolveFlags::NO_SYMLINKS);
        found.is_err_and(|errno| errno == Errno::LOOP)
    }

    /// The name as an absolute path, with any links in it left as they are.
    pub fn absolute(&self) -> Result<PathBuf> {
        let start = self.start.as_ref().map(real_path).transpose()?;
        Ok(start.unwrap_or_default().join(&self.path))
    }

    fn resolve(&self, path: &Path, flags: OFlags, how: ResolveFlags) -> Result<OwnedFd> {
        let start = self.start.as_ref().map_or(CWD, AsFd::as_fd);
        let flags = flags | OFlags::PATH | OFlags::CLOEXEC;
        rustix::fs::openat2(start, path, flags, Mode::empty(), how | ResolveFlags::NO_MAGICLINKS)
    }
}

pub fn real_path(file: &OwnedFd) -> Result<PathBuf> {
    let path = rustix::fs::readlink(files::by_descriptor(file), Vec::new())?;
    Ok(OsString::from_vec(path.into_bytes()).into())
}
