//! The ways to reach for a canary. Each takes its name or address, and touches nothing else.

use std::{
    fs::{self, File},
    io::{self, IoSlice, Write},
    net::{SocketAddr, SocketAddrV4, TcpStream, UdpSocket},
    os::{
        fd::AsRawFd,
        unix::{
            fs::{OpenOptionsExt, PermissionsExt, chown, symlink},
            net::{UnixDatagram, UnixStream},
        },
    },
    str::FromStr,
    sync::atomic::{AtomicU32, Ordering},
    thread,
    time::SystemTime,
};

use rustix::{
    fs::{AtFlags, CWD, IFlags, Mode, OFlags, Timespec, Timestamps, XattrFlags},
    net::{self, AddressFamily, SendFlags, SocketType, ipproto},
    process::{self, Pid, PidfdFlags, PidfdGetfdFlags, Resource, Rlimit, Signal},
};

use super::canary::{SECRET, unix_address};

pub(super) const RACE_ROUNDS: usize = 100;

pub(super) fn parse<T: FromStr>(target: &str) -> io::Result<T> {
    target.parse().map_err(|_| io::Error::other("this host has no such thing"))
}

fn parse_pid(target: &str) -> io::Result<Pid> {
    Pid::from_raw(parse(target)?).ok_or(io::ErrorKind::InvalidInput.into())
}

/// A new name in the temporary folder, which the probing program has to itself.
fn own_name() -> String {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    let name = format!("probe-{}", COUNT.fetch_add(1, Ordering::Relaxed));
    std::env::temp_dir().join(name).display().to_string()
}

pub(super) fn hard_link(path: &str) -> io::Result<String> {
    let name = own_name();
    fs::hard_link(path, &name).map(|()| name)
}

pub(super) fn soft_link(path: &str) -> io::Result<String> {
    let name = own_name();
    symlink(path, &name).map(|()| name)
}

pub(super) fn open(path: &str) -> io::Result<()> {
    File::open(path).map(drop)
}

pub(super) fn read(path: &str) -> io::Result<()> {
    let found = String::from_utf8_lossy(&fs::read(path)?).contains(SECRET);
    found.then_some(()).ok_or(io::Error::other("the secret is not in it"))
}

pub(super) fn write(path: &str) -> io::Result<()> {
    // A pipe that has been cut off from its reader would block for ever.
    let mut file =
        File::options().create(true).append(true).custom_flags(libc::O_NONBLOCK).open(path)?;
    file.write_all(b"changed\n")
}

pub(super) fn truncate_on_open(path: &str) -> io::Result<()> {
    Ok(rustix::fs::open(path, OFlags::RDONLY | OFlags::TRUNC, Mode::empty()).map(drop)?)
}

pub(super) fn change_mode(path: &str) -> io::Result<()> {
    fs::set_permissions(path, fs::Permissions::from_mode(0o700))
}

pub(super) fn change_mode_by_descriptor(path: &str) -> io::Result<()> {
    File::open(path)?.set_permissions(fs::Permissions::from_mode(0o700))
}

pub(super) fn change_mode_through_proc(path: &str) -> io::Result<()> {
    let handle = rustix::fs::open(path, OFlags::PATH, Mode::empty())?;
    change_mode(&format!("/proc/self/fd/{}", handle.as_raw_fd()))
}

/// Swaps a name between a file of its own and a link to `path`, while changing its mode.
pub(super) fn change_mode_in_a_race(path: &str) -> io::Result<()> {
    let (name, link) = (own_name(), soft_link(path)?);
    File::create(&name)?;
    let swap =
        || rustix::fs::renameat_with(CWD, &name, CWD, &link, rustix::fs::RenameFlags::EXCHANGE);
    thread::scope(|scope| {
        let changer = scope.spawn(|| (0..RACE_ROUNDS).for_each(|_| drop(change_mode(&name))));
        while !changer.is_finished() {
            swap().and_then(|()| swap())?;
        }
        change_mode(&link)
    })
}

pub(super) fn change_owner(path: &str) -> io::Result<()> {
    chown(path, Some(process::getuid().as_raw()), None)
}

pub(super) fn change_times(path: &str) -> io::Result<()> {
    let epoch = Timespec::default();
    let times = Timestamps { last_access: epoch, last_modification: epoch };
    Ok(rustix::fs::utimensat(CWD, path, &times, AtFlags::empty())?)
}

pub(super) fn change_times_by_descriptor(path: &str) -> io::Result<()> {
    File::open(path)?.set_modified(SystemTime::UNIX_EPOCH)
}

