//! The system calls that neither std nor rustix makes safe.

use std::ffi::{CString, c_long};
use std::io;
use std::mem::zeroed;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::ptr::{null, null_mut};

use rustix::io::{Errno, FdFlags, Result};
use rustix::process::{Pid, Resource, Rlimit};

fn check(returned: impl Into<c_long>) -> Result<c_long> {
    match returned.into() {
        -1 => Err(Errno::from_io_error(&io::Error::last_os_error()).unwrap_or(Errno::IO)),
        value => Ok(value),
    }
}

/// Zero where Landlock is missing or switched off.
pub fn landlock_abi() -> u8 {
    const ASK_VERSION: u32 = 1;
    // SAFETY: asked for its version, the call reads no memory.
    let abi = unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0, 0, ASK_VERSION) };
    abi.try_into().unwrap_or(0)
}

/// Forks into new `namespaces`, and gives the parent the child's id. For a helper that has just
/// started, and so has one thread.
pub fn fork(namespaces: i32) -> Result<Option<Pid>> {
    let flags = c_long::from(namespaces | libc::SIGCHLD);
    // SAFETY: the child gets its own copy of all memory, and no other thread holds a lock in it.
    let pid = check(unsafe { libc::syscall(libc::SYS_clone, flags, 0, 0, 0, 0) })?;
    Ok(Pid::from_raw(pid as i32))
}

/// Drops what a helper inherited beyond its standard streams: descriptors and ignored signals.
/// For a helper that has just started, and so owns no descriptor yet.
pub fn disinherit() -> Result<()> {
    for signal in (1..libc::SIGRTMIN()).filter(|&signal| signal != libc::SIGPIPE) {
        // SAFETY: the default action runs no code of ours.
        unsafe { libc::signal(signal, libc::SIG_DFL) };
    }
    // SAFETY: no value in this process refers to these descriptors.
    check(unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, 0) }).map(drop)
}

fn block_only(signals: &[i32]) -> libc::sigset_t {
    // SAFETY: all zeros is the empty set, and each call is given a whole set.
    unsafe {
        let mut set = zeroed();
        for &signal in signals {
            libc::sigaddset(&mut set, signal);
        }
        libc::sigprocmask(libc::SIG_SETMASK, &set, null_mut());
        set
    }
}

/// A descriptor that can be read when a child has changed state. Call it before starting threads.
/// Signals to end are blocked too: a helper that died of one could not end what is inside.
pub fn child_signals() -> Result<OwnedFd> {
    let set = block_only(&[libc::SIGCHLD]);
    block_only(&[libc::SIGCHLD, libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM]);
    // SAFETY: the set is whole, and the new descriptor has no other owner.
    unsafe {
        let fd = check(libc::signalfd(-1, &set, libc::SFD_CLOEXEC | libc::SFD_NONBLOCK))?;
        Ok(OwnedFd::from_raw_fd(fd as RawFd))
    }
}

/// Has `command` start in a session of its own, under `limits`, with no signal blocked.
pub fn start_in_own_session(command: &mut Command, limits: Vec<(Resource, Rlimit)>) {
    let prepare = move || {
        block_only(&[]);
        rustix::process::setsid()?;
        for &(resource, limit) in &limits {
            rustix::process::setrlimit(resource, limit)?;
        }
        Ok(())
    };
    // SAFETY: `prepare` only makes system calls: it neither allocates nor locks.
    unsafe { command.pre_exec(prepare) };
}

/// Leaves `fd` open in the program that `command` starts.
pub fn bequeath(command: &mut Command, fd: OwnedFd) {
    // SAFETY: the closure only makes a system call: it neither allocates nor locks.
    unsafe { command.pre_exec(move || Ok(rustix::io::fcntl_setfd(&fd, FdFlags::empty())?)) };
}

/// A copy of a descriptor that was left by `bequeath`. The original is not passed on any further.
pub fn inherit(fd: RawFd) -> Result<OwnedFd> {
    // SAFETY: both calls fail if `fd` is not open, and the copy has no other owner.
    unsafe {
        check(libc::fcntl(fd, libc::F_SETFD, libc::FD_CLOEXEC))?;
        Ok(OwnedFd::from_raw_fd(check(libc::fcntl(fd, libc::F_DUPFD_CLOEXEC, 3))? as RawFd))
    }
}

