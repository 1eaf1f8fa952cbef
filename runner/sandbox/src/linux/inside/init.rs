//! Builds the sandbox, then starts commands and reaps processes until it is told to stop.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::os::fd::{AsFd, OwnedFd};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use rustix::event::PollFlags;
use rustix::fs::CWD;
use rustix::process::{DumpableBehavior, Pid, Resource, Rlimit, Signal, WaitOptions};
use rustix::thread::{CapabilitySet, CapabilitySets};

use super::cell::Cell;
use super::meters::{self, Meter};
use super::refusals::Refusal;
use super::shared::{Place, Shared};
use super::{keeper, namespaces, processes, take_over};
use crate::error::Doing;
use crate::linux::channel::{Channel, ready};
use crate::linux::wire::{News, Opening, Reply, Request, Setup, SignalAll};
use crate::linux::{files, sys};
use crate::{Error, Exit, Program, Tier};

struct Init {
    shared: Arc<Shared>,
    env: Vec<(OsString, OsString)>,
    writable: Vec<PathBuf>,
    limits: Vec<(Resource, Rlimit)>,
    cell: Cell,
    disk: Arc<Meter>,
    commands: HashMap<Pid, Started>,
}

struct Started {
    /// `None` once the client has lost interest.
    client: Option<Channel>,
    stderr: OwnedFd,
}

pub fn run(setup: Setup, children: OwnedFd) -> Result<(), Error> {
    reserve_descriptors();
    let talking = "talk to the sandbox's owner";
    let control = take_over(io::stdin()).doing(talking)?;
    let requests = take_over(io::stdout()).doing(talking)?;
    let scratch = files::open_folder(CWD, &setup.scratch).doing("open the scratch folder")?;
    // Should the host run out of memory after all, the sandbox is the first to go.
    let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
    rustix::process::set_dumpable_behavior(DumpableBehavior::NotDumpable).doing("hide memory")?;
    rustix::process::setsid().doing("leave the terminal")?;
    match setup.tier {
        Tier::Full => namespaces::build(&setup)?,
        Tier::Basic => keeper::adopt_orphans()?,
    }
    let shared = Arc::new(Shared::new(setup, take_over(io::stdin()).doing(talking)?));
    let proxy = listen(&shared).doing("listen on loopback")?;
    control.send(&News::Ready, &[proxy.as_fd()]).doing(talking)?;
    drop(proxy);

    let (opening, _) = control.receive().doing(talking)?;
    let mut init = Init::open(shared, opening, scratch)?;
    control.send(&News::Open, &[]).doing(talking)?;
    init.serve(&control, &requests, &children).doing("serve commands")
}

impl Init {
    fn open(shared: Arc<Shared>, opening: Opening, scratch: OwnedFd) -> Result<Self, Error> {
        let setup = &shared.setup;
        let mut writable = setup.writable.clone();
        if opening.writable {
            writable.push(setup.view.clone());
        } else if setup.tier == Tier::Full {
            namespaces::make_read_only(&setup.view).doing("make the view read-only")?;
        }
        drop_capabilities(setup).doing("drop capabilities")?;
        let mut limits = meters::backstops(setup.wanted_limits);
        // Landlock's rules take a descriptor each. Commands get the limit back as it was.
        let files = rustix::process::getrlimit(Resource::Nofile);
        let most = Rlimit { current: files.maximum, ..files };
        let _ = rustix::process::setrlimit(Resource::Nofile, most);
        limits.push((Resource::Nofile, files));

        let disk = Arc::new(Meter::disk(setup, scratch));
        let others = [Meter::processes(setup.limits.processes), Meter::memory(setup)];
        for meter in others.map(Arc::new).into_iter().chain([Arc::clone(&disk)]) {
            let shared = Arc::clone(&shared);
            std::thread::Builder::new()
                .spawn(move || meter.watch(&shared))
                .doing("start a thread")?;
        }
        let cell = Cell::start(Arc::clone(&shared), writable.clone());
        let cell = cell.doing("apply Landlock and seccomp")?;
        Ok(Self {
            shared,
            env: opening.env,
            writable,
            limits,
            cell,
            disk,
            commands: HashMap::new(),
        })
    }

