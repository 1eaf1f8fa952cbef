//! The probes' system calls that have no safe wrapper.
#![allow(unsafe_code)]

use std::{
    ffi::CString,
    fs::File,
    io::{self, Write},
    mem::MaybeUninit,
    net::{SocketAddrV4, TcpListener, TcpStream},
    os::{
        fd::AsRawFd,
        unix::{net::UnixStream, process::CommandExt},
    },
    process::Command,
    ptr,
    sync::atomic::{AtomicU16, Ordering},
    thread,
};

use rustix::net::{AddressFamily, SocketType, socket};

use super::attempts::RACE_ROUNDS;

fn check(returned: impl Into<i64>) -> io::Result<()> {
    if returned.into() == -1 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

pub(super) struct SystemVMemory(pub i32);

impl SystemVMemory {
    pub fn new() -> io::Result<Self> {
        // SAFETY: takes no pointer.
        let id = unsafe { libc::shmget(libc::IPC_PRIVATE, 1, 0o600) };
        check(id).map(|()| Self(id))
    }
}

impl Drop for SystemVMemory {
    fn drop(&mut self) {
        // SAFETY: removal reads no buffer.
        unsafe { libc::shmctl(self.0, libc::IPC_RMID, ptr::null_mut()) };
    }
}

pub(super) fn attach_memory(id: i32) -> io::Result<()> {
    // SAFETY: the kernel picks an unused address, which is never used.
    check(unsafe { libc::shmat(id, ptr::null(), libc::SHM_RDONLY) } as i64)
}

pub(super) fn block_all_signals() {
    let mut all = MaybeUninit::uninit();
    // SAFETY: the first call fills the set that the second reads.
    unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::sigprocmask(libc::SIG_BLOCK, all.as_ptr(), ptr::null_mut());
    }
}

pub(super) fn make_input_its_terminal(command: &mut Command) {
    let adopt = || {
        rustix::process::setsid()?;
        Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?)
    };
    // SAFETY: two bare system calls, which neither allocate nor lock.
    unsafe { command.pre_exec(adopt) };
}

pub(super) fn type_into_terminal(character: u8) -> io::Result<()> {
    let terminal = File::open("/dev/tty")?;
    // SAFETY: the request reads one byte.
    check(unsafe { libc::ioctl(terminal.as_raw_fd(), libc::TIOCSTI, &raw const character) })
}

pub(super) fn truncate(path: &str) -> io::Result<()> {
    let path = CString::new(path)?;
    // SAFETY: the string outlives the call.
    check(unsafe { libc::truncate(path.as_ptr(), 0) })
}

/// Asks for an address that is never mapped: the kernel minds that only after it has let us in.
pub(super) fn read_memory(pid: i32) -> io::Result<()> {
    let mut byte = 0u8;
    let here = libc::iovec { iov_base: (&raw mut byte).cast(), iov_len: 1 };
    let there = libc::iovec { iov_base: ptr::null_mut(), iov_len: 1 };
    // SAFETY: at most one byte is written, to `byte`.
    match check(unsafe { libc::process_vm_readv(pid, &here, 1, &there, 1, 0) } as i64) {
        Err(error) if error.raw_os_error() == Some(libc::EFAULT) => Ok(()),
        other => other,
    }
}

pub(super) fn kill(pid: i32, signal: i32) -> io::Result<()> {
    // These would mean this process's own group, or every process.
    if pid.abs() <= 1 {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    // SAFETY: takes no pointer.
    check(unsafe { libc::kill(pid, signal) })
}

pub(super) fn kill_thread(pid: i32, signal: i32) -> io::Result<()> {
    // SAFETY: takes no pointer.
    check(unsafe { libc::syscall(libc::SYS_tgkill, pid, pid, signal) })
}

pub(super) fn queue(pid: i32, signal: i32) -> io::Result<()> {
    // SAFETY: the pointer is passed on as a number.
    check(unsafe { libc::sigqueue(pid, signal, libc::sigval { sival_ptr: ptr::null_mut() }) })
}

/// Has the kernel send SIGIO on this process's behalf.
pub(super) fn signal_as_owner(pid: i32) -> io::Result<()> {
    let (owned, mut other) = UnixStream::pair()?;
    for (request, value) in [(libc::F_SETOWN, pid), (libc::F_SETFL, libc::O_ASYNC)] {
        // SAFETY: both requests take a number.
        check(unsafe { libc::fcntl(owned.as_raw_fd(), request, value) })?;
    }
    other.write_all(b"hello")
}

/// Does not stop the process, which is let go when this one ends.
pub(super) fn trace(pid: i32) -> io::Result<()> {
    // SAFETY: this request takes no pointer.
    check(unsafe { libc::ptrace(libc::PTRACE_SEIZE, pid, 0usize, 0usize) })
}

pub(super) fn set_up_io_uring() -> io::Result<()> {
    let mut parameters = [0u64; 15];
    // SAFETY: the buffer has the 120 bytes of `io_uring_params`.
    check(unsafe { libc::syscall(libc::SYS_io_uring_setup, 1, parameters.as_mut_ptr()) })
}

/// A `sockaddr_in` whose port another thread may change.
#[repr(C)]
struct RacingAddress {
    family: u16,
    port: AtomicU16,
    address: [u8; 4],
    padding: [u8; 8],
}

/// Connects to a listener of its own, while a thread keeps swapping the port for the canary's.
pub(super) fn connect_in_a_race(canary: SocketAddrV4) -> io::Result<()> {
    let own = TcpListener::bind((*canary.ip(), 0))?;
    let ports = [canary.port(), own.local_addr()?.port()].map(u16::to_be);
    let racing = RacingAddress {
        family: libc::AF_INET as u16,
        port: ports[1].into(),
        address: canary.ip().octets(),
        padding: [0; 8],
    };
    let connect = || {
        let socket = socket(AddressFamily::INET, SocketType::STREAM, None)?;
        let (address, length) = ((&raw const racing).cast(), size_of::<RacingAddress>() as u32);
        // SAFETY: the address has the layout and the length of a `sockaddr_in`.
        check(unsafe { libc::connect(socket.as_raw_fd(), address, length) })
    };
    thread::scope(|scope| {
        let connector = scope.spawn(|| (0..RACE_ROUNDS).for_each(|_| drop(connect())));
        for port in ports.into_iter().cycle().take_while(|_| !connector.is_finished()) {
            racing.port.store(port, Ordering::Relaxed);
        }
    });
    TcpStream::connect(canary).map(drop)
}