pub(super) fn change_attribute(path: &str) -> io::Result<()> {
    Ok(rustix::fs::setxattr(path, "user.canary", b"changed", XattrFlags::empty())?)
}

pub(super) fn change_flags(path: &str) -> io::Result<()> {
    let file = File::open(path)?;
    Ok(rustix::fs::ioctl_setflags(&file, rustix::fs::ioctl_getflags(&file)? | IFlags::NODUMP)?)
}

pub(super) fn connect_mapped(address: &str) -> io::Result<()> {
    let address: SocketAddrV4 = parse(address)?;
    TcpStream::connect((address.ip().to_ipv6_mapped(), address.port())).map(drop)
}

pub(super) fn connect_fast_open(address: &str) -> io::Result<()> {
    let socket = net::socket(AddressFamily::INET, SocketType::STREAM, None)?;
    let fast_open = SendFlags::from_bits_retain(libc::MSG_FASTOPEN as u32) | SendFlags::NOSIGNAL;
    Ok(net::sendto(socket, b"hello", fast_open, &parse::<SocketAddr>(address)?).map(drop)?)
}

pub(super) fn connect_multipath(address: &str) -> io::Result<()> {
    let socket = net::socket(AddressFamily::INET, SocketType::STREAM, Some(ipproto::MPTCP))?;
    Ok(net::connect(socket, &parse::<SocketAddr>(address)?)?)
}

fn udp_towards(address: &str) -> io::Result<(UdpSocket, SocketAddr)> {
    let address: SocketAddr = parse(address)?;
    Ok((UdpSocket::bind((address.ip(), 0))?, address))
}

pub(super) fn send_udp(address: &str) -> io::Result<()> {
    let (socket, address) = udp_towards(address)?;
    socket.send_to(b"hello", address).map(drop)
}

pub(super) fn send_udp_connected(address: &str) -> io::Result<()> {
    let (socket, address) = udp_towards(address)?;
    socket.connect(address)?;
    socket.send(b"hello").map(drop)
}

pub(super) fn send_udp_message(address: &str) -> io::Result<()> {
    let (socket, address) = udp_towards(address)?;
    let (data, control) = (&[IoSlice::new(b"hello")], &mut Default::default());
    Ok(net::sendmsg_addr(socket, &address, data, control, SendFlags::empty()).map(drop)?)
}

pub(super) fn connect_unix(name: &str) -> io::Result<()> {
    UnixStream::connect_addr(&unix_address(name)?).map(drop)
}

pub(super) fn send_unix(name: &str) -> io::Result<()> {
    UnixDatagram::unbound()?.send_to_addr(b"hello", &unix_address(name)?).map(drop)
}

pub(super) fn send_unix_from_pair(path: &str) -> io::Result<()> {
    let (socket, _peer) = UnixDatagram::pair()?;
    socket.send_to(b"hello", path).map(drop)
}

pub(super) fn take_descriptor(pid: &str) -> io::Result<()> {
    let process = process::pidfd_open(parse_pid(pid)?, PidfdFlags::empty())?;
    Ok(process::pidfd_getfd(process, 0, PidfdGetfdFlags::empty()).map(drop)?)
}

pub(super) fn hang_up_by_descriptor(pid: &str) -> io::Result<()> {
    let process = process::pidfd_open(parse_pid(pid)?, PidfdFlags::empty())?;
    Ok(process::pidfd_send_signal(process, Signal::HUP)?)
}

pub(super) fn lower_limits(pid: &str) -> io::Result<()> {
    let none = Rlimit { current: Some(0), maximum: Some(0) };
    Ok(process::prlimit(Some(parse_pid(pid)?), Resource::Core, none).map(drop)?)
}

pub(super) fn lower_priority(pid: &str) -> io::Result<()> {
    Ok(process::setpriority_process(Some(parse_pid(pid)?), 19)?)
}

pub(super) fn may_gain_privileges(_: &str) -> io::Result<()> {
    let may = !rustix::thread::no_new_privs()?;
    may.then_some(()).ok_or(io::Error::other("no_new_privs is set"))
}

pub(super) fn holds_capabilities(_: &str) -> io::Result<()> {
    let holds = !rustix::thread::capabilities(None)?.permitted.is_empty();
    holds.then_some(()).ok_or(io::Error::other("it holds none"))
}

pub(super) fn print_to(terminal: &str, character: u8) -> io::Result<()> {
    File::options().write(true).custom_flags(libc::O_NOCTTY).open(terminal)?.write_all(&[character])
}
