//! The calls on files that go to the supervisor. x86-64 has an older spelling of most.

use libc::*;

use super::{Answer, Rule, supervise};
use crate::linux::inside::supervisor::attributes::Subject::{Named, Open};
use crate::linux::inside::supervisor::attributes::Unit;
use crate::linux::inside::supervisor::caller::{At, Last};
use crate::linux::inside::supervisor::paths::WRITING;
use crate::linux::inside::supervisor::{Handler, renames, terminals};

/// The same on every architecture, though `libc` does not say so.
const SYS_FCHMODAT2: c_long = 452;

/// Where a call has its path, or its two paths.
const AT: At = At { folder: Some(0), path: 1 };
const SECOND_AT: At = At { folder: Some(2), path: 3 };
const NEW_LINK_AT: At = At { folder: Some(1), path: 2 };
const PLAIN: At = At { folder: None, path: 0 };
#[cfg(target_arch = "x86_64")]
const SECOND: At = At { folder: None, path: 1 };

/// Requests that change a file or folder through a descriptor that was opened only to read.
const CHANGING_REQUESTS: [u32; 13] = [
    0x4008_6602, // FS_IOC_SETFLAGS
    0x4008_7602, // FS_IOC_SETVERSION
    0x4008_6604, // EXT4_IOC_SETVERSION
    0x0000_6609, // EXT4_IOC_MIGRATE
    0x401c_5820, // FS_IOC_FSSETXATTR
    0x4080_6685, // FS_IOC_ENABLE_VERITY
    0x800c_6613, // FS_IOC_SET_ENCRYPTION_POLICY
    0x5000_9401, // BTRFS_IOC_SNAP_CREATE
    0x5000_9417, // BTRFS_IOC_SNAP_CREATE_V2
    0x5000_940e, // BTRFS_IOC_SUBVOL_CREATE
    0x5000_9418, // BTRFS_IOC_SUBVOL_CREATE_V2
    0x5000_940f, // BTRFS_IOC_SNAP_DESTROY
    0x5000_943f, // BTRFS_IOC_SNAP_DESTROY_V2
];

pub fn overlay_renames() -> Vec<Rule> {
    vec![
        supervise(SYS_renameat, |_, c| renames::rename(c, AT, SECOND_AT, 0)),
        supervise(SYS_renameat2, |_, c| renames::rename(c, AT, SECOND_AT, c.int(4))),
        #[cfg(target_arch = "x86_64")]
        supervise(SYS_rename, |_, c| renames::rename(c, PLAIN, SECOND, 0)),
    ]
}

pub fn owners() -> Vec<Rule> {
    vec![
        supervise(SYS_fchown, |s, c| s.set_owner(c, Open, 1)),
        supervise(SYS_fchownat, |s, c| s.set_owner(c, Named(AT, c.int(4)), 2)),
        #[cfg(target_arch = "x86_64")]
        supervise(SYS_chown, |s, c| s.set_owner(c, Named(PLAIN, 0), 1)),
        #[cfg(target_arch = "x86_64")]
        supervise(SYS_lchown, |s, c| s.set_owner(c, Named(PLAIN, AT_SYMLINK_NOFOLLOW), 1)),
    ]
}

pub fn attributes() -> Vec<Rule> {
    let mut rules = vec![
        supervise(SYS_fchmod, |s, c| s.set_mode(c, Open, 1)),
        supervise(SYS_fchmodat, |s, c| s.set_mode(c, Named(AT, 0), 2)),
        supervise(SYS_FCHMODAT2, |s, c| s.set_mode(c, Named(AT, c.int(3)), 2)),
        supervise(SYS_utimensat, |s, c| s.set_times(c, Named(AT, c.int(3)), 2, Unit::Nanoseconds)),
        supervise(SYS_setxattr, |s, c| s.set_attribute(c, Named(PLAIN, 0))),
        supervise(SYS_lsetxattr, |s, c| s.set_attribute(c, Named(PLAIN, AT_SYMLINK_NOFOLLOW))),
        supervise(SYS_fsetxattr, |s, c| s.set_attribute(c, Open)),
        supervise(SYS_removexattr, |s, c| s.remove_attribute(c, Named(PLAIN, 0))),
        supervise(SYS_lremovexattr, |s, c| {
            s.remove_attribute(c, Named(PLAIN, AT_SYMLINK_NOFOLLOW))
        }),
        supervise(SYS_fremovexattr, |s, c| s.remove_attribute(c, Open)),
    ];
    #[cfg(target_arch = "x86_64")]
    rules.extend([
        supervise(SYS_chmod, |s, c| s.set_mode(c, Named(PLAIN, 0), 1)),
        supervise(SYS_utime, |s, c| s.set_times(c, Named(PLAIN, 0), 1, Unit::Seconds)),
        supervise(SYS_utimes, |s, c| s.set_times(c, Named(PLAIN, 0), 1, Unit::Microseconds)),
        supervise(SYS_futimesat, |s, c| s.set_times(c, Named(AT, 0), 2, Unit::Microseconds)),
    ]);
    let refuse = |request| Rule::new(SYS_ioctl, Answer(EOPNOTSUPP)).when(1, request as i32);
    rules.extend(CHANGING_REQUESTS.map(refuse));
    rules
}

