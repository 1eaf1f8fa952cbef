//! The sandbox's processes, as `/proc` shows them. Any of them can vanish at any time.

use std::fs;
use std::path::PathBuf;

use rustix::process::{Pid, Signal, getpid};

use crate::paths::listing;

pub fn folder(pid: Pid) -> PathBuf {
    format!("/proc/{}", pid.as_raw_pid()).into()
}

fn parse(pid: &str) -> Option<Pid> {
    Pid::from_raw(pid.parse().ok().filter(|&pid| pid > 0)?)
}

pub fn children(parent: Pid) -> Vec<Pid> {
    let threads = listing(folder(parent).join("task"));
    let lists =
        threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok());
    lists.flat_map(|list| list.split_whitespace().filter_map(parse).collect::<Vec<_>>()).collect()
}

/// This process, then all that descend from it.
pub fn family() -> impl Iterator<Item = Pid> {
    let mut pending = vec![getpid()];
    std::iter::from_fn(move || pending.pop().inspect(|&pid| pending.extend(children(pid))))
}

pub fn signal_all(signal: Signal, spared: Option<Pid>) {
    // They are listed first, because the children of one that dies move.
    let targets: Vec<_> = family().skip(1).filter(|&pid| Some(pid) != spared).collect();
    for pid in targets {
        let _ = rustix::process::kill_process(pid, signal);
    }
}

/// A file of `Name: value` lines, such as `status`. It is empty if it could not be read.
pub struct Table(String);

impl Table {
    pub fn read(path: PathBuf) -> Self {
        Self(String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned())
    }

    pub fn status(pid: Pid) -> Self {
        Self::read(folder(pid).join("status"))
    }

    pub fn word(&self, name: &str) -> Option<&str> {
        let value = self.0.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'));
        value?.split_whitespace().next()
    }

    pub fn number(&self, name: &str) -> Option<u64> {
        self.word(name)?.parse().ok()
    }

    pub fn pid(&self, name: &str) -> Option<Pid> {
        parse(self.word(name)?)
    }
}

/// Whether a process or thread descends from this process. `None` if there is no such one.
pub fn is_inside(pid: Pid) -> Option<bool> {
    let status = Table::status(pid);
    status.word("PPid")?;
    let mut above =
        std::iter::successors(status.pid("PPid"), |&pid| Table::status(pid).pid("PPid"));
    Some(above.any(|ancestor| ancestor == getpid()))
}
