//! Starts an outside agent in the sandbox, and reads what it prints.

use std::{io, pin::pin, time::Duration};

use patchlock_protocol::Failure;
use patchlock_sandbox::{Client, Command, Error, Program};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::unix::pipe,
};

/// A line can hold a whole file or an image. A longer one is passed over.
const MAX_LINE_BYTES: u64 = 16 << 20;
const MAX_ERROR_BYTES: usize = 256 << 10;
/// For the last of its output: a descendant may hold the pipes open for ever.
const GRACE: Duration = Duration::from_secs(1);
const WRITE_TIMEOUT: Duration = Duration::from_secs(60);
const WRITE_IN_HOME: &str = r#"cd && mkdir -p -- "$(dirname -- "$1")" && cat > "$1""#;

/// An adapter with its blanks filled in.
pub struct Launch {
    pub argv: Vec<String>,
    pub env: Vec<(String, String)>,
    pub files: Vec<(String, String)>,
    pub install: Option<String>,
}

pub struct Ended {
    pub code: i32,
    /// The end of its standard error, not yet redacted.
    pub errors: Vec<u8>,
}

impl Launch {
    pub async fn run(
        self,
        sandbox: &Client,
        task: &str,
        mut on_line: impl FnMut(&[u8]),
    ) -> Result<Ended, Failure> {
        for (path, content) in &self.files {
            write_in_home(sandbox, path, content)?;
        }
        let (mut command, mut input, output, log) = piped(self.argv).map_err(Failure::internal)?;
        command.env = self.env;
        let child = sandbox.spawn(command).map_err(|error| not_started(error, self.install))?;
        let mut exit = tokio::task::spawn_blocking(move || child.wait(None));

        let mut errors = Vec::new();
        let exit = {
            let mut talk = pin!(async {
                tokio::join!(
                    // A program need not read all of its task.
                    async move { input.write_all(task.as_bytes()).await.ok() },
                    read_lines(output, &mut on_line),
                    read_lines(log, |line| keep_end(&mut errors, line)),
                )
            });
            tokio::select! {
                _ = &mut talk => exit.await,
                exit = &mut exit => {
                    tokio::time::timeout(GRACE, talk).await.ok();
                    exit
                }
            }
        };
        let exit = exit.map_err(Failure::internal)?.map_err(Failure::internal)?;
        Ok(Ended { code: exit.expect("the wait had no deadline").code, errors })
    }
}

fn not_started(error: Error, install: Option<String>) -> Failure {
    match (&error, install) {
        (Error::Spawn { .. }, Some(install)) => {
            Failure::usage(format!("{error}; install it with `{install}`"))
        }
        (Error::Spawn { .. }, None) => Failure::usage(format!("{error}; put it on PATH")),
        _ => Failure::internal(error),
    }
}

fn piped(argv: Vec<String>) -> io::Result<(Command, pipe::Sender, pipe::Receiver, pipe::Receiver)> {
    let ((input, stdin), (stdout, output), (stderr, log)) =
        (pipe::pipe()?, pipe::pipe()?, pipe::pipe()?);
    let mut command =
        Command::new(Program::Argv(argv), stdout.into_blocking_fd()?, stderr.into_blocking_fd()?);
    command.stdin = Some(stdin.into_blocking_fd()?);
    Ok((command, input, output, log))
}

fn write_in_home(sandbox: &Client, path: &str, content: &str) -> Result<(), Failure> {
    let program =
        Program::Argv(["bash", "-c", WRITE_IN_HOME, "write", path].map(String::from).into());
    let exit = sandbox.run(program, content.as_bytes(), WRITE_TIMEOUT, &mut |_| {});
    match exit.map_err(Failure::internal)? {
        Some(exit) if exit.code == 0 => Ok(()),
        _ => Err(Failure::usage(format!(
            "cannot write {path:?} in the sandbox's home folder; check the adapter's `files`"
        ))),
    }
}

async fn read_lines(pipe: pipe::Receiver, mut on_line: impl FnMut(&[u8])) -> io::Result<()> {
    let mut reader = BufReader::new(pipe);
    let mut line = Vec::new();
    let mut overlong = false;
    while (&mut reader).take(MAX_LINE_BYTES).read_until(b'\n', &mut line).await? > 0 {
        let continues = line.len() as u64 == MAX_LINE_BYTES && !line.ends_with(b"\n");
        if !overlong && !continues {
            on_line(&line);
        }
        overlong = continues;
        line.clear();
    }
    Ok(())
}

/// Drops whole lines only, so that no secret is cut in two before it is redacted.
fn keep_end(kept: &mut Vec<u8>, line: &[u8]) {
    if kept.len() > MAX_ERROR_BYTES {
        let half = kept.len() / 2;
        kept.drain(..memchr::memchr(b'\n', &kept[half..]).map_or(kept.len(), |end| half + end + 1));
    }
    kept.extend_from_slice(line);
}
