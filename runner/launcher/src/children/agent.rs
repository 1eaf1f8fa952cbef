//! The launcher's end of the pipe to the `exec` child.

use std::time::Duration;

use patchlock_protocol::{ApiKey, Event, Failure, FromAgent, Job, Outcome, ToAgent};
use patchlock_sandbox::Door;

use super::{KeyHolder, receive, send, this_program};
use crate::{
    budget::Account,
    owner::{Abort, Watch},
    recorder::Recorder,
};

const MAX_LINE_BYTES: u64 = 64 << 20;

/// How to reach the model's origin from this host, and nothing else.
const VARIABLES: &[&str] = &[
    "ALL_PROXY",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
    "all_proxy",
    "http_proxy",
    "https_proxy",
    "no_proxy",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
];

pub(crate) struct AgentChild {
    pub line: Line,
    /// The child's way into each sandbox that is started for it.
    pub door: Door,
}

/// The conversation with the child.
pub(crate) struct Line(KeyHolder);

impl AgentChild {
    /// Returns once the child has accepted the job, before which nothing is spent.
    pub fn start(
        job: Job,
        key: Option<&ApiKey>,
        recorder: &Recorder,
        watch: &Watch,
    ) -> Result<Self, Abort> {
        let door = Door::new().map_err(Failure::internal)?;
        let mut command = this_program(&["exec"], VARIABLES);
        door.hand_to(&mut command).map_err(Failure::internal)?;
        let mut line = Line(KeyHolder::start(command, key, watch)?);
        line.tell(&ToAgent::Job(Box::new(job)));
        loop {
            match line.hear(watch)? {
                FromAgent::Ready => return Ok(Self { line, door }),
                FromAgent::Event(event) => recorder.record(event),
                _ => return Err(Failure::internal("the agent began before it was told to").into()),
            }
        }
    }
}

impl Line {
    /// Lets the agent work until it is done, and returns its answer.
    pub fn work(
        &mut self,
        feedback: Option<String>,
        account: &mut Account,
        recorder: &Recorder,
        watch: &Watch,
    ) -> Result<String, Abort> {
        self.tell(&ToAgent::Work { feedback });
        loop {
            match self.hear(watch)? {
                FromAgent::Done { answer } => return Ok(answer),
                FromAgent::Ready => {}
                FromAgent::Event(event) => {
                    if let Event::Retry { rate_limited: true, wait_ms, .. } = event {
                        account.pause(Duration::from_millis(wait_ms));
                    }
                    recorder.record(event);
                }
                FromAgent::Transcript(entry) => recorder.transcribe(entry),
                FromAgent::Reserve { id, least, most } => account.ask(id, least, most),
                FromAgent::Settle { id, cost } => account.settle(id, cost)?,
                FromAgent::Failed(failure) => return Err(failure.into()),
            }
            while let Some(decision) = account.decide(watch)? {
                self.tell(&decision);
            }
        }
    }

    /// A child that can no longer be told has its say in [`Self::hear`].
    fn tell(&mut self, message: &ToAgent) {
        send(&mut self.0.input, message).ok();
    }

    fn hear(&mut self, watch: &Watch) -> Result<FromAgent, Abort> {
        let heard = receive(&mut self.0.output, MAX_LINE_BYTES);
        watch.proceed()?;
        match heard {
            Ok(FromAgent::Failed(failure)) => Err(failure.into()),
            Ok(message) => Ok(message),
            Err(error) => {
                let message = format!("the agent failed: {error} ({})", self.0.end());
                Err(Failure::new(Outcome::AgentFailed, message).into())
            }
        }
    }
}
