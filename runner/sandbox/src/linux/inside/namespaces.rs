//! Builds the `full` tier's namespaces.

use std::ffi::{CStr, CString};
use std::fs;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use rustix::fs::CWD;
use rustix::io::Errno;
use rustix::mount::{MountFlags, MountPropagationFlags, UnmountFlags};
use rustix::net::{AddressFamily, SocketType};
use rustix::process::{Pid, getegid, geteuid};

use super::processes;
use crate::Error;
use crate::error::Doing;
use crate::linux::wire::{MOUNTING, Mount, Setup, Source};
use crate::linux::{files, removal, sys};

/// Forks into new namespaces in which users keep their ids. The parent gets the child's id.
pub fn fork() -> Result<Option<Pid>, Error> {
    const NEW: i32 = libc::CLONE_NEWUSER
        | libc::CLONE_NEWNS
        | libc::CLONE_NEWPID
        | libc::CLONE_NEWNET
        | libc::CLONE_NEWIPC;
    let (mut mapped, mut tell) = io::pipe().doing("make a pipe")?;
    let child = match sys::fork(NEW) {
        Err(Errno::NOSPC) => {
            Err(io::Error::other("the host allows none (user.max_user_namespaces)"))
        }
        forked => forked.map_err(io::Error::from),
    };
    let child = child.doing("create a user namespace")?;
    if let Some(child) = child {
        map_ids(child).and_then(|()| tell.write_all(&[1])).doing("map ids in a user namespace")?;
    } else {
        drop(tell);
        if mapped.read_exact(&mut [0]).is_err() {
            // The parent reports why.
            std::process::exit(1);
        }
    }
    Ok(child)
}

/// Root maps every id, so that the overlay can work on a checkout of any owner.
fn map_ids(child: Pid) -> io::Result<()> {
    let folder = processes::folder(child);
    fs::write(folder.join("setgroups"), "deny")?;
    for (file, id) in [("uid_map", geteuid().as_raw()), ("gid_map", getegid().as_raw())] {
        let map = if geteuid().is_root() {
            let ours = fs::read_to_string(Path::new("/proc/self").join(file))?;
            let words: Vec<_> = ours.split_whitespace().collect();
            words.chunks(3).map(|range| format!("{0} {0} {1}\n", range[0], range[2])).collect()
        } else {
            format!("{id} {id} 1")
        };
        fs::write(folder.join(file), map)?;
    }
    Ok(())
}

/// Replaces the root with one that holds only the planned mounts, and brings up loopback.
pub fn build(setup: &Setup) -> Result<(), Error> {
    let private = MountPropagationFlags::PRIVATE | MountPropagationFlags::REC;
    rustix::mount::mount_change("/", private).doing("mount in a user namespace")?;
    let mounting = setup.scratch.join(MOUNTING);
    let root = mounting.join("root");
    fs::create_dir_all(&root).and_then(|()| mount_empty(&root)).doing("mount a new root")?;
    for (number, mount) in setup.mounts.iter().enumerate() {
        let work = mounting.join(number.to_string());
        place(&root, mount, &work).doing(format!("mount {}", mount.at.display()))?;
    }
    rustix::process::chdir(&root)
        .and_then(|()| rustix::process::pivot_root(".", "."))
        .and_then(|()| rustix::mount::unmount(".", UnmountFlags::DETACH))
        .doing("leave the host's root")?;
    rustix::net::socket(AddressFamily::INET, SocketType::DGRAM, None)
        .and_then(|socket| sys::bring_up_loopback(socket.as_fd()))
        .doing("bring up loopback")
}

fn place(root: &Path, Mount { at, source }: &Mount, work: &Path) -> io::Result<()> {
    let relative = at.strip_prefix("/").unwrap_or(at);
    let target = root.join(relative);
    // An earlier start may have left a link anywhere in the home or temporary folder.
    files::parents(relative).try_for_each(|parent| files::make_folder(&root.join(parent)))?;
    match source {
        Source::Link(link) if target.read_link().is_ok_and(|there| there == *link) => return Ok(()),
        Source::Link(link) => {
            return removal::remove(&target).and_then(|()| symlink(link, &target));
        }
        Source::ReadOnly(host) if !host.is_dir() => make_file(&target)?,
        _ => files::make_folder(&target)?,
    }
    let inert = MountFlags::NOSUID | MountFlags::NOEXEC;
    match source {
        Source::ReadOnly(host) => {
            rustix::mount::mount_bind_recursive(host, &target)?;
            sys::make_read_only(&target)
        }
        Source::Writable(host) => Ok(rustix::mount::mount_bind(host, &target)?),
        Source::Overlay { lower, upper } => {
            // A `volatile` overlay never syncs, and leaves a mark here that would refuse the next mount.
            files::make_folder(work).and_then(|()| removal::clear(work))?;
            mount_overlay(&target, lower, Some((upper, work)))
        }
        Source::Sealed(host) => {
            // Without an upper layer there have to be two lower ones.
            let empty = root.join(".patchlock/empty");
            fs::create_dir_all(&empty)?;
            mount_overlay(&target, &[host.clone(), empty], None)
        }
        Source::EmptyFolder => mount_empty(&target),
        // Read-only, because root without capabilities can still change what is in it.
        Source::Processes => {
            mount("proc", &target, inert | MountFlags::NODEV | MountFlags::RDONLY, c"")
        }
        Source::Terminals => mount("devpts", &target, inert, c"ptmxmode=0666,mode=0620,max=1024"),
        Source::Link(_) => unreachable!("made above"),
    }
}

fn make_file(path: &Path) -> io::Result<()> {
    if files::inspect(path)?.is_some_and(|found| !found.is_dir() && !found.is_symlink()) {
        return Ok(());
    }
    removal::remove(path).and_then(|()| fs::write(path, ""))
}

fn mount(kind: &str, target: &Path, flags: MountFlags, options: &CStr) -> io::Result<()> {
    Ok(rustix::mount::mount(kind, target, kind, flags, options)?)
}

/// Has room for mount points and links only.
fn mount_empty(target: &Path) -> io::Result<()> {
    let flags = MountFlags::NOSUID | MountFlags::NODEV;
    mount("tmpfs", target, flags, c"mode=0755,size=1m,nr_inodes=4096")
}

/// Names the layers by descriptor, as their paths may hold the options' own commas and colons.
fn mount_overlay(
    target: &Path,
    lower: &[PathBuf],
    upper: Option<(&Path, &Path)>,
) -> io::Result<()> {
    let mut held = Vec::new();
    let mut name = |folder: &Path| -> io::Result<String> {
        let folder = held.push_mut(files::open_folder(CWD, folder)?);
        Ok(files::by_descriptor(folder).display().to_string())
    };
    let lower = lower.iter().map(|layer| name(layer)).collect::<io::Result<Vec<_>>>()?;
    let mut options = format!("userxattr,lowerdir={}", lower.join(":"));
    let mut flags = MountFlags::NOSUID | MountFlags::NODEV;
    match upper {
        Some((upper, work)) => {
            options += &format!(",volatile,upperdir={},workdir={}", name(upper)?, name(work)?);
        }
        None => flags |= MountFlags::RDONLY,
    }
    mount("overlay", target, flags, &CString::new(options)?)
}