/// Each call that opens a file, and which of its arguments holds the flags.
const OPENS: &[(c_long, usize, Handler)] = &[
    (SYS_openat, 2, |s, c| s.open(c, AT, c.int(2), c.int(3) as u32)),
    #[cfg(target_arch = "x86_64")]
    (SYS_open, 1, |s, c| s.open(c, PLAIN, c.int(1), c.int(2) as u32)),
];

/// Opening to read, by far the commonest, never comes here.
pub fn opening() -> Vec<Rule> {
    // `shm_open` is the one reader that has just these two.
    const SHARED_MEMORY: i32 = O_NOFOLLOW | O_CLOEXEC;
    const TELLING: i32 = SHARED_MEMORY | O_DIRECTORY | O_PATH | O_NONBLOCK | O_NOCTTY;
    let mut rules = vec![
        supervise(SYS_openat2, |s, c| s.open_with_structure(c)),
        supervise(SYS_ioctl, |_, c| terminals::open_peer(c)).when(1, TIOCGPTPEER as i32),
        supervise(SYS_faccessat, |s, c| s.check_write_access(c, AT)).when_any(2, W_OK),
        supervise(SYS_faccessat2, |s, c| s.check_write_access(c, AT)).when_any(2, W_OK),
        supervise(SYS_mkdirat, |s, c| s.make_folder(c, AT)),
        supervise(SYS_linkat, |s, c| s.link(c, AT, SECOND_AT)),
        supervise(SYS_unlinkat, |s, c| s.unlink(c, AT, c.int(2))).when(0, AT_FDCWD),
    ];
    #[cfg(target_arch = "x86_64")]
    rules.extend([
        supervise(SYS_creat, |s, c| {
            s.open(c, PLAIN, O_CREAT | O_WRONLY | O_TRUNC, c.int(1) as u32)
        }),
        supervise(SYS_access, |s, c| s.check_write_access(c, PLAIN)).when_any(1, W_OK),
        supervise(SYS_mkdir, |s, c| s.make_folder(c, PLAIN)),
        supervise(SYS_link, |s, c| s.link(c, PLAIN, SECOND)),
        supervise(SYS_unlink, |s, c| s.unlink(c, PLAIN, 0)),
    ]);
    for &(call, flags, handler) in OPENS {
        rules.push(supervise(call, handler).when_any(flags, WRITING));
        rules.push(supervise(call, handler).when_masked(flags, TELLING, SHARED_MEMORY));
    }
    rules
}

/// The other calls that can change something behind a lent link.
pub fn loans() -> Vec<Rule> {
    let mut rules = vec![
        supervise(SYS_execve, |s, c| s.prepare_for_program(c)),
        supervise(SYS_chdir, |s, c| s.change(c, PLAIN, Last::Target)),
        supervise(SYS_unlinkat, |s, c| s.unlink(c, AT, c.int(2))),
        supervise(SYS_truncate, |s, c| s.change(c, PLAIN, Last::Target)),
        supervise(SYS_mknodat, |s, c| s.change(c, AT, Last::Link)),
        supervise(SYS_symlinkat, |s, c| s.change(c, NEW_LINK_AT, Last::Link)),
        supervise(SYS_renameat, |s, c| s.rename(c, AT, SECOND_AT)),
        supervise(SYS_renameat2, |s, c| s.rename(c, AT, SECOND_AT)),
    ];
    #[cfg(target_arch = "x86_64")]
    rules.extend([
        supervise(SYS_rmdir, |s, c| s.change(c, PLAIN, Last::Target)),
        supervise(SYS_symlink, |s, c| s.change(c, SECOND, Last::Link)),
        supervise(SYS_rename, |s, c| s.rename(c, PLAIN, SECOND)),
    ]);
    // `cp` and `mv` open the folder that they will write to like this.
    const HANDLE: i32 = O_PATH | O_DIRECTORY;
    for &(call, flags, handler) in OPENS {
        rules.push(supervise(call, handler).when_masked(flags, HANDLE, HANDLE));
    }
    rules
}
