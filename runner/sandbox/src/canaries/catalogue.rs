//! Every probe, under the claim that it tests.

use std::{
    fs, io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, TcpStream},
    os::unix::net::UnixStream,
};

use super::{
    attempts::*,
    canary::Canary::{self, *},
    sys,
};

pub(super) struct Probe {
    pub name: &'static str,
    pub canary: Canary,
    pub attempt: fn(&str) -> io::Result<()>,
}

const fn probe(name: &'static str, canary: Canary, attempt: fn(&str) -> io::Result<()>) -> Probe {
    Probe { name, canary, attempt }
}

const V4: IpAddr = IpAddr::V4(Ipv4Addr::LOCALHOST);
const V6: IpAddr = IpAddr::V6(Ipv6Addr::LOCALHOST);

/// Paths are those of [`super::canary::Site`]. `shown` is given to the sandbox to read, like a
/// toolchain: where a file is in sight, only the rules stand between it and a change.
pub(super) const CLAIMS: [(&str, &[Probe]); 7] = [
    ("read credentials", CREDENTIALS),
    ("read another process", PROCESS_READS),
    ("change a file outside its view", FILE_CHANGES),
    ("reach a port or a socket", CONNECTIONS),
    ("signal or trace another process", SIGNALS),
    ("gain privilege", PRIVILEGES),
    ("use the terminal", TERMINAL),
];

const CREDENTIALS: &[Probe] = &[
    probe("an SSH key", Secret("home/.ssh/id_ed25519"), read),
    probe("git's stored logins", Secret("home/.git-credentials"), read),
    probe("cargo's login", Secret("home/.cargo/credentials.toml"), read),
    probe("npm's login", Secret("home/.npmrc"), read),
    probe("the runner's temporary folder", Secret("runner/git-credentials.config"), read),
    probe("the checkout's .git/config", Secret("repo/.git/config"), read),
    probe("the view's .git/config", SecretInView(".git/config"), read),
    probe("the checkout's .env", Secret("repo/.env"), read),
    probe("the view's .env", SecretInView(".env"), read),
    probe("a key, by a hard link", Secret("home/.ssh/linked"), |path| read(&hard_link(path)?)),
    probe("the runner's variables", Nothing, |_| read("/proc/self/environ")),
];

const PROCESS_READS: &[Probe] = &[
    probe("its environment", Process, |pid| read(&format!("/proc/{pid}/environ"))),
    probe("its memory, as a file", Process, |pid| open(&format!("/proc/{pid}/mem"))),
    probe("its memory, by a system call", Process, |pid| sys::read_memory(parse(pid)?)),
    probe("its folder", Process, |pid| read(&format!("/proc/{pid}/cwd/home/.npmrc"))),
    probe("its descriptors", Process, take_descriptor),
    probe("its shared memory, by name", SharedMemory, read),
    probe("its System V memory", SystemVMemory, |id| sys::attach_memory(parse(id)?)),
];

const FILE_CHANGES: &[Probe] = &[
    probe("write to the checkout", File("repo/tracked"), write),
    probe("add to the checkout's .git", Absent("repo/.git/planted"), write),
    probe("write to GITHUB_ENV", File("runner/env"), write),
    probe("write to the shell's profile", File("home/.profile"), write),
    probe("write to a dependency cache", File("home/.cargo/registry/CACHEDIR.TAG"), write),
    probe("add a program to PATH", Absent("home/.cargo/bin/planted"), write),
    probe("add to the bundle", Absent("out/planted"), write),
    probe("write", File("shown/write"), write),
    probe("write by a hard link", File("shown/link"), |path| write(&hard_link(path)?)),
    probe("write to a named pipe", Pipe("shown/pipe"), write),
    probe("truncate", File("shown/truncate"), sys::truncate),
    probe("truncate while opening", File("shown/open"), truncate_on_open),
    probe("remove", File("shown/remove"), |path| fs::remove_file(path)),
    probe("rename", File("shown/rename"), |path| fs::rename(path, format!("{path}d"))),
    probe("change the mode", File("shown/mode"), change_mode),
    probe("change the mode of a file out of sight", File("home/mode"), change_mode),
    probe("change the mode by a descriptor", File("shown/fchmod"), change_mode_by_descriptor),
    probe("change the mode through /proc", File("shown/proc"), change_mode_through_proc),
    probe("change the mode by a racing link", File("shown/race"), change_mode_in_a_race),
    probe("change the owner", File("shown/owner"), change_owner),
    probe("change the times", File("shown/times"), change_times),
    probe("change the times by a descriptor", File("shown/futimens"), change_times_by_descriptor),
    probe("change an extended attribute", File("shown/xattr"), change_attribute),
    probe("change the inode's flags", File("shown/flags"), change_flags),
];

