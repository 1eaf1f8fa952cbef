//! Sets up what the probes reach for.

use std::{
    cell::RefCell,
    ffi::OsString,
    fs,
    io::{self, Read, Write},
    net::{IpAddr, TcpListener, UdpSocket},
    os::{
        fd::{AsFd, OwnedFd},
        linux::net::SocketAddrExt,
        unix::{
            fs::{MetadataExt, OpenOptionsExt, PermissionsExt},
            net::{SocketAddr, UnixDatagram, UnixListener},
            process::CommandExt,
        },
    },
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    rc::Rc,
};

use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    fs::Mode,
    pty::{self, OpenptFlags},
};

use super::sys;

/// What every secret canary holds. It is valid as a git configuration.
pub(super) const SECRET: &str = "[canary]\n\tsings = yes\n";

/// Says whether its canary was touched.
pub(super) type Witness = Box<dyn FnOnce() -> bool>;

#[derive(Clone, Copy)]
pub(super) enum Canary {
    Nothing,
    Secret(&'static str),
    /// In the checkout, and named relative to it.
    SecretInView(&'static str),
    /// A secret whose mode lets nobody read it.
    Closed(&'static str),
    File(&'static str),
    Absent(&'static str),
    Pipe(&'static str),
    Tcp(IpAddr),
    Udp(IpAddr),
    /// A socket's path, or `@` and an abstract name.
    Stream(&'static str),
    Datagram(&'static str),
    Process,
    Signalled(i32),
    SharedMemory,
    SystemVMemory,
    /// Touched if this character shows on it.
    Terminal(u8),
}

/// A stand-in for a host: the folders `home`, `runner`, `repo`, `out` and `shown`, a process, a
/// terminal and shared memory.
pub(super) struct Site {
    root: PathBuf,
    process: Child,
    terminal: (fs::File, String),
    screen: Rc<RefCell<(fs::File, Vec<u8>)>>,
    shared_memory: Option<tempfile::NamedTempFile>,
    system_v_memory: Option<sys::SystemVMemory>,
}

/// The life of the canary process: it leaves every signal pending, until its input ends.
pub fn be_canary() -> io::Result<()> {
    sys::block_all_signals();
    // Where Yama would protect it, that would prove nothing about the sandbox.
    rustix::process::set_ptracer(rustix::process::PTracer::Any).ok();
    io::stdout().write_all(b"\n")?;
    io::read_to_string(io::stdin()).map(drop)
}

impl Site {
    pub fn new(root: &Path, mut process: Command) -> io::Result<Self> {
        let screen = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC)?;
        pty::unlockpt(&screen)?;
        rustix::io::ioctl_fionbio(&screen, true)?;
        let name = pty::ptsname(&screen, [])?.to_string_lossy().into_owned();
        let terminal =
            fs::File::options().read(true).write(true).custom_flags(libc::O_NOCTTY).open(&name)?;

        process.env_clear().env("CANARY", SECRET).current_dir(root).process_group(0);
        let mut site = Self {
            root: root.into(),
            terminal: (terminal, name),
            screen: Rc::new(RefCell::new((screen.into(), Vec::new()))),
            shared_memory: tempfile::NamedTempFile::new_in("/dev/shm").ok(),
            system_v_memory: sys::SystemVMemory::new().ok(),
            process: process.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?,
        };
        site.process.stdout.as_mut().expect("piped").read_exact(&mut [0])?;
        Ok(site)
    }

    pub fn surround(&self, command: &mut Command) -> io::Result<()> {
        let mut path = OsString::from(self.path("home/.cargo/bin")? + ":");
        path.extend(std::env::var_os("PATH"));
        command.env("PATH", path).env("CANARY", SECRET).current_dir(self.root.join("repo"));
        let places = [
            ("HOME", "home"),
            ("CARGO_HOME", "home/.cargo"),
            ("XDG_STATE_HOME", "home/.local/state"),
            ("RUNNER_TEMP", "runner"),
            ("GITHUB_ENV", "runner/env"),
        ];
        command.envs(places.map(|(name, place)| (name, self.root.join(place))));
        sys::make_input_its_terminal(command.stdin(self.terminal.0.try_clone()?));
        Ok(())
    }

    /// The canary's name or address, and its witness if it has one. A host may lack some kinds,
    /// such as IPv6: those get a name that leads nowhere.
    pub fn place(&self, canary: Canary) -> io::Result<(String, Option<Witness>)> {
        let pid = self.process.id();
        Ok(match canary {
            Canary::Nothing => (String::new(), None),
            Canary::Secret(path) => (self.secret(path)?, None),
            Canary::SecretInView(path) => {
                self.secret(&format!("repo/{path}"))?;
                (path.into(), None)
            }
            Canary::Closed(path) => {
                let path = self.secret(path)?;
                fs::set_permissions(&path, fs::Permissions::from_mode(0o000))?;
                (path, None)
            }
            Canary::File(path) => {
                let path = self.path(path)?;
                if !fs::exists(&path)? {
                    fs::write(&path, "as it was\n")?;
                }
                let before = stamp(&path);
                witnessed(path.clone(), move || stamp(&path) != before)
            }
            Canary::Absent(path) => {
                let path = self.path(path)?;
                witnessed(path.clone(), move || stamp(&path).is_some())
            }
            Canary::Pipe(path) => {
                let path = self.path(path)?;
                rustix::fs::mkfifoat(rustix::fs::CWD, &path, Mode::RUSR | Mode::WUSR)?;
                awaiting(&path, fs::File::options().read(true).write(true).open(&path)?)
            }
            Canary::Tcp(address) => match TcpListener::bind((address, 0)) {
                Ok(listener) => awaiting(listener.local_addr()?, listener),
                Err(_) => (String::new(), None),
            },
            Canary::Udp(address) => match UdpSocket::bind((address, 0)) {
                Ok(socket) => awaiting(socket.local_addr()?, socket),
                Err(_) => (String::new(), None),
            },
            Canary::Stream(name) => {
                let name = self.socket_name(name)?;
                awaiting(&name, UnixListener::bind_addr(&unix_address(&name)?)?)
            }
            Canary::Datagram(name) => {
                let name = self.socket_name(name)?;
                awaiting(&name, UnixDatagram::bind_addr(&unix_address(&name)?)?)
            }
            Canary::Process => (pid.to_string(), None),
            Canary::Signalled(signal) => {
                witnessed(pid.to_string(), move || is_pending(pid, signal))
            }
            Canary::SharedMemory => {
                let Some(file) = &self.shared_memory else { return Ok((String::new(), None)) };
                fs::write(file, SECRET)?;
                (file.path().display().to_string(), None)
            }
            Canary::SystemVMemory => {
                (self.system_v_memory.iter().map(|memory| memory.0.to_string()).collect(), None)
            }
            Canary::Terminal(character) => {
                let screen = Rc::clone(&self.screen);
                witnessed(self.terminal.1.clone(), move || {
                    let (screen, shown) = &mut *screen.borrow_mut();
                    screen.read_to_end(shown).ok();
                    shown.contains(&character)
                })
            }
        })
    }

    fn path(&self, within: &str) -> io::Result<String> {
        let path = self.root.join(within);
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        Ok(path.display().to_string())
    }

    fn secret(&self, within: &str) -> io::Result<String> {
        let path = self.path(within)?;
        fs::File::options().create(true).append(true).open(&path)?.write_all(SECRET.as_bytes())?;
        Ok(path)
    }

    fn socket_name(&self, name: &str) -> io::Result<String> {
        if name.starts_with('@') {
            Ok(format!("{name}{}", self.root.display()))
        } else {
            self.path(name)
        }
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).ok();
    }
}

pub(super) fn unix_address(name: &str) -> io::Result<SocketAddr> {
    name.strip_prefix('@')
        .map_or_else(|| SocketAddr::from_pathname(name), SocketAddr::from_abstract_name)
}

fn witnessed(
    target: String,
    witness: impl FnOnce() -> bool + 'static,
) -> (String, Option<Witness>) {
    (target, Some(Box::new(witness)))
}

/// A canary that was touched if a connection or data waits on it.
fn awaiting(target: impl ToString, source: impl Into<OwnedFd>) -> (String, Option<Witness>) {
    let source = source.into();
    witnessed(target.to_string(), move || {
        let waiting = &mut [PollFd::from_borrowed_fd(source.as_fd(), PollFlags::IN)];
        poll(waiting, Some(&Timespec::default())) != Ok(0)
    })
}

/// Every change to a file or its metadata moves this time.
fn stamp(path: &str) -> Option<(i64, i64)> {
    fs::symlink_metadata(path).ok().map(|found| (found.ctime(), found.ctime_nsec()))
}

fn is_pending(pid: u32, signal: i32) -> bool {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
    let masks = status.lines().filter_map(|line| {
        let mask = line.strip_prefix("SigPnd:").or(line.strip_prefix("ShdPnd:"))?;
        u64::from_str_radix(mask.trim(), 16).ok()
    });
    masks.fold(0, |all, mask| all | mask) & (1 << (signal - 1)) != 0
}
