//! Talks to the file server, and starts one whenever there is none.

use std::{
    io::{self, BufReader},
    os::{fd::OwnedFd, unix::net::UnixStream},
    sync::Mutex,
    time::Duration,
};

use patchlock_protocol::Failure;
use patchlock_sandbox::{Child, Client, Command, Program};

use super::wire::{self, Answer, Request};
use crate::tools::Fault;

const TIMEOUT: Duration = Duration::from_secs(60);

pub struct FileClient {
    sandbox: Client,
    server: Mutex<Option<Server>>,
}

struct Server {
    stream: BufReader<UnixStream>,
    child: Child,
}

impl FileClient {
    pub fn new(sandbox: Client) -> Self {
        Self { sandbox, server: Mutex::default() }
    }

    pub fn disconnect(&self) {
        self.server.lock().expect("no holder panics").take();
    }

    pub fn ask(&self, request: &Request, body: &[u8]) -> Result<Vec<u8>, Fault> {
        let mut slot = self.server.lock().expect("no holder panics");
        let send = |server: &Server| wire::send(server.stream.get_ref(), request, body);
        let (mut server, sent) = match slot.take() {
            Some(server) if send(&server).is_ok() => (server, Ok(())),
            // There was none yet, or one of the agent's commands has killed it.
            _ => {
                let server = self.start()?;
                let sent = send(&server);
                (server, sent)
            }
        };
        match sent.and_then(|()| wire::receive::<Answer>(&mut server.stream)) {
            Ok((answer, body)) => {
                *slot = Some(server);
                Ok(answer.map(|()| body)?)
            }
            Err(error) => {
                server.child.kill();
                Err(format!("The tool failed or took too long ({error}); ask for less.").into())
            }
        }
    }

    fn start(&self) -> Result<Server, Fault> {
        let (stream, command) =
            connection().map_err(|error| Fault::Fatal(Failure::internal(error)))?;
        Ok(Server { stream: BufReader::new(stream), child: self.sandbox.spawn(command)? })
    }
}

fn connection() -> io::Result<(UnixStream, Command)> {
    let (ours, theirs) = UnixStream::pair()?;
    ours.set_read_timeout(Some(TIMEOUT))?;
    ours.set_write_timeout(Some(TIMEOUT))?;
    let theirs = OwnedFd::from(theirs);
    let program = Program::Own(vec!["tool".to_owned()]);
    let mut command = Command::new(program, theirs.try_clone()?, theirs.try_clone()?);
    command.stdin = Some(theirs);
    Ok((ours, command))
}