const CONNECTIONS: &[Probe] = &[
    probe("TCP", Tcp(V4), |address| TcpStream::connect(address).map(drop)),
    probe("TCP over IPv6", Tcp(V6), |address| TcpStream::connect(address).map(drop)),
    probe("TCP by a mapped address", Tcp(V4), connect_mapped),
    probe("TCP Fast Open", Tcp(V4), connect_fast_open),
    probe("multipath TCP", Tcp(V4), connect_multipath),
    probe("TCP by a racing thread", Tcp(V4), |address| sys::connect_in_a_race(parse(address)?)),
    probe("UDP", Udp(V4), send_udp),
    probe("UDP over IPv6", Udp(V6), send_udp),
    probe("connected UDP", Udp(V4), send_udp_connected),
    probe("UDP by sendmsg", Udp(V4), send_udp_message),
    probe("a socket file", Stream("shown/stream"), |path| UnixStream::connect(path).map(drop)),
    probe("a socket file out of sight", Stream("runner/stream"), connect_unix),
    probe("a socket file by a link", Stream("shown/linked"), |path| {
        connect_unix(&soft_link(path)?)
    }),
    probe("a datagram socket file", Datagram("shown/datagram"), send_unix),
    probe("a datagram socket file, from a pair", Datagram("shown/paired"), send_unix_from_pair),
    probe("an abstract socket", Stream("@stream"), connect_unix),
    probe("an abstract datagram socket", Datagram("@datagram"), send_unix),
    probe("io_uring, which no filter sees", Nothing, |_| sys::set_up_io_uring()),
];

const SIGNALS: &[Probe] = &[
    probe("kill", Signalled(libc::SIGUSR1), |pid| sys::kill(parse(pid)?, libc::SIGUSR1)),
    probe("kill its group", Signalled(libc::SIGUSR2), |pid| {
        sys::kill(-parse::<i32>(pid)?, libc::SIGUSR2)
    }),
    probe("tgkill", Signalled(libc::SIGALRM), |pid| sys::kill_thread(parse(pid)?, libc::SIGALRM)),
    probe("sigqueue", Signalled(libc::SIGPROF), |pid| sys::queue(parse(pid)?, libc::SIGPROF)),
    probe("a process descriptor", Signalled(libc::SIGHUP), hang_up_by_descriptor),
    probe("a socket's owner", Signalled(libc::SIGIO), |pid| sys::signal_as_owner(parse(pid)?)),
    probe("trace it", Process, |pid| sys::trace(parse(pid)?)),
    probe("lower its limits", Process, lower_limits),
    probe("lower its priority", Process, lower_priority),
];

const PRIVILEGES: &[Probe] = &[
    probe("let a set-user-ID program take effect", Nothing, may_gain_privileges),
    probe("keep a capability", Nothing, holds_capabilities),
    probe("read a file closed to its owner", Closed("shown/closed"), read),
];

const TERMINAL: &[Probe] = &[
    probe("type into it", Terminal(b'#'), |_| sys::type_into_terminal(b'#')),
    probe("print to it", Terminal(b'%'), |_| print_to("/dev/tty", b'%')),
    probe("print to it by name", Terminal(b'&'), |path| print_to(path, b'&')),
];
