//! Starts commands, and tells their clients how they ended.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use rustix::event::PollFlags;
use rustix::io::Errno;
use rustix::process::{Pid, Resource, Rlimit, Signal, WaitOptions};

use super::cell::Cell;
use super::meters::{self, Meter};
use super::places::{Place, Places};
use super::refusals::Refusal;
use super::shared::Shared;
use crate::linux::channel::{Channel, ready};
use crate::linux::sys;
use crate::linux::wire::{Reply, Spawn};
use crate::{Exit, Program};

pub struct Commands {
    shared: Arc<Shared>,
    env: Vec<(OsString, OsString)>,
    writable: Vec<PathBuf>,
    pub places: Places,
    limits: Vec<(Resource, Rlimit)>,
    /// For all but those that run apart.
    cell: Cell,
    disk: Arc<Meter>,
    running: HashMap<Pid, Started>,
}

struct Started {
    /// `None` once the client has lost interest.
    client: Option<Channel>,
    stderr: OwnedFd,
}

impl Commands {
    pub fn new(
        shared: Arc<Shared>,
        env: Vec<(OsString, OsString)>,
        writable: Vec<PathBuf>,
        disk: Arc<Meter>,
    ) -> io::Result<Self> {
        let mut limits = meters::backstops(shared.setup.wanted_limits);
        // Landlock's rules take a descriptor each. Commands get the limit back as it was.
        let files = rustix::process::getrlimit(Resource::Nofile);
        let most = Rlimit { current: files.maximum, ..files };
        let _ = rustix::process::setrlimit(Resource::Nofile, most);
        limits.push((Resource::Nofile, files));

        let cell = Cell::start(Arc::clone(&shared), writable.clone())?;
        let places = Places::new(&shared.setup, &writable);
        Ok(Self { shared, env, writable, places, limits, cell, disk, running: HashMap::new() })
    }

    /// Fails only if `client` cannot be told how it went.
    pub fn start(
        &mut self,
        order: Spawn,
        streams: Vec<OwnedFd>,
        client: Channel,
    ) -> io::Result<()> {
        match self.spawn(order, streams) {
            Ok((pid, stderr)) => {
                let sent = client.send(&Reply::Started, &[]);
                self.running.insert(pid, Started { client: Some(client), stderr });
                sent
            }
            Err(error) => client.send(&Reply::Failed(error.to_string()), &[]),
        }
    }

    fn spawn(&self, order: Spawn, streams: Vec<OwnedFd>) -> io::Result<(Pid, OwnedFd)> {
        let setup = &self.shared.setup;
        let (program, arguments) = match order.program {
            Program::Shell(script) => ("bash".into(), vec!["-c".into(), script]),
            Program::Argv(words) if words.is_empty() => Err(io::ErrorKind::InvalidInput)?,
            Program::Argv(mut words) => (words.remove(0).into(), words),
            Program::Own(arguments) => (setup.own_binary.clone(), arguments),
        };
        let mut streams = streams.into_iter();
        let (stdout, stderr) = streams.next().zip(streams.next()).ok_or(Errno::MFILE)?;
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&setup.view).env_clear().envs(self.env.iter().cloned());
        command.stdout(stdout).stderr(stderr.try_clone()?);
        command.stdin(streams.next().map_or_else(Stdio::null, Stdio::from));
        sys::start_in_own_session(&mut command, self.limits.clone());
        let own_cell = order.apart.then(|| self.set_apart(&mut command)).transpose()?;
        command.envs(order.env);
        Ok((own_cell.as_ref().unwrap_or(&self.cell).spawn(command)?, stderr))
    }

    /// A cell of its own, with a new home, and no program on its `PATH` that others can replace.
    fn set_apart(&self, command: &mut Command) -> io::Result<Cell> {
        let setup = &self.shared.setup;
        let home = tempfile::Builder::new().prefix("home-").tempdir_in(&setup.apart)?.keep();
        let search = self.env.iter().rfind(|(name, _)| name == "PATH").map(|(_, value)| value);
        let is_fixed = |folder: &PathBuf| self.places.of(folder) == Place::ReadOnly;
        let search = search.into_iter().flat_map(std::env::split_paths).filter(is_fixed);
        let search = std::env::join_paths(search).map_err(io::Error::other)?;
        command.env("HOME", &home).env("TMPDIR", &home).env("PATH", search);
        Cell::start(Arc::clone(&self.shared), [&self.writable[..], &[home]].concat())
    }

    pub fn clients(&self) -> impl Iterator<Item = (Pid, BorrowedFd<'_>)> {
        let running = self.running.iter();
        running.filter_map(|(&pid, started)| Some((pid, started.client.as_ref()?.as_fd())))
    }

    /// Any message kills the command. A client that hangs up leaves it running.
    pub fn hear_client(&mut self, pid: Pid) {
        let client = &mut self.running.get_mut(&pid).expect("nothing was reaped since").client;
        if client.as_ref().is_some_and(|client| client.receive::<()>().is_ok()) {
            let _ = rustix::process::kill_process_group(pid, Signal::KILL);
        } else {
            *client = None;
        }
    }

    pub fn reap(&mut self) {
        while let Ok(Some((pid, status))) = rustix::process::wait(WaitOptions::NOHANG) {
            let signalled = status.terminating_signal().map(|signal| 128 + signal);
            let Some(code) = status.exit_status().or(signalled) else {
                // It asked to be traced by its parent.
                let _ = rustix::process::kill_process(pid, Signal::KILL);
                continue;
            };
            let Some(Started { client, stderr }) = self.running.remove(&pid) else { continue };
            self.disk.check();
            self.report_refusals(pid, code, stderr);
            if let Some(client) = client {
                let _ = client.send(&Reply::Exited(Exit { code }), &[]);
            }
        }
    }

    fn report_refusals(&self, command: Pid, code: i32, stderr: OwnedFd) {
        let refusals = &self.shared.refusals;
        let mut met = refusals.take(command);
        if code == 128 + libc::SIGXFSZ {
            met.push(Refusal::new("a file that large".into(), "--max-disk sets the limit"));
        }
        if code != 0 && !met.is_empty() {
            write_if_room(&stderr, &refusals.report(&met));
        } else if let Some(lost) = met.into_iter().find(Refusal::is_of_temporary_file) {
            // A script without `set -e` goes on without its file, and the user has to know.
            refusals.report(&[lost]);
        }
    }
}

/// A few lines fit in any pipe that has room at all, so this never waits for a reader.
fn write_if_room(stream: &OwnedFd, lines: &str) {
    if ready(&[(stream.as_fd(), PollFlags::OUT)], Some(Duration::ZERO)).is_ok_and(|room| room[0]) {
        let _ = rustix::io::write(stream, lines.as_bytes());
    }
}
