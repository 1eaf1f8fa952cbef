//! Holds a sandbox to its limits without cgroups, which an ordinary user cannot count on having.
//!
//! Counting what a sandbox uses is slow. The whole host's use is quick to read, and shows when a
//! count is worth making.

use std::collections::HashSet;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, UNIX_EPOCH};

use rustix::fs::{AtFlags, FileType};
use rustix::io::Errno;
use rustix::process::{Resource, Rlimit};

use super::processes::{self, Table};
use super::shared::Shared;
use crate::Limits;
use crate::linux::files;
use crate::linux::wire::{MOUNTING, Setup};

const TICK: Duration = Duration::from_millis(20);
/// Counts that the host's use does not call for take at most a hundredth of a core.
const PAUSE_PER_COUNT: u32 = 100;
const LEAST_PAUSE: Duration = Duration::from_millis(500);
/// What a file costs at least, so that empty ones cannot use up the inodes.
const INODE_BYTES: u64 = 4096;
/// The init's own, which do not count.
const OWN_THREADS: u64 = 6;

pub struct Meter {
    limit: u64,
    exceeded: String,
    /// The whole host's use, from any origin.
    gauge: Box<dyn Fn() -> i64 + Send + Sync>,
    /// The sandbox's use, or `None` if it has hidden some.
    count: Box<dyn Fn() -> Option<u64> + Send + Sync>,
    last: Mutex<Reading>,
}

#[derive(Clone, Copy)]
struct Reading {
    used: u64,
    gauge: i64,
    next_due: Instant,
}

impl Meter {
    pub fn processes(limit: u32) -> Self {
        let limit = u64::from(limit);
        let count = move || {
            let mut total = 0;
            let threads = |pid| Table::status(pid).number("Threads").unwrap_or(0);
            processes::family().any(|pid| {
                total += threads(pid);
                total > limit + OWN_THREADS
            });
            Some(total.saturating_sub(OWN_THREADS))
        };
        let exceeded = format!("{limit} processes and threads; --max-processes sets the limit");
        Self::new(limit, exceeded, || rustix::system::sysinfo().procs.into(), count)
    }

    pub fn memory(setup: &Setup) -> Self {
        let limit = setup.limits.memory_bytes;
        let available = || Table::read("/proc/meminfo".into()).number("MemAvailable").unwrap_or(0);
        let advice = match limit < setup.wanted_limits.memory_bytes {
            true => "that is nearly all that the host has",
            false => "--max-memory sets the limit",
        };
        let exceeded = format!("{} MiB of memory; {advice}", limit >> 20);
        Self::new(limit, exceeded, move || -1024 * available() as i64, move || Some(memory(limit)))
    }

    pub fn disk(setup: &Setup, scratch: OwnedFd) -> Self {
        let limit = setup.limits.disk_bytes;
        let since = setup.made.duration_since(UNIX_EPOCH).unwrap_or_default();
        let scratch = Arc::new(scratch);
        let disk = Arc::clone(&scratch);
        let free = move || {
            let disk = rustix::fs::fstatvfs(&disk);
            disk.map_or(0, |disk| disk.f_bavail * disk.f_frsize + disk.f_ffree * INODE_BYTES)
        };
        let count = move || Some(written(scratch.as_fd(), since, 0)? + nameless(false));
        let advice = match limit < setup.wanted_limits.disk_bytes {
            true => "the disk is nearly full: free some space, or point TMPDIR at a larger one",
            false => "--max-disk sets the limit",
        };
        let exceeded = format!("{} MiB of disk; {advice}", limit >> 20);
        Self::new(limit, exceeded, move || (free() as i64).wrapping_neg(), count)
    }

    fn new(
        limit: u64,
        exceeded: String,
        gauge: impl Fn() -> i64 + Send + Sync + 'static,
        count: impl Fn() -> Option<u64> + Send + Sync + 'static,
    ) -> Self {
        let last = Reading { used: 0, gauge: gauge(), next_due: Instant::now() + LEAST_PAUSE };
        let (gauge, count, last) = (Box::new(gauge), Box::new(count), Mutex::new(last));
        Self { limit, exceeded, gauge, count, last }
    }

    pub fn watch(&self, shared: &Shared) -> ! {
        loop {
            std::thread::sleep(TICK);
            self.check(shared);
        }
    }

    /// Ends the sandbox if it is over the limit.
    pub fn check(&self, shared: &Shared) {
        // Whoever holds the lock is checking already.
        let Ok(mut last) = self.last.try_lock() else { return };
        let (gauge, start) = ((self.gauge)(), Instant::now());
        let growth = gauge.wrapping_sub(last.gauge);
        if growth.max(0) as u64 <= (self.limit - last.used) / 2 && start < last.next_due {
            return;
        }
        let used = (self.count)().unwrap_or(last.used.saturating_add_signed(growth));
        if used > self.limit {
            let message = format!("the sandbox was stopped for using more than {}", self.exceeded);
            shared.refusals.limit_exceeded(message);
        }
        let next_due = Instant::now() + LEAST_PAUSE.max(start.elapsed() * PAUSE_PER_COUNT);
        *last = Reading { used, gauge, next_due };
    }
}

