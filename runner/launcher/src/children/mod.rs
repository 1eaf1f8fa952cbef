//! The two children that are given the key: `exec` and `scan-secrets`.

pub mod agent;
pub mod scanner;

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    os::unix::process::CommandExt,
    process::{Child, ChildStdin, ChildStdout, Command, Stdio},
};

use patchlock_protocol::{ApiKey, Failure};
use rustix::process::{Pid, Signal, kill_process};
use serde::{Serialize, de::DeserializeOwned};

use crate::owner::{Abort, Member, Watch};

/// This binary, even if its file has been replaced since it started, with only `variables` set.
fn this_program(args: &[&str], variables: &[&str]) -> Command {
    let mut command = Command::new("/proc/self/exe");
    command.arg0("patchlock").args(args).current_dir("/").env_clear();
    command.envs(variables.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
    command
}

/// A child that has the key, and is killed and reaped when dropped.
struct KeyHolder {
    child: Child,
    /// Given up before the child is reaped, after which its id could name a stranger.
    member: Option<Member>,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
}

impl KeyHolder {
    fn start(mut command: Command, key: Option<&ApiKey>, watch: &Watch) -> Result<Self, Abort> {
        watch.proceed()?;
        // In a group of its own, a terminal's interrupt reaches it only through the owner.
        command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = (command.stderr(Stdio::piped()).spawn())
            .map_err(|error| Failure::internal(format!("cannot start a child: {error}")))?;
        let input = child.stdin.take().expect("piped above");
        let output = BufReader::new(child.stdout.take().expect("piped above"));
        let mut holder = Self { child, member: None, input, output };
        holder.member = Some(watch.enrol(holder.signaller())?);
        // A child that is already dead is noticed at its first answer.
        ApiKey::write_line(key, &mut holder.input).ok();
        Ok(holder)
    }

    fn signaller(&self) -> impl Fn(i32) + Send + use<> {
        let pid = Pid::from_child(&self.child);
        move |signal| {
            kill_process(pid, Signal::from_named_raw(signal).unwrap_or(Signal::KILL)).ok();
        }
    }

    /// Ends the child, and says how it ended and what it last complained of.
    fn end(&mut self) -> String {
        self.member = None;
        self.child.kill().ok();
        let status = self.child.wait().map_or_else(|error| error.to_string(), |s| s.to_string());
        // No more than a pipe holds: nothing read it while the child lived.
        let complaint = self.child.stderr.take().and_then(|pipe| io::read_to_string(pipe).ok());
        format!("{status} {}", complaint.unwrap_or_default()).trim_end().to_owned()
    }
}

impl Drop for KeyHolder {
    fn drop(&mut self) {
        self.end();
    }
}

fn send(sink: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    sink.write_all(&line)?;
    sink.flush()
}

fn receive<T: DeserializeOwned>(source: &mut impl BufRead, max_bytes: u64) -> io::Result<T> {
    let mut line = Vec::new();
    let length = source.take(max_bytes).read_until(b'\n', &mut line)?;
    match line.last() {
        // The parser's own message could quote the line.
        Some(b'\n') => serde_json::from_slice(&line)
            .map_err(|_| io::Error::other("its answer was not understood")),
        _ if length as u64 == max_bytes => Err(io::Error::other("its answer was too long")),
        _ => Err(io::Error::new(io::ErrorKind::UnexpectedEof, "it ended without an answer")),
    }
}
