//! What can be told of this machine without starting a sandbox on it.

use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::process::{getegid, geteuid};

use super::{Scratch, sys};
use crate::{Limits, Tier};

/// The kernel's Landlock ABI. `PATCHLOCK_LANDLOCK_ABI` can lower it, to try how older kernels
/// fare: the supervisor then does what Landlock no longer does, or the tier is refused.
pub fn landlock_abi() -> u8 {
    let held = std::env::var("PATCHLOCK_LANDLOCK_ABI").ok().and_then(|abi| abi.parse().ok());
    sys::landlock_abi().min(held.unwrap_or(u8::MAX))
}

/// Says what stands in the way of `tier`, if that is plain already.
pub fn check(tier: Tier, checkout: &Path) -> Result<(), String> {
    let (needed, linux) = match tier {
        Tier::Full => (2, "5.19"),
        Tier::Basic => (4, "6.7"),
    };
    match landlock_abi() {
        0 => Err("Landlock is missing or switched off (add it to the kernel's lsm= list)".into()),
        abi if abi < needed => Err(format!(
            "it needs Landlock ABI {needed} (Linux {linux}), and this kernel has {abi}"
        )),
        _ if tier == Tier::Full && !can_overlay(checkout) => {
            Err("the checkout belongs to another user or group".into())
        }
        _ => Ok(()),
    }
}

pub fn is_ours(path: &Path) -> bool {
    let ours = (geteuid().as_raw(), getegid().as_raw());
    path.metadata().is_ok_and(|found| (found.uid(), found.gid()) == ours)
}

/// An overlay cannot change a file whose owner has no id in the user namespace, and only root
/// may give an id to others.
pub fn can_overlay(folder: &Path) -> bool {
    geteuid().is_root() || is_ours(folder)
}

/// The best folder to hold a view's scratch folder.
pub fn scratch_place(tier: Tier, checkout: &Path) -> Result<PathBuf, String> {
    let suits = |place: &PathBuf| {
        let Ok(system) = rustix::fs::statfs(place) else { return false };
        // Containers give /dev/shm so little that a build would fail half-way.
        let cramped = place == "/dev/shm" && system.f_bavail * (system.f_bsize as u64) < 1 << 30;
        let stacked = tier == Tier::Full && system.f_type == libc::OVERLAYFS_SUPER_MAGIC;
        let writable = rustix::fs::access(place, rustix::fs::Access::WRITE_OK).is_ok();
        writable && !cramped && !stacked && !place.starts_with(checkout)
    };
    let mut places: Vec<_> =
        Scratch::places().iter().filter_map(|place| place.canonicalize().ok()).collect();
    // Build outputs do not belong in memory, unless the user says so.
    if std::env::var_os("TMPDIR").is_none() {
        places.sort_by_key(|place| {
            rustix::fs::statfs(place).is_ok_and(|system| system.f_type == libc::TMPFS_MAGIC)
        });
    }
    places.into_iter().find(suits).ok_or_else(|| {
        "point TMPDIR at a writable folder that is outside the checkout and not on an overlay"
            .into()
    })
}

/// Lowers `limits` so that the host always keeps some memory and disk for itself.
pub fn within_means(limits: Limits, scratch: &Path) -> io::Result<Limits> {
    let (system, disk) = (rustix::system::sysinfo(), rustix::fs::statvfs(scratch)?);
    let memory = system.totalram * u64::from(system.mem_unit);
    Ok(Limits {
        processes: limits.processes,
        memory_bytes: limits.memory_bytes.min(memory / 10 * 9),
        disk_bytes: limits.disk_bytes.min(disk.f_bavail * disk.f_frsize / 20 * 19),
    })
}
