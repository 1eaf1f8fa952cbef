//! Runs commands in a sandbox, and keeps what they print.

use std::{io::Write, time::Duration};

use patchlock_protocol::{Failure, Outcome};
use patchlock_sandbox::{self as sandbox, Bounded, Client, Program};

use crate::{
    owner::{Abort, Watch},
    recorder::Recorder,
};

/// Of a command's output, this much of the head and the tail is kept.
const OUTPUT_BYTES: usize = 32 << 10;

/// What a shell reports of a process that SIGKILL ended.
pub const KILLED: i32 = 137;

pub struct Shell<'a> {
    pub client: Client,
    pub recorder: &'a Recorder,
    pub watch: &'a Watch,
}

impl Shell<'_> {
    /// The exit code, unless `limit` passed first, and the redacted output.
    pub fn run(&self, command: &str, limit: Duration) -> Result<(Option<i32>, String), Abort> {
        self.watch.proceed()?;
        // Redacted before it is cut: half of a credential would not be recognised.
        let mut kept = Bounded::new(OUTPUT_BYTES);
        let mut output = self.recorder.scanner.redactor(&mut kept);
        let program = Program::Shell(command.to_owned());
        let exit = self.client.run(program, &[], limit, &mut |bytes| {
            output.write_all(bytes).expect("memory takes every write");
        });
        output.finish().map_err(Failure::internal)?;
        Ok((exit.map_err(sandbox_failure)?.map(|exit| exit.code), kept.into_string()))
    }

    /// The redacted output of a command that must succeed.
    pub fn succeed(&self, command: &str, name: &str) -> Result<String, Abort> {
        // The owner ends it when the run's time is up.
        match self.run(command, Duration::from_hours(365 * 24))? {
            (Some(0), output) => Ok(output),
            (code, output) => {
                let message = format!("{name} exited with {}\n{output}", code.unwrap_or(KILLED));
                Err(Failure::new(Outcome::AgentFailed, message.trim_end()).into())
            }
        }
    }
}

pub fn sandbox_failure(error: sandbox::Error) -> Failure {
    let outcome = match error {
        sandbox::Error::Unavailable(_) => Outcome::Denied,
        sandbox::Error::Setting(_) => Outcome::Usage,
        _ => Outcome::Internal,
    };
    Failure::new(outcome, error)
}
