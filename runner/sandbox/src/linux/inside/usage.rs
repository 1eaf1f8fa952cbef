//! Counts the processes, memory and disk that are in use.

use std::collections::HashSet;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, UNIX_EPOCH};

use rustix::fs::{AtFlags, FileType};
use rustix::io::Errno;

use super::processes::{self, Table};
use crate::Limits;
use crate::linux::files;
use crate::linux::wire::{MOUNTING, Setup};
use crate::paths::listing;

/// What a file costs at least, so that empty ones cannot use up the inodes.
const INODE_BYTES: u64 = 4096;
/// The init's own, which do not count.
const OWN_THREADS: u64 = 6;

pub enum Usage {
    Processes,
    Memory,
    /// With the scratch folder.
    Disk(OwnedFd),
}

impl Usage {
    pub fn limit(&self, limits: Limits) -> u64 {
        match self {
            Self::Processes => limits.processes.into(),
            Self::Memory => limits.memory_bytes,
            Self::Disk(_) => limits.disk_bytes,
        }
    }

    /// The whole host's use, from no particular origin: only its growth means anything.
    pub fn on_host(&self) -> i64 {
        let free = match self {
            Self::Processes => return rustix::system::sysinfo().procs.into(),
            Self::Memory => {
                1024 * Table::read("/proc/meminfo".into()).number("MemAvailable").unwrap_or(0)
            }
            Self::Disk(scratch) => rustix::fs::fstatvfs(scratch)
                .map_or(0, |disk| disk.f_bavail * disk.f_frsize + disk.f_ffree * INODE_BYTES),
        };
        (free as i64).wrapping_neg()
    }

    /// The sandbox's use, or `None` if it has hidden some.
    pub fn inside(&self, setup: &Setup) -> Option<u64> {
        let limit = self.limit(setup.limits);
        Some(match self {
            Self::Processes => threads(limit),
            Self::Memory => memory(limit),
            Self::Disk(scratch) => {
                let since = setup.made.duration_since(UNIX_EPOCH).unwrap_or_default();
                written(scratch.as_fd(), since, 0)? + Nameless::count().on_disk
            }
        })
    }
}

/// Stops counting past `limit`, since they may be multiplying faster than they can be counted.
fn threads(limit: u64) -> u64 {
    let mut total = 0;
    for pid in processes::family() {
        total += Table::status(pid).number("Threads").unwrap_or(0);
        if total > limit + OWN_THREADS {
            break;
        }
    }
    total.saturating_sub(OWN_THREADS)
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
    let files = Nameless::count().in_memory + segments();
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

/// The sizes of open files that have no name.
#[derive(Default)]
struct Nameless {
    in_memory: u64,
    on_disk: u64,
}

impl Nameless {
    fn count() -> Self {
        let (mut sizes, mut seen) = (Self::default(), HashSet::new());
        let open = processes::family().flat_map(|pid| listing(processes::folder(pid).join("fd")));
        for link in open.map(|entry| entry.path()) {
            if let Ok(file) = link.metadata()
                && file.is_file()
                && file.nlink() == 0
                && let Ok(name) = link.read_link()
                && seen.insert((file.dev(), file.ino()))
            {
                let is_memfd = name.to_string_lossy().starts_with("/memfd:");
                let size = if is_memfd { &mut sizes.in_memory } else { &mut sizes.on_disk };
                *size += 512 * file.blocks();
            }
        }
        sizes
    }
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
                Ok(inner) if depth < DEEPEST => written(inner.as_fd(), since, depth + 1)?,
                _ => return None,
            };
        }
    }
    Some(total)
}
