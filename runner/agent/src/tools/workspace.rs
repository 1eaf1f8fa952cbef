//! The sandbox as the tools use it: commands and files go in, and redacted text comes out.

use std::{io::Write, sync::Arc, time::Duration};

use patchlock_protocol::Failure;
use patchlock_sandbox::{Bounded, Client, Exit, Program};

use super::{Fault, Output, catalogue::Local, files::FileClient};
use crate::reporter::Reporter;

const DEFAULT_TIMEOUT_SECONDS: u32 = 300;
/// Linux passes no longer argument to a program.
const MAX_COMMAND_BYTES: usize = 128 * 1024 - 1;
const UNPASSABLE: &str = "The command is over 128 KiB or has a NUL; put it in a file and run that.";
const HOLDS_PLACEHOLDER: &str = "The command was not run: it holds a redaction placeholder, which \
    no file contains. Change such lines with `edit`.";

pub struct Workspace {
    pub sandbox: Client,
    pub files: FileClient,
    pub reporter: Reporter,
    /// The most bytes of one result.
    pub limit: usize,
}

impl Workspace {
    pub fn new(sandbox: Client, reporter: Reporter, limit: usize) -> Self {
        Self { files: FileClient::new(sandbox.clone()), sandbox, reporter, limit }
    }

    /// The sandbox's calls block, so they are made beside the runtime.
    pub async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        job: impl FnOnce(&Self) -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, Fault> {
        let workspace = Arc::clone(self);
        let done = tokio::task::spawn_blocking(move || job(&workspace)).await;
        done.map_err(|error| Fault::Fatal(Failure::internal(error)))?
    }

    pub fn run(&self, call: Local) -> Result<Output, Fault> {
        // Some models fill in every optional argument, with an empty string.
        let given = |argument: Option<String>| argument.filter(|text| !text.is_empty());
        let text = match call {
            Local::Shell { command, timeout } => return self.shell(command, timeout),
            Local::Read { path, offset, limit } => self.read(&path, offset, limit),
            Local::Write { path, content } => self.write(&path, &content),
            Local::Edit { path, old, new, all } => self.edit(&path, &old, &new, all == Some(true)),
            Local::Search { pattern, path, glob } => {
                self.search(&pattern, given(path), given(glob))
            }
            Local::List { path, glob } => self.list(given(path), given(glob)),
        }?;
        Ok(self.output(&text))
    }

    pub fn output(&self, text: &str) -> Output {
        Output::new(self.reporter.excerpt(text, self.limit))
    }

    /// Turns a fault that the model can act on into a result.
    pub fn settle(&self, output: Result<Output, Fault>) -> Result<Output, Failure> {
        output.or_else(|fault| match fault {
            Fault::Told(message) => Ok(self.output(&message).failed()),
            Fault::Fatal(failure) => Err(failure),
        })
    }

    fn shell(&self, command: String, timeout: Option<u32>) -> Result<Output, Fault> {
        if command.len() > MAX_COMMAND_BYTES || command.contains('\0') {
            return Err(UNPASSABLE.into());
        }
        if patchlock_scanner::placeholders(command.as_bytes()).next().is_some() {
            return Err(HOLDS_PLACEHOLDER.into());
        }
        let seconds = timeout.filter(|&seconds| seconds > 0).unwrap_or(DEFAULT_TIMEOUT_SECONDS);
        let mut output = self.command(command, &[], seconds, self.limit)?;
        if output.text.is_empty() {
            output.text.push_str("[no output]");
        }
        Ok(output)
    }

    /// What the command printed and, unless it succeeded, how it ended.
    pub fn command(
        &self,
        command: String,
        input: &[u8],
        seconds: u32,
        max_bytes: usize,
    ) -> Result<Output, Fault> {
        let mut printed = Bounded::new(max_bytes);
        let mut redactor = self.reporter.scanner.redactor(&mut printed);
        let timeout = Duration::from_secs(seconds.into());
        let exit = self.sandbox.run(Program::Shell(command), input, timeout, &mut |bytes| {
            redactor.write_all(bytes).expect("it writes to memory");
        })?;
        redactor.finish().expect("it writes to memory");
        let printed = printed.into_string();
        let ending = match exit {
            Some(Exit { code: 0 }) => return Ok(Output::new(printed)),
            Some(Exit { code }) => format!("[exit code {code}]"),
            None => format!("[killed after {seconds} s]"),
        };
        let gap = if printed.is_empty() || printed.ends_with('\n') { "" } else { "\n" };
        Ok(Output::new(format!("{printed}{gap}{ending}")).failed())
    }
}