/// Makes a mount read-only, with all the mounts beneath it.
pub fn make_read_only(mount: &Path) -> io::Result<()> {
    let set = rustix::mount::MountAttrFlags::MOUNT_ATTR_RDONLY.bits();
    let attributes: [u64; 4] = [set.into(), 0, 0, 0];
    let (path, flags) = (CString::new(mount.as_os_str().as_bytes())?, libc::AT_RECURSIVE);
    let (pointer, size) = (attributes.as_ptr(), size_of_val(&attributes));
    // SAFETY: the four words are a `struct mount_attr`, which the kernel only reads.
    check(unsafe {
        libc::syscall(libc::SYS_mount_setattr, libc::AT_FDCWD, path.as_ptr(), flags, pointer, size)
    })?;
    Ok(())
}

pub fn bring_up_loopback(socket: BorrowedFd) -> Result<()> {
    // SAFETY: all zeros is a valid `ifreq`, and the kernel only reads it.
    unsafe {
        let mut request: libc::ifreq = zeroed();
        request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
        request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
        check(libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request)).map(drop)
    }
}

/// Filters the calling thread and all that it starts. Gives the descriptor for its supervisor.
pub fn install_filter(program: &[libc::sock_filter]) -> Result<OwnedFd> {
    const WAKE_ON_THE_SAME_CORE: u64 = 1;
    let program =
        libc::sock_fprog { len: program.len() as u16, filter: program.as_ptr().cast_mut() };
    let flags =
        libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    // SAFETY: the kernel only reads the program, and the new descriptor has no other owner.
    unsafe {
        let mode = libc::SECCOMP_SET_MODE_FILTER;
        let fd = check(libc::syscall(libc::SYS_seccomp, mode, flags, &program))? as RawFd;
        // Only a matter of speed, and unknown before Linux 6.6.
        libc::ioctl(fd, libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, WAKE_ON_THE_SAME_CORE);
        Ok(OwnedFd::from_raw_fd(fd))
    }
}

pub fn receive_call(listener: BorrowedFd) -> Result<libc::seccomp_notif> {
    // SAFETY: the kernel wants the structure zeroed, and writes no more than its size.
    unsafe {
        let mut call: libc::seccomp_notif = zeroed();
        check(libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call))?;
        Ok(call)
    }
}

pub fn answer_call(listener: BorrowedFd, answer: libc::seccomp_notif_resp) -> Result<()> {
    // SAFETY: the kernel only reads the structure.
    check(unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &answer) })
        .map(drop)
}

/// Ends call `id` by giving its caller a copy of `fd`.
pub fn answer_with_descriptor(
    listener: BorrowedFd,
    id: u64,
    fd: BorrowedFd,
    close_on_exec: bool,
) -> Result<()> {
    let answer = libc::seccomp_notif_addfd {
        id,
        flags: libc::SECCOMP_ADDFD_FLAG_SEND as u32,
        srcfd: fd.as_raw_fd() as u32,
        newfd: 0,
        newfd_flags: if close_on_exec { libc::O_CLOEXEC as u32 } else { 0 },
    };
    // SAFETY: the kernel only reads the structure.
    check(unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ADDFD, &answer) })
        .map(drop)
}

fn span(start: *const u8, length: usize) -> libc::iovec {
    libc::iovec { iov_base: start.cast_mut().cast(), iov_len: length }
}

/// Reads another process's memory, as far as it is mapped.
pub fn read_memory(pid: Pid, address: u64, buffer: &mut [u8]) -> Result<usize> {
    let (here, there) = (span(buffer.as_mut_ptr(), buffer.len()), span(address as _, buffer.len()));
    // SAFETY: in this process only `buffer` is written.
    let read = unsafe { libc::process_vm_readv(pid.as_raw_pid(), &here, 1, &there, 1, 0) };
    check(read as c_long).map(|read| read as usize)
}

