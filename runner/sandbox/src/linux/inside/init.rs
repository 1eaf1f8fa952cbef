//! Builds the sandbox, then answers its owner and clients until it is told to stop.

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;

use rustix::event::PollFlags;
use rustix::fs::CWD;
use rustix::process::{DumpableBehavior, Signal};
use rustix::thread::{CapabilitySet, CapabilitySets};

use super::commands::Commands;
use super::meters::Meter;
use super::shared::Shared;
use super::usage::Usage;
use super::{advice, keeper, namespaces, processes, take_over};
use crate::error::Doing;
use crate::linux::channel::{Channel, ready};
use crate::linux::wire::{News, Opening, Reply, Request, Setup, SignalAll};
use crate::linux::{files, sys};
use crate::{Error, Tier};

const TALKING: &str = "talk to the sandbox's owner";

struct Init {
    shared: Arc<Shared>,
    commands: Commands,
}

pub fn run(children: &OwnedFd) -> Result<(), Error> {
    withdraw()?;
    let control = take_over(io::stdin()).doing(TALKING)?;
    let requests = take_over(io::stdout()).doing(TALKING)?;

    let (setup, _): (Setup, _) = control.receive().doing(TALKING)?;
    let scratch = files::open_folder(CWD, &setup.scratch).doing("open the scratch folder")?;
    match setup.tier {
        Tier::Full => namespaces::build(&setup)?,
        Tier::Basic => keeper::adopt_orphans()?,
    }
    let shared = Arc::new(Shared::new(setup, take_over(io::stdin()).doing(TALKING)?));
    let proxy = listen(&shared).doing("listen on loopback")?;
    control.send(&News::Ready, &[proxy.as_fd()]).doing(TALKING)?;
    drop(proxy);

    let (opening, _) = control.receive().doing(TALKING)?;
    let mut init = Init::open(shared, opening, scratch)?;
    control.send(&News::Open, &[]).doing(TALKING)?;
    init.serve(&control, &requests, children).doing("serve commands")
}

/// What can be done before the plan arrives.
fn withdraw() -> Result<(), Error> {
    // Landlock's rules take hundreds of descriptors. Once there are threads, the kernel sleeps for
    // an RCU grace period, some 10 ms, each time that it doubles their table.
    let _ = rustix::io::fcntl_dupfd_cloexec(io::stdin(), 1023);
    // Should the host run out of memory after all, the sandbox is the first to go.
    let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
    rustix::process::set_dumpable_behavior(DumpableBehavior::NotDumpable).doing("hide memory")?;
    rustix::process::setsid().map(drop).doing("leave the terminal")
}

impl Init {
    fn open(shared: Arc<Shared>, opening: Opening, scratch: OwnedFd) -> Result<Self, Error> {
        let setup = &shared.setup;
        let mut writable = setup.writable.clone();
        if opening.writable {
            writable.push(setup.view.clone());
        } else if setup.tier == Tier::Full {
            sys::make_read_only(&setup.view).doing("make the view read-only")?;
        }
        drop_capabilities(setup).doing("drop capabilities")?;

        let watch = |usage| Meter::start(usage, Arc::clone(&shared)).doing("start a thread");
        watch(Usage::Processes)?;
        watch(Usage::Memory)?;
        let disk = watch(Usage::Disk(scratch))?;
        let commands = Commands::new(Arc::clone(&shared), opening.env, writable, disk);
        Ok(Self { shared, commands: commands.doing("apply Landlock and seccomp")? })
    }

    fn serve(
        &mut self,
        control: &Channel,
        requests: &Channel,
        children: &OwnedFd,
    ) -> io::Result<()> {
        loop {
            let (pids, clients): (Vec<_>, Vec<_>) = self.commands.clients().unzip();
            let own = [control.as_fd(), requests.as_fd(), children.as_fd()];
            let fds = own.into_iter().chain(clients).map(|fd| (fd, PollFlags::IN));
            let events = ready(&fds.collect::<Vec<_>>(), None)?;
            let [from_owner, from_new_client, from_child, ref from_clients @ ..] = events[..]
            else {
                unreachable!("each descriptor has an answer")
            };
            for (pid, _) in pids.into_iter().zip(from_clients).filter(|(_, spoke)| **spoke) {
                self.commands.hear_client(pid);
            }
            if from_owner {
                let Ok((SignalAll(signal), _)) = control.receive() else { break };
                if let Some(signal) = Signal::from_named_raw(signal) {
                    processes::signal_all(signal, None);
                }
            }
            if from_new_client {
                let Ok(client) = requests.accept() else { break };
                // A client that has gone needs no answer.
                let _ = self.answer(client);
            }
            if from_child {
                keeper::forget_signals(children);
                self.commands.reap();
            }
        }
        // The keeper is thorough about this, but it may have been killed.
        processes::signal_all(Signal::KILL, None);
        Ok(())
    }

    fn answer(&mut self, client: Channel) -> io::Result<()> {
        match client.receive()? {
            (Request::Spawn(order), streams) => self.commands.start(order, streams, client),
            (Request::Listen, _) => match listen(&self.shared) {
                Ok(listener) => client.send(&Reply::Listening, &[listener.as_fd()]),
                Err(error) => client.send(&Reply::Failed(error.to_string()), &[]),
            },
            (Request::Explain(complaints), _) => {
                let Shared { setup, refusals, .. } = &*self.shared;
                let explain = |complaint| advice::explain(setup, &self.commands.places, complaint);
                let causes: Vec<_> = complaints.iter().filter_map(explain).collect();
                client.send(&Reply::Explained(refusals.report(&causes)), &[])
            }
        }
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
