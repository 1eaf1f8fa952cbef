//! Lets commands reach the sandbox's own servers, and none of the host's.

use std::fmt::Display;
use std::net::SocketAddr;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Mutex;

use rustix::fs::OFlags;
use rustix::io::{Errno, Result};
use rustix::net::sockopt::{socket_domain, socket_type};
use rustix::net::{AddressFamily, SocketType};

use super::addresses::{Address, FAMILY_BYTES, read_address};
use super::caller::{Call, Last, real_path};
use super::{Supervisor, Verdict, ports};
use crate::Tier;
use crate::linux::inside::advice::{ALLOW_HOST, NO_PTRACE, NOT_OURS};
use crate::linux::inside::refusals::Refusal;
use crate::linux::{files, sys};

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

/// Who is bound to an address. If both are, it counts as the host's.
#[derive(PartialEq)]
enum Holder {
    Nobody,
    Sandbox,
    Host,
}

impl Socket {
    fn is_internet(&self) -> bool {
        [AddressFamily::INET, AddressFamily::INET6].contains(&self.family)
    }

    fn parse<'a>(&self, address: &'a [u8]) -> Result<Address<'a>> {
        if self.is_internet() { Address::internet(address) } else { Address::local(address) }
    }
}

impl Supervisor {
    /// The socket in a call's first argument.
    pub(super) fn socket(&self, call: &Call) -> Result<Socket> {
        let fd = call.descriptor(call.int(0)).inspect_err(|&errno| {
            if errno == Errno::PERM {
                self.note(call, Refusal::new("to use a socket".into(), NO_PTRACE));
            }
        })?;
        Ok(Socket { family: socket_domain(&fd)?, kind: socket_type(&fd)?, fd })
    }

    pub(super) fn connect(&self, call: &Call) -> Result<Verdict> {
        let socket = self.socket(call)?;
        let address = read_address(call, call.arguments[1], call.int(2))?;
        if address.starts_with(&[0; FAMILY_BYTES]) {
            // This disconnects, which also frees the socket from its device.
            sys::connect(socket.fd.as_fd(), &address)?;
            return self.adopt(&socket).map(Verdict::done);
        }
        let destination = self.destination(call, &socket, address)?;
        sys::connect(socket.fd.as_fd(), &destination.address).map(Verdict::done)
    }

    pub(super) fn bind(&self, call: &Call) -> Result<Verdict> {
        let socket = self.socket(call)?;
        let address = read_address(call, call.arguments[1], call.int(2))?;
        match socket.parse(&address)? {
            // With `SO_REUSEPORT` it would get a share of the host's traffic.
            Address::Internet(wanted) if self.holder(&socket, wanted)? == Holder::Host => {
                return Err(Errno::ADDRINUSE);
            }
            Address::File(path) => return self.bind_file(call, &socket, path, &address),
            // It could forge a line of `/proc/net/unix`.
            Address::Abstract(name) if name.contains(&b'\n') => return Err(Errno::INVAL),
            _ => {}
        }
        self.adopt(&socket)?;
        sys::bind(socket.fd.as_fd(), &address)?;
        self.abstract_names.record(socket.kind, &socket.fd).map(Verdict::done)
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
        self.reclaim(&name, Last::Link);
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
        match socket.parse(&address)? {
            Address::File(path) => return self.socket_file(call, socket, path),
            // The network namespace holds nothing of the host's.
            _ if self.setup().tier == Tier::Full => {}
            Address::Internet(wanted) => self.check_port(call, socket, wanted)?,
            Address::Abstract(name) if !self.abstract_names.is_own(socket.kind, name) => {
                return Err(Errno::CONNREFUSED);
            }
            Address::Abstract(_) | Address::Other => {}
        }
        Ok(Destination { address, _file: None })
    }

    fn socket_file(&self, call: &Call, socket: &Socket, path: &Path) -> Result<Destination> {
        let file = call.name_from(libc::AT_FDCWD, path.into())?.open(OFlags::empty())?;
        if !self.may_write(&real_path(&file)?) {
            // The C library tries the host's name services first, and does without.
            if path.starts_with("/run/systemd") || path.ends_with("nscd/socket") {
                return Err(Errno::NOENT);
            }
            self.refuse(call, socket, path.display(), NOT_OURS);
            return Err(Errno::ACCESS);
        }
        let family = (libc::AF_UNIX as u16).to_ne_bytes();
        let address = [&family, files::by_descriptor(&file).as_os_str().as_bytes()].concat();
        Ok(Destination { address, _file: Some(file) })
    }

    fn check_port(&self, call: &Call, socket: &Socket, wanted: SocketAddr) -> Result<()> {
        let ip = wanted.ip().to_canonical();
        if !ip.is_loopback() && !ip.is_unspecified() {
            self.refuse(call, socket, wanted, ALLOW_HOST);
            return Err(Errno::NETUNREACH);
        }
        match self.holder(socket, wanted)? {
            Holder::Host => {
                self.refuse(call, socket, wanted, ALLOW_HOST);
                Err(Errno::ACCESS)
            }
            Holder::Nobody if socket.kind == SocketType::STREAM => Err(Errno::CONNREFUSED),
            Holder::Nobody | Holder::Sandbox => self.adopt(socket),
        }
    }

    fn refuse(&self, call: &Call, socket: &Socket, to: impl Display, advice: &'static str) {
        let refusal = Refusal::new(format!("a connection to {to}"), advice);
        // Healthy programs look up names and send statistics, and do without.
        if socket.kind != SocketType::DGRAM {
            self.shared.refusals.report(std::slice::from_ref(&refusal));
        }
        self.note(call, refusal);
    }

    fn holder(&self, socket: &Socket, address: SocketAddr) -> Result<Holder> {
        // To the kernel, port zero would mean all of them.
        if address.port() == 0 {
            return Ok(Holder::Nobody);
        }
        let cookies = ports::holders(address, socket.kind)?;
        Ok(if cookies.is_empty() {
            Holder::Nobody
        } else if cookies.into_iter().all(|cookie| self.shared.owns(cookie)) {
            Holder::Sandbox
        } else {
            Holder::Host
        })
    }

    /// Keeps even a server on all addresses off the network, and marks it as the sandbox's.
    fn adopt(&self, socket: &Socket) -> Result<()> {
        if !socket.is_internet() || self.setup().tier == Tier::Full {
            return Ok(());
        }
        sys::pin_to_loopback(socket.fd.as_fd())?;
        self.shared.own(socket.fd.as_fd())
    }
}
