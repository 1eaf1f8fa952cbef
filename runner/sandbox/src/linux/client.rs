//! Runs commands in a sandbox, from any thread or from the process behind a `Door`.

use std::io::{self, PipeReader, Read, Seek, Write};
use std::net::TcpListener;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rustix::event::PollFlags;
use rustix::fs::MemfdFlags;

use super::Door;
use super::channel::{Channel, hung_up, readable, ready};
use super::complaints::complaints;
use super::wire::{Reply, Request, Spawn};
use crate::error::Doing;
use crate::{Bounded, Command, Error, Exit, Program};

/// What a command's end looks like when the sandbox dies around it.
const KILLED: Exit = Exit { code: 128 + libc::SIGKILL };

const PIPE_BYTES: usize = 256 << 10;

#[derive(Clone, Debug)]
pub struct Client(Arc<Mutex<Route>>);

#[derive(Debug)]
struct Route {
    /// Brings each new sandbox's `requests`.
    door: Option<Channel>,
    requests: Option<Channel>,
}

impl Client {
    pub(super) fn new(requests: Channel) -> Self {
        Self(Arc::new(Mutex::new(Route { door: None, requests: Some(requests) })))
    }

    /// The client of whichever sandbox was last started with the `Door` that this process got.
    pub fn inherited() -> Result<Self, Error> {
        Ok(Self(Arc::new(Mutex::new(Route { door: Some(Door::inherited()?), requests: None }))))
    }

    pub fn spawn(&self, command: Command) -> Result<Child, Error> {
        let Command { program, env, stdin, stdout, stderr, apart } = command;
        let name = match &program {
            Program::Shell(_) => "bash".into(),
            Program::Argv(words) => format!("{:?}", words.first().map_or("", String::as_str)),
            Program::Own(_) => "patchlock".into(),
        };
        let streams: Vec<_> =
            [&stdout, &stderr].into_iter().chain(&stdin).map(AsFd::as_fd).collect();
        match self.ask(&Request::Spawn(Spawn { program, env, apart }), &streams)? {
            (Reply::Failed(reason), ..) => Err(Error::Spawn { program: name, reason }),
            (_, _, channel) => Ok(Child { channel, exit: Mutex::new(None) }),
        }
    }

    /// Runs `program` to its end, with standard output and error merged. It returns then even if
    /// a descendant still holds the pipe. `None` means that the time ran out and it was killed.
    pub fn run(
        &self,
        program: Program,
        input: &[u8],
        timeout: Duration,
        on_output: &mut dyn FnMut(&[u8]),
    ) -> Result<Option<Exit>, Error> {
        let (mut output, stdout) = io::pipe().doing("make a pipe")?;
        // Only a matter of speed: the command can go on printing while its output is redacted.
        let _ = rustix::pipe::fcntl_setpipe_size(&output, PIPE_BYTES);
        let stderr = stdout.try_clone().doing("make a pipe")?;
        let stdin =
            (!input.is_empty()).then(|| in_memory(input)).transpose().doing("pass input")?;
        let child = self.spawn(Command { stdin, ..Command::new(program, stdout, stderr) })?;

        let mut excerpt = Bounded::new(16 << 10);
        let mut deliver = |bytes: &[u8]| {
            let _ = excerpt.write(bytes);
            on_output(bytes);
        };
        let in_time = child.relay(&mut output, timeout, &mut deliver).doing("read output")?;
        if !in_time {
            child.kill();
        }
        let exit = child.wait(None)?;
        drain(output, &mut deliver).doing("read output")?;
        if exit.is_some_and(|exit| exit.code != 0) {
            self.explain(&excerpt.into_string(), on_output);
        }
        Ok(exit.filter(|_| in_time))
    }

    /// A listener that the sandbox's processes reach at `127.0.0.1` and its port.
    pub fn listen(&self) -> Result<TcpListener, Error> {
        match self.ask(&Request::Listen, &[])? {
            (Reply::Failed(reason), ..) => Err(io::Error::other(reason)).doing("listen"),
            (_, mut fds, _) => fds.pop().map(TcpListener::from).ok_or(Error::Stopped),
        }
    }