    fn serve(
        &mut self,
        control: &Channel,
        requests: &Channel,
        children: &OwnedFd,
    ) -> io::Result<()> {
        loop {
            let (pids, clients): (Vec<Pid>, Vec<_>) = (self.commands.iter())
                .filter_map(|(pid, started)| Some((pid, started.client.as_ref()?.as_fd())))
                .unzip();
            let fds =
                [control.as_fd(), requests.as_fd(), children.as_fd()].into_iter().chain(clients);
            let events = ready(&fds.map(|fd| (fd, PollFlags::IN)).collect::<Vec<_>>(), None)?;
            for (pid, _) in pids.into_iter().zip(&events[3..]).filter(|(_, spoke)| **spoke) {
                self.hear_client(pid);
            }
            if events[0] {
                let Ok((SignalAll(signal), _)) = control.receive() else { break };
                if let Some(signal) = Signal::from_named_raw(signal) {
                    processes::signal_all(signal, None);
                }
            }
            if events[1] {
                let Ok(client) = requests.accept() else { break };
                // A client that has gone needs no answer.
                let _ = self.answer(client);
            }
            if events[2] {
                keeper::forget_signals(children);
                self.reap();
            }
        }
        // The keeper is thorough about this, but it may have been killed.
        processes::signal_all(Signal::KILL, None);
        Ok(())
    }

    fn answer(&mut self, client: Channel) -> io::Result<()> {
        let failed = |error: io::Error| client.send(&Reply::Failed(error.to_string()), &[]);
        match client.receive()? {
            (Request::Spawn { program, env, apart }, streams) => {
                match self.spawn(program, env, apart, streams) {
                    Ok((pid, stderr)) => {
                        let sent = client.send(&Reply::Started, &[]);
                        self.commands.insert(pid, Started { client: Some(client), stderr });
                        sent
                    }
                    Err(error) => failed(error),
                }
            }
            (Request::Listen, _) => listen(&self.shared).map_or_else(failed, |listener| {
                client.send(&Reply::Listening, &[listener.as_fd()])
            }),
            (Request::Explain(complaints), _) => client
                .send(&Reply::Explained(self.shared.explain(&complaints, &self.writable)), &[]),
        }
    }

