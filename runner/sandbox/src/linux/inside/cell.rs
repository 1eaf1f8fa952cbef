//! A Landlock domain and a seccomp filter, shared by the commands that are started in it.
//!
//! Both bind one thread and what it starts. So a cell is two threads of the init: a supervisor,
//! and within its domain a thread that starts commands.

use std::io;
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::Builder;

use rustix::process::Pid;

use super::landlock::{Grants, Role};
use super::shared::Shared;
use super::supervisor::{Filter, Supervisor};
use crate::linux::sys;

type Order = (Command, Sender<io::Result<Pid>>);

pub struct Cell(Sender<Order>);

impl Cell {
    pub fn start(shared: Arc<Shared>, writable: Vec<PathBuf>) -> io::Result<Self> {
        let (orders, inbox) = mpsc::channel();
        let (tell, confined) = mpsc::channel();
        let filter = Filter::new(&shared.setup);
        Builder::new().spawn(move || match confine(&shared, &writable, &filter, inbox) {
            Ok(listener) => {
                let _ = tell.send(Ok(()));
                Supervisor::new(shared, &writable, listener).serve(&filter);
            }
            Err(error) => drop(tell.send(Err(error))),
        })?;
        confined.recv().map_err(io::Error::other)?.map(|()| Self(orders))
    }

    pub fn spawn(&self, command: Command) -> io::Result<Pid> {
        let (tell, started) = mpsc::channel();
        self.0.send((command, tell)).map_err(|_| io::ErrorKind::BrokenPipe)?;
        started.recv().map_err(io::Error::other)?
    }
}

fn confine(
    shared: &Shared,
    writable: &[PathBuf],
    filter: &Filter,
    orders: Receiver<Order>,
) -> io::Result<OwnedFd> {
    let grants = Grants::new(&shared.setup, writable);
    grants.enforce(Role::Supervisor).map_err(io::Error::other)?;
    let program = filter.compile();
    let (tell, filtered) = mpsc::channel();
    Builder::new().spawn(move || {
        let restricted = grants.enforce(Role::Command).map_err(io::Error::other);
        drop(grants);
        let listener = restricted.and_then(|()| Ok(sys::install_filter(&program)?));
        let confined = listener.is_ok();
        let _ = tell.send(listener);
        for (mut command, tell) in orders.iter().take_while(|_| confined) {
            let _ = tell.send(command.spawn().map(|child| Pid::from_child(&child)));
        }
    })?;
    filtered.recv().map_err(io::Error::other)?
}