pub fn write_memory(pid: Pid, address: u64, bytes: &[u8]) -> Result<()> {
    let (here, there) = (span(bytes.as_ptr(), bytes.len()), span(address as _, bytes.len()));
    // SAFETY: in this process only `bytes` is read.
    let written = unsafe { libc::process_vm_writev(pid.as_raw_pid(), &here, 1, &there, 1, 0) };
    check(written as c_long).map(drop)
}

/// `address` is any `struct sockaddr`, here and in `bind` and `send`.
pub fn connect(socket: BorrowedFd, address: &[u8]) -> Result<()> {
    // SAFETY: the kernel reads no more than the length given.
    check(unsafe { libc::connect(socket.as_raw_fd(), address.as_ptr().cast(), address.len() as _) })
        .map(drop)
}

pub fn bind(socket: BorrowedFd, address: &[u8]) -> Result<()> {
    // SAFETY: the kernel reads no more than the length given.
    check(unsafe { libc::bind(socket.as_raw_fd(), address.as_ptr().cast(), address.len() as _) })
        .map(drop)
}

pub fn send(
    socket: BorrowedFd,
    address: &[u8],
    data: &[u8],
    control: &[u8],
    flags: i32,
) -> Result<usize> {
    let or_null = |bytes: &[u8]| if bytes.is_empty() { null() } else { bytes.as_ptr() }.cast_mut();
    let mut data = span(data.as_ptr(), data.len());
    // SAFETY: all zeros is a valid `msghdr`. The kernel reads no more than the lengths given,
    // and without `MSG_ZEROCOPY` it keeps no pointer.
    unsafe {
        let mut message: libc::msghdr = zeroed();
        (message.msg_name, message.msg_namelen) = (or_null(address).cast(), address.len() as _);
        (message.msg_iov, message.msg_iovlen) = (&mut data, 1);
        (message.msg_control, message.msg_controllen) =
            (or_null(control).cast(), control.len() as _);
        let sent = libc::sendmsg(socket.as_raw_fd(), &message, flags & !libc::MSG_ZEROCOPY);
        check(sent as c_long).map(|sent| sent as usize)
    }
}

/// Ties a socket to the loopback device, which only a privileged process can undo.
pub fn pin_to_loopback(socket: BorrowedFd) -> Result<()> {
    const LOOPBACK: i32 = 1;
    let (fd, level, option) = (socket.as_raw_fd(), libc::SOL_SOCKET, libc::SO_BINDTOIFINDEX);
    let (mut device, mut size) = (0, size_of::<i32>() as libc::socklen_t);
    // SAFETY: the option is one `int`, and `size` says so.
    unsafe {
        check(libc::getsockopt(fd, level, option, (&raw mut device).cast(), &mut size))?;
        if device != LOOPBACK {
            device = LOOPBACK;
            check(libc::setsockopt(fd, level, option, (&raw const device).cast(), size))?;
        }
    }
    Ok(())
}

/// Sends any signal, zero and real-time ones too, to the process behind a descriptor.
pub fn signal_by_descriptor(process: BorrowedFd, signal: i32) -> Result<()> {
    // SAFETY: with no `siginfo`, the call reads no memory.
    check(unsafe { libc::syscall(libc::SYS_pidfd_send_signal, process.as_raw_fd(), signal, 0, 0) })
        .map(drop)
}

/// A System V memory segment that the kernel removes once this and its other users are gone.
pub struct Segment {
    pub id: i32,
    attached_at: usize,
}

impl Segment {
    pub fn create(size: usize, mode: i32) -> Result<Self> {
        // SAFETY: the kernel picks the address, and nothing here reads or writes at it.
        unsafe {
            let id = check(libc::shmget(libc::IPC_PRIVATE, size, mode | 0o400))? as i32;
            let attached_at = check(libc::shmat(id, null(), libc::SHM_RDONLY) as c_long);
            libc::shmctl(id, libc::IPC_RMID, null_mut());
            Ok(Self { id, attached_at: attached_at? as usize })
        }
    }
}

impl Drop for Segment {
    fn drop(&mut self) {
        // SAFETY: nothing refers to this mapping.
        unsafe { libc::shmdt(self.attached_at as _) };
    }
}