    fn spawn(
        &self,
        program: Program,
        env: Vec<(String, String)>,
        apart: bool,
        streams: Vec<OwnedFd>,
    ) -> io::Result<(Pid, OwnedFd)> {
        let setup = &self.shared.setup;
        let (program, arguments) = match program {
            Program::Shell(script) => ("bash".into(), vec!["-c".into(), script]),
            Program::Argv(words) if words.is_empty() => Err(io::ErrorKind::InvalidInput)?,
            Program::Argv(mut words) => (words.remove(0).into(), words),
            Program::Own(arguments) => (setup.own_binary.clone(), arguments),
        };
        let mut streams = streams.into_iter();
        let (stdout, stderr) =
            streams.next().zip(streams.next()).ok_or(rustix::io::Errno::MFILE)?;
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&setup.view).env_clear().envs(self.env.iter().cloned());
        command.stdout(stdout).stderr(stderr.try_clone()?);
        command.stdin(streams.next().map_or_else(Stdio::null, Stdio::from));
        sys::start_in_own_session(&mut command, self.limits.clone());
        let own_cell = apart.then(|| self.set_apart(&mut command)).transpose()?;
        command.envs(env);
        Ok((own_cell.as_ref().unwrap_or(&self.cell).spawn(command)?, stderr))
    }

    /// A cell of its own, with a new home, and no program on its `PATH` that others can replace.
    fn set_apart(&self, command: &mut Command) -> io::Result<Cell> {
        let setup = &self.shared.setup;
        let home = tempfile::Builder::new().prefix("home-").tempdir_in(&setup.apart)?.keep();
        let search = self.env.iter().rfind(|(name, _)| name == "PATH").map(|(_, value)| value);
        let is_fixed =
            |folder: &PathBuf| self.shared.place(folder, &self.writable) == Place::ReadOnly;
        let search = search.into_iter().flat_map(std::env::split_paths).filter(is_fixed);
        let search = std::env::join_paths(search).map_err(io::Error::other)?;
        command.env("HOME", &home).env("TMPDIR", &home).env("PATH", search);
        Cell::start(Arc::clone(&self.shared), [&self.writable[..], &[home]].concat())
    }

    fn hear_client(&mut self, pid: Pid) {
        let client = &mut self.commands.get_mut(&pid).expect("nothing was reaped since").client;
        if client.as_ref().is_some_and(|client| client.receive::<()>().is_ok()) {
            let _ = rustix::process::kill_process_group(pid, Signal::KILL);
        } else {
            *client = None;
        }
    }

    fn reap(&mut self) {
        while let Ok(Some((pid, status))) = rustix::process::wait(WaitOptions::NOHANG) {
            let signalled = status.terminating_signal().map(|signal| 128 + signal);
            let Some(code) = status.exit_status().or(signalled) else {
                // It asked to be traced by its parent.
                let _ = rustix::process::kill_process(pid, Signal::KILL);
                continue;
            };
            let Some(Started { client, stderr }) = self.commands.remove(&pid) else { continue };
            self.disk.check(&self.shared);
            let mut refusals = self.shared.refusals.take(pid);
            if code == 128 + libc::SIGXFSZ {
                refusals
                    .push(Refusal::new("a file that large".into(), "--max-disk sets the limit"));
            }
            if code != 0 && !refusals.is_empty() {
                write_if_room(&stderr, &self.shared.refusals.report(&refusals));
            } else if let Some(lost) = refusals.into_iter().find(Refusal::is_of_temporary_file) {
                // A script without `set -e` goes on without its file, and the user has to know.
                self.shared.refusals.report(&[lost]);
            }
            drop(stderr);
            let _ = client.map(|client| client.send(&Reply::Exited(Exit { code }), &[]));
        }
    }
}

/// Landlock's rules take hundreds. Once there are threads, the kernel sleeps for an RCU grace
/// period, some 10 ms, each time that it doubles the table.
fn reserve_descriptors() {
    const HIGHEST: i32 = 1023;
    let _ = rustix::io::fcntl_dupfd_cloexec(io::stdin(), HIGHEST);
}

/// A few lines fit in any pipe that has room at all, so this never waits for a reader.
fn write_if_room(stream: &OwnedFd, lines: &str) {
    if ready(&[(stream.as_fd(), PollFlags::OUT)], Some(Duration::ZERO)).is_ok_and(|room| room[0]) {
        let _ = rustix::io::write(stream, lines.as_bytes());
    }
}

fn listen(shared: &Shared) -> io::Result<TcpListener> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    shared.own(listener.as_fd())?;
    Ok(listener)
}

/// Root keeps none, but for what it takes to work on another user's checkout. Mounts and Landlock
/// bind it all the same.
fn drop_capabilities(setup: &Setup) -> rustix::io::Result<()> {
    let kept = match setup.tier {
        _ if !setup.foreign_owner => CapabilitySet::empty(),
        Tier::Full => CapabilitySet::DAC_OVERRIDE | CapabilitySet::FOWNER,
        Tier::Basic => CapabilitySet::DAC_READ_SEARCH,
    } & rustix::thread::capabilities(None)?.permitted;
    rustix::thread::set_no_new_privs(true)?;
    // With no new privileges this is only a second lock, and an ordinary user may not turn it.
    for capability in (0..64).map(|bit| CapabilitySet::from_bits_retain(1 << bit)) {
        if !kept.contains(capability) {
            let _ = rustix::thread::remove_capability_from_bounding_set(capability);
        }
    }
    let sets =
        CapabilitySets { effective: kept, permitted: kept, inheritable: CapabilitySet::empty() };
    rustix::thread::set_capabilities(None, sets)
}
