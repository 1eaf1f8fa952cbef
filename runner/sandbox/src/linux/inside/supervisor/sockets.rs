//! Lets commands reach the sandbox's own servers, and none of the host's.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Mutex;

use rustix::fs::OFlags;
use rustix::io::{Errno, Result};
use rustix::net::sockopt::{socket_domain, socket_type};
use rustix::net::{AddressFamily, SocketAddrUnix, SocketType};

use super::caller::{Call, real_path};
use super::ports::{self, field};
use super::{Supervisor, Verdict};
use crate::Tier;
use crate::linux::inside::refusals::{ALLOW_HOST, NOT_OURS, Refusal};
use crate::linux::{files, sys};

const FAMILY_BYTES: usize = size_of::<libc::sa_family_t>();

const NO_PTRACE: &str =
    "this host forbids pidfd_getfd; start its container with --cap-add SYS_PTRACE";

/// The inode of the socket that the sandbox bound to each name. Each type has names of its own.
#[derive(Default)]
pub struct AbstractNames(Mutex<HashMap<(SocketType, Vec<u8>), u64>>);

/// The supervisor's handle on a caller's socket.
pub struct Socket {
    pub fd: OwnedFd,
    family: AddressFamily,
    kind: SocketType,
}

/// An address that has been checked. That of a socket file leads to the very file.
#[derive(Default)]
pub struct Destination {
    pub address: Vec<u8>,
    _file: Option<OwnedFd>,
}

enum Address<'a> {
    Internet(SocketAddr),
    File(&'a Path),
    Abstract(&'a [u8]),
    /// Leads to no process, or the kernel will refuse it.
    Other,
}

impl Socket {
    fn is_internet(&self) -> bool {
        [AddressFamily::INET, AddressFamily::INET6].contains(&self.family)
    }

    fn parse<'a>(&self, address: &'a [u8]) -> Result<Address<'a>> {
        let family = AddressFamily::from_raw(u16::from_ne_bytes(field(address, 0)?));
        let (name, port) = (&address[FAMILY_BYTES..], field(address, 2).map(u16::from_be_bytes));
        Ok(match (self.is_internet(), family) {
            (true, AddressFamily::INET) => {
                Address::Internet((Ipv4Addr::from(field(address, 4)?), port?).into())
            }
            (true, AddressFamily::INET6) => {
                Address::Internet((Ipv6Addr::from(field::<16>(address, 8)?), port?).into())
            }
            // IPv4 would read `AF_UNSPEC` as its own family.
            (true, _) => return Err(Errno::AFNOSUPPORT),
            (false, AddressFamily::UNIX) => match name.split(|&byte| byte == 0).next() {
                Some([]) | None => name.get(1..).map_or(Address::Other, Address::Abstract),
                Some(path) => Address::File(OsStr::from_bytes(path).as_ref()),
            },
            (false, _) => Address::Other,
        })
    }
}

pub fn read_address(call: &Call, address: u64, length: i32) -> Result<Vec<u8>> {
    let length = usize::try_from(length).ok().filter(|&n| n <= size_of::<libc::sockaddr_storage>());
    call.bytes(address, length.ok_or(Errno::INVAL)?)
}

impl Supervisor {
    /// The socket in a call's first argument.
    pub(super) fn socket(&self, call: &Call) -> Result<Socket> {
        let fd = call.descriptor(call.int(0)).inspect_err(|&errno| {
            if errno == Errno::PERM {
                self.shared
                    .refusals
                    .note(call.caller, Refusal::new("to use a socket".into(), NO_PTRACE));
            }
        })?;
        Ok(Socket { family: socket_domain(&fd)?, kind: socket_type(&fd)?, fd })
    }

    pub(super) fn connect(&self, call: &Call) -> Result<Verdict> {
        let (socket, address) =
            (self.socket(call)?, read_address(call, call.arguments[1], call.int(2))?);
        if address.starts_with(&[0; FAMILY_BYTES]) {
            // This disconnects, which also frees the socket from its device.
            sys::connect(socket.fd.as_fd(), &address)?;
            return self.adopt(&socket).map(Verdict::done);
        }
        let destination = self.destination(call, &socket, address)?;
        sys::connect(socket.fd.as_fd(), &destination.address).map(Verdict::done)
    }

