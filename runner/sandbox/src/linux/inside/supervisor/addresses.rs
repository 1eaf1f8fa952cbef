//! Socket addresses, as callers give them.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::net::{IpAddr, SocketAddr};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Mutex;

use rustix::io::{Errno, Result};
use rustix::net::{AddressFamily, SocketAddrUnix, SocketType};

use super::caller::Call;

pub const FAMILY_BYTES: usize = size_of::<libc::sa_family_t>();

pub enum Address<'a> {
    Internet(SocketAddr),
    File(&'a Path),
    Abstract(&'a [u8]),
    /// Leads to no process, or the kernel will refuse it.
    Other,
}

impl<'a> Address<'a> {
    /// As an IPv4 or IPv6 socket reads it.
    pub fn internet(address: &[u8]) -> Result<Self> {
        let ip = match family(address)? {
            AddressFamily::INET => IpAddr::from(field::<4>(address, 4)?),
            AddressFamily::INET6 => IpAddr::from(field::<16>(address, 8)?),
            // IPv4 would read `AF_UNSPEC` as its own family.
            _ => return Err(Errno::AFNOSUPPORT),
        };
        Ok(Self::Internet(SocketAddr::new(ip, u16::from_be_bytes(field(address, 2)?))))
    }

    /// As any other socket reads it.
    pub fn local(address: &'a [u8]) -> Result<Self> {
        if family(address)? != AddressFamily::UNIX {
            return Ok(Self::Other);
        }
        Ok(match &address[FAMILY_BYTES..] {
            [] => Self::Other,
            [0, name @ ..] => Self::Abstract(name),
            path => {
                let length = path.iter().position(|&byte| byte == 0).unwrap_or(path.len());
                Self::File(OsStr::from_bytes(&path[..length]).as_ref())
            }
        })
    }
}

fn family(address: &[u8]) -> Result<AddressFamily> {
    Ok(AddressFamily::from_raw(u16::from_ne_bytes(field(address, 0)?)))
}

/// A field of one of the kernel's structures.
pub fn field<const N: usize>(bytes: &[u8], at: usize) -> Result<[u8; N]> {
    bytes.get(at..).and_then(|rest| rest.first_chunk().copied()).ok_or(Errno::INVAL)
}

pub fn read_address(call: &Call, address: u64, length: i32) -> Result<Vec<u8>> {
    let length = usize::try_from(length).ok().filter(|&n| n <= size_of::<libc::sockaddr_storage>());
    call.bytes(address, length.ok_or(Errno::INVAL)?)
}

/// The inode of the socket that the sandbox bound to each name. Each type has names of its own.
#[derive(Default)]
pub struct AbstractNames(Mutex<HashMap<(SocketType, Vec<u8>), u64>>);

impl AbstractNames {
    /// Does nothing for a socket that has no such name.
    pub fn record(&self, kind: SocketType, socket: &OwnedFd) -> Result<()> {
        if let Ok(bound) = SocketAddrUnix::try_from(rustix::net::getsockname(socket)?)
            && let Some(name) = bound.abstract_name()
        {
            let inode = rustix::fs::fstat(socket)?.st_ino;
            self.0.lock().unwrap().insert((kind, name.into()), inode);
        }
        Ok(())
    }

    /// A name is free again once its socket has closed, so that must still be open.
    pub fn is_own(&self, kind: SocketType, name: &[u8]) -> bool {
        const INODE: usize = 6;
        let Some(inode) = self.0.lock().unwrap().get(&(kind, name.into())).map(u64::to_string)
        else {
            return false;
        };
        let open = std::fs::read("/proc/net/unix").unwrap_or_default();
        String::from_utf8_lossy(&open)
            .lines()
            .any(|line| line.split_whitespace().nth(INODE) == Some(&inode))
    }
}