/// What the kernel enforces between two counts. `RLIMIT_NPROC` counts all the user's processes,
/// and does not bind root. A core limit of one byte keeps dumps from the host's crash handler.
pub fn backstops(limits: Limits) -> Vec<(Resource, Rlimit)> {
    let processes = 2 * u64::from(limits.processes) + u64::from(rustix::system::sysinfo().procs);
    let lower = |(resource, limit): (Resource, u64)| {
        let Rlimit { current, maximum } = rustix::process::getrlimit(resource);
        let maximum = limit.min(maximum.unwrap_or(limit));
        let current = current.filter(|_| resource != Resource::Core).unwrap_or(limit).min(maximum);
        (resource, Rlimit { current: Some(current), maximum: Some(maximum) })
    };
    let file_bytes = limits.disk_bytes.saturating_mul(2);
    let wanted =
        [(Resource::Nproc, processes + 1024), (Resource::Fsize, file_bytes), (Resource::Core, 1)];
    wanted.map(lower).into()
}

/// The quick sum counts a shared page once for each process, so it is checked before it kills.
fn memory(limit: u64) -> u64 {
    let kibibytes = |table: Table, names: [&str; 3]| -> Option<u64> {
        names.iter().map(|name| table.number(name)).sum()
    };
    let rough = |pid| kibibytes(Table::status(pid), ["RssAnon", "RssShmem", "VmSwap"]);
    let exact = |pid| {
        let rollup = Table::read(processes::folder(pid).join("smaps_rollup"));
        kibibytes(rollup, ["Pss_Anon", "Pss_Shmem", "SwapPss"]).or_else(|| rough(pid))
    };
    let files = nameless(true) + segments();
    match 1024 * processes::family().filter_map(rough).sum::<u64>() + files {
        total if total <= limit => total,
        _ => 1024 * processes::family().filter_map(exact).sum::<u64>() + files,
    }
}

/// The size of System V memory that is ours: all in our own namespace, or what the supervisor made.
fn segments() -> u64 {
    const CREATOR: usize = 4;
    const RESIDENT: usize = 14;
    let init = std::process::id().into();
    let size = |line: &str| {
        let column = |index| line.split_whitespace().nth(index)?.parse::<u64>().ok();
        column(RESIDENT).filter(|_| init == 1 || column(CREATOR) == Some(init))
    };
    std::fs::read_to_string("/proc/sysvipc/shm").unwrap_or_default().lines().filter_map(size).sum()
}

/// The size of open files that have no name: those that live in memory, or the others.
fn nameless(in_memory: bool) -> u64 {
    let mut seen = HashSet::new();
    let folders =
        processes::family().filter_map(|pid| processes::folder(pid).join("fd").read_dir().ok());
    let size = |link: std::path::PathBuf| {
        let file = link.metadata().ok().filter(|file| file.is_file() && file.nlink() == 0)?;
        let is_memfd = link.read_link().ok()?.to_string_lossy().starts_with("/memfd:");
        (is_memfd == in_memory && seen.insert((file.dev(), file.ino())))
            .then(|| 512 * file.blocks())
    };
    folders.flatten().flatten().map(|entry| entry.path()).filter_map(size).sum()
}

/// The size of what has changed beneath `folder`. `None` if some of it is locked or too deep.
fn written(folder: BorrowedFd, since: Duration, depth: usize) -> Option<u64> {
    const DEEPEST: usize = 128;
    let mut total = 0;
    for (name, _) in files::entries(folder).unwrap_or_default() {
        let found = match rustix::fs::statat(folder, &name, AtFlags::SYMLINK_NOFOLLOW) {
            Err(Errno::NOENT) => continue,
            found => found.ok()?,
        };
        let is_folder = FileType::from_raw_mode(found.st_mode).is_dir();
        if Duration::new(found.st_ctime as u64, found.st_ctime_nsec as u32) >= since {
            // Each of a file's names bears its share.
            let names = if is_folder { 1 } else { found.st_nlink.max(1) };
            total += (512 * found.st_blocks as u64 / names as u64).max(INODE_BYTES);
        }
        if is_folder && !(depth == 0 && name.as_bytes() == MOUNTING.as_bytes()) {
            total += match files::open_folder(folder, &name) {
                Err(Errno::NOENT) => 0,
                inner => {
                    written(inner.ok().filter(|_| depth < DEEPEST)?.as_fd(), since, depth + 1)?
                }
            };
        }
    }
    Some(total)
}