    fn explain(&self, output: &str, on_output: &mut dyn FnMut(&[u8])) {
        let complaints = complaints(output);
        if !complaints.is_empty()
            && let Ok((Reply::Explained(notes), ..)) = self.ask(&Request::Explain(complaints), &[])
            && !notes.is_empty()
        {
            on_output(notes.as_bytes());
        }
    }

    fn ask(
        &self,
        request: &Request,
        fds: &[BorrowedFd],
    ) -> Result<(Reply, Vec<OwnedFd>, Channel), Error> {
        let (ours, theirs) = Channel::pair().doing("reach the sandbox")?;
        let exchange = || {
            self.0.lock().unwrap().current()?.pass(&theirs)?;
            drop(theirs);
            ours.send(request, fds)?;
            ours.receive()
        };
        let (reply, fds) = exchange().map_err(|_| Error::Stopped)?;
        Ok((reply, fds, ours))
    }
}

impl Route {
    fn current(&mut self) -> io::Result<&Channel> {
        while let Some(door) = &self.door
            && readable(door, Some(Duration::ZERO))?
        {
            self.requests = Some(door.accept()?);
        }
        self.requests.as_ref().ok_or_else(|| io::ErrorKind::NotConnected.into())
    }
}

/// A command that was started. If this is dropped, it runs on until the sandbox stops.
#[derive(Debug)]
pub struct Child {
    channel: Channel,
    exit: Mutex<Option<Exit>>,
}

impl Child {
    /// `None` means that it is still running.
    pub fn wait(&self, timeout: Option<Duration>) -> Result<Option<Exit>, Error> {
        // The helper closes the channel after its reply, so it stays readable for later calls.
        if !readable(&self.channel, timeout).doing("wait for a command")? {
            return Ok(None);
        }
        let receive = || match self.channel.receive() {
            Ok((Reply::Exited(exit), _)) => exit,
            _ => KILLED,
        };
        Ok(Some(*self.exit.lock().unwrap().get_or_insert_with(receive)))
    }

    /// Kills its process group.
    pub fn kill(&self) {
        let _ = self.channel.send(&(), &[]);
    }

    /// Passes output on until the command ends, and says whether that was in time.
    fn relay(
        &self,
        output: &mut PipeReader,
        timeout: Duration,
        deliver: &mut dyn FnMut(&[u8]),
    ) -> io::Result<bool> {
        let start = Instant::now();
        let mut buffer = vec![0; PIPE_BYTES];
        while let Some(left) = timeout.checked_sub(start.elapsed()) {
            let fds = [self.channel.as_fd(), output.as_fd()].map(|fd| (fd, PollFlags::IN));
            match ready(&fds, Some(left))?[..] {
                [true, _] => return Ok(true),
                [_, true] => match output.read(&mut buffer)? {
                    0 => return readable(&self.channel, Some(left)),
                    length => deliver(&buffer[..length]),
                },
                _ => {}
            }
        }
        Ok(false)
    }
}

/// Delivers what is in the pipe now. What a process in the background prints later is thrown
/// away, so that a server is not killed by its first log line.
fn drain(mut output: PipeReader, deliver: &mut dyn FnMut(&[u8])) -> io::Result<()> {
    let mut rest = vec![0; rustix::io::ioctl_fionread(&output)? as usize];
    rustix::io::ioctl_fionbio(&output, true)?;
    let length = output.read(&mut rest).unwrap_or(0);
    if length > 0 {
        deliver(&rest[..length]);
    }
    rustix::io::ioctl_fionbio(&output, false)?;
    if !hung_up(&output) {
        std::thread::Builder::new().spawn(move || io::copy(&mut output, &mut io::sink()))?;
    }
    Ok(())
}

fn in_memory(bytes: &[u8]) -> io::Result<OwnedFd> {
    let mut file = std::fs::File::from(rustix::fs::memfd_create("input", MemfdFlags::CLOEXEC)?);
    file.write_all(bytes)?;
    file.rewind()?;
    Ok(file.into())
}