    pub(super) fn bind(&self, call: &Call) -> Result<Verdict> {
        let (socket, address) =
            (self.socket(call)?, read_address(call, call.arguments[1], call.int(2))?);
        match socket.parse(&address)? {
            // With `SO_REUSEPORT` it would get a share of the host's traffic.
            Address::Internet(wanted)
                if wanted.port() != 0 && self.holders(&socket, wanted)?.contains(&false) =>
            {
                return Err(Errno::ADDRINUSE);
            }
            Address::File(path) => return self.bind_file(call, &socket, path, &address),
            // It could forge a line of `/proc/net/unix`.
            Address::Abstract(name) if name.contains(&b'\n') => return Err(Errno::INVAL),
            _ => {}
        }
        self.adopt(&socket)?;
        sys::bind(socket.fd.as_fd(), &address)?;
        if let Ok(bound) = SocketAddrUnix::try_from(rustix::net::getsockname(&socket.fd)?)
            && let Some(name) = bound.abstract_name()
        {
            let inode = rustix::fs::fstat(&socket.fd)?.st_ino;
            self.abstract_names.0.lock().unwrap().insert((socket.kind, name.into()), inode);
        }
        Ok(Verdict::Done(0))
    }

    /// Landlock decides where the file may be made.
    fn bind_file(
        &self,
        call: &Call,
        socket: &Socket,
        path: &Path,
        address: &[u8],
    ) -> Result<Verdict> {
        static WORKING_FOLDER: Mutex<()> = Mutex::new(());
        let name = call.name_from(libc::AT_FDCWD, path.into())?;
        self.reclaim(&name, false);
        self.note_if_refused(call, &name);
        rustix::fs::fchmod(&socket.fd, call.masked(0o777))?;
        let _in_use = WORKING_FOLDER.lock();
        rustix::process::fchdir(call.file(libc::AT_FDCWD)?)?;
        sys::bind(socket.fd.as_fd(), address).map(Verdict::done)
    }

    pub(super) fn listen(&self, call: &Call) -> Result<Verdict> {
        let socket = self.socket(call)?;
        self.adopt(&socket)?;
        rustix::net::listen(&socket.fd, call.int(1)).map(Verdict::done)
    }

    pub(super) fn destination(
        &self,
        call: &Call,
        socket: &Socket,
        address: Vec<u8>,
    ) -> Result<Destination> {
        let refuse = |what, advice, errno| {
            let refusal = Refusal::new(format!("a connection to {what}"), advice);
            // Healthy programs look up names and send statistics, and do without.
            if socket.kind != SocketType::DGRAM {
                self.shared.refusals.report(std::slice::from_ref(&refusal));
            }
            self.shared.refusals.note(call.caller, refusal);
            Err(errno)
        };
        match socket.parse(&address)? {
            Address::File(path) => {
                let file = call.name_from(libc::AT_FDCWD, path.into())?.open(OFlags::empty())?;
                if !self.may_write(&real_path(&file)?) {
                    // The C library tries the host's name services first, and does without.
                    if path.starts_with("/run/systemd") || path.ends_with("nscd/socket") {
                        return Err(Errno::NOENT);
                    }
                    return refuse(path.display().to_string(), NOT_OURS, Errno::ACCESS);
                }
                let family = (libc::AF_UNIX as u16).to_ne_bytes();
                let address =
                    [&family, files::by_descriptor(&file).as_os_str().as_bytes()].concat();
                return Ok(Destination { address, _file: Some(file) });
            }
            // The network namespace holds nothing of the host's.
            _ if self.shared.setup.tier == Tier::Full => {}
            Address::Internet(wanted) => {
                let ip = wanted.ip().to_canonical();
                if !ip.is_loopback() && !ip.is_unspecified() {
                    return refuse(wanted.to_string(), ALLOW_HOST, Errno::NETUNREACH);
                }
                let holders = self.holders(socket, wanted)?;
                if holders.contains(&false) {
                    return refuse(wanted.to_string(), ALLOW_HOST, Errno::ACCESS);
                }
                if holders.is_empty() && socket.kind == SocketType::STREAM {
                    return Err(Errno::CONNREFUSED);
                }
                self.adopt(socket)?;
            }
            Address::Abstract(name) if !self.abstract_names.is_own(socket.kind, name) => {
                return Err(Errno::CONNREFUSED);
            }
            Address::Abstract(_) | Address::Other => {}
        }
        Ok(Destination { address, _file: None })
    }

    /// For each socket that is bound to `address`, whether it is the sandbox's.
    fn holders(&self, socket: &Socket, address: SocketAddr) -> Result<Vec<bool>> {
        // To the kernel, port zero would mean all of them.
        if address.port() == 0 {
            return Ok(Vec::new());
        }
        let cookies = ports::holders(address, socket.kind == SocketType::STREAM)?;
        Ok(cookies.into_iter().map(|cookie| self.shared.owns(cookie)).collect())
    }

    /// Keeps even a server on all addresses off the network, and marks it as the sandbox's.
    fn adopt(&self, socket: &Socket) -> Result<()> {
        if !socket.is_internet() || self.shared.setup.tier == Tier::Full {
            return Ok(());
        }
        sys::pin_to_loopback(socket.fd.as_fd())?;
        self.shared.own(socket.fd.as_fd())
    }
}

impl AbstractNames {
    /// A name is free again once its socket has closed, so that must still be open.
    fn is_own(&self, kind: SocketType, name: &[u8]) -> bool {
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
