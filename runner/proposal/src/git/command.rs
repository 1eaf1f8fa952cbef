//! One run of the `git` program: no inherited configuration, no prompt, a deadline, no survivor.

use std::{
    env,
    ffi::OsStr,
    io::{self, Read},
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Child, Command, Output, Stdio},
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

use super::{Error, Remote, remote::Transport, room::Room};
use crate::error::At;

const DEADLINE: Duration = Duration::from_secs(20 * 60);
/// How often a running command's use of the disk is measured.
const GLANCE: Duration = Duration::from_secs(1);
const MAX_OUTPUT_BYTES: u64 = 64 << 10;

const VARIABLES: &[(&str, &str)] = &[
    ("GIT_CONFIG_GLOBAL", "/dev/null"),
    ("GIT_CONFIG_NOSYSTEM", "1"),
    ("GIT_ATTR_NOSYSTEM", "1"),
    ("GIT_LITERAL_PATHSPECS", "1"),
    ("GIT_NO_REPLACE_OBJECTS", "1"),
    ("GIT_TERMINAL_PROMPT", "0"),
    // Without a home, curl would look up the user's, and read its .netrc.
    ("HOME", "/dev/null"),
];

const SETTINGS: &[(&str, &str)] = &[
    ("core.hooksPath", "/dev/null"),
    ("core.attributesFile", "/dev/null"),
    ("core.excludesFile", "/dev/null"),
    ("protocol.allow", "never"),
    // Maintenance would outlive the command.
    ("gc.auto", "0"),
    ("maintenance.auto", "false"),
    // A transfer that stalls for a minute will not recover.
    ("http.lowSpeedLimit", "1"),
    ("http.lowSpeedTime", "60"),
];

const PROXY_VARIABLES: &[&str] =
    &["ALL_PROXY", "HTTPS_PROXY", "NO_PROXY", "all_proxy", "https_proxy", "no_proxy"];
const SSH: &str = "ssh -o BatchMode=yes -o ConnectTimeout=60 -o ServerAliveInterval=20";

/// The absolute path of `git`.
pub fn program() -> Result<PathBuf, Error> {
    let is_program = |path: &PathBuf| {
        path.is_file() && rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok()
    };
    search_path()
        .into_iter()
        .map(|folder| folder.join("git"))
        .find(is_program)
        .ok_or(Error::NoProgram)
}

/// An empty or relative entry would find programs in the repository.
fn search_path() -> Vec<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_else(|| "/usr/bin:/bin".into());
    env::split_paths(&path).filter(|folder| folder.is_absolute()).collect()
}

pub struct Git<'a> {
    command: Command,
    action: &'static str,
    remote: Option<&'a Remote>,
    room: Option<&'a Room>,
}

impl<'a> Git<'a> {
    pub fn new(
        git_dir: &Path,
        room: Option<&'a Room>,
        action: &'static str,
    ) -> Result<Self, Error> {
        let mut command = Command::new(program()?);
        let path = env::join_paths(search_path()).expect("these came out of PATH");
        command.env_clear().envs(VARIABLES.iter().copied()).env("PATH", path);
        command.env("GIT_DIR", git_dir).current_dir(git_dir).arg(action);
        Ok(Self { command, action, remote: None, room })
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn work_tree(mut self, folder: &Path) -> Self {
        self.command.env("GIT_WORK_TREE", folder).current_dir(folder);
        self
    }

    /// Ends the options with the remote's address, and opens its transport alone.
    pub fn remote(mut self, remote: &'a Remote) -> Self {
        match remote.transport {
            Transport::Https => {
                PROXY_VARIABLES.iter().for_each(|name| self.pass_on(name, name));
                self.pass_on("SSL_CERT_FILE", "GIT_SSL_CAINFO");
                self.pass_on("SSL_CERT_DIR", "GIT_SSL_CAPATH");
            }
            Transport::Ssh => {
                self.command.env("GIT_SSH_COMMAND", SSH);
                self.pass_on("SSH_AUTH_SOCK", "SSH_AUTH_SOCK");
            }
            Transport::Http | Transport::File => {}
        }
        self.command.args(["--", &remote.address]);
        Self { remote: Some(remote), ..self }
    }

    fn pass_on(&mut self, ours: &str, gits: &str) {
        if let Some(value) = env::var_os(ours) {
            self.command.env(gits, value);
        }
    }

    /// Returns what git printed.
    pub fn run(mut self) -> Result<String, Error> {
        // Through the environment, which other users cannot read, as they can the arguments.
        let fixed = SETTINGS.iter().map(|&(name, value)| (name.to_owned(), value.to_owned()));
        let settings: Vec<_> =
            fixed.chain(self.remote.into_iter().flat_map(Remote::settings)).collect();
        self.command.env("GIT_CONFIG_COUNT", settings.len().to_string());
        for (number, (name, value)) in settings.iter().enumerate() {
            self.command.env(format!("GIT_CONFIG_KEY_{number}"), name);
            self.command.env(format!("GIT_CONFIG_VALUE_{number}"), value);
        }
        let (action, started) = (self.action, Instant::now());
        let Output { status, stdout, stderr } = supervise(&mut self.command, || {
            if started.elapsed() > DEADLINE {
                return Err(Error::TimedOut { action, minutes: DEADLINE.as_secs() / 60 });
            }
            self.room.map_or(Ok(()), Room::check)
        })?;
        if status.success() {
            return Ok(String::from_utf8_lossy(&stdout).into_owned());
        }
        let mut message = String::from_utf8_lossy(&[stderr, stdout].concat()).trim().to_owned();
        if let Some(remote) = self.remote {
            message = remote.without_token(message);
        }
        Err(Error::Failed { action, message })
    }
}

/// Runs `command` until it ends or `may_go_on` fails. Either way, all that it started is killed.
fn supervise(
    command: &mut Command,
    may_go_on: impl Fn() -> Result<(), Error>,
) -> Result<Output, Error> {
    let group = Group::new().at("/bin/sh")?;
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.process_group(group.0.id() as i32).spawn().at("git")?;
    let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
    thread::scope(|scope| {
        // Moved in here, so that an early return kills the pipes' holders before their readers join.
        let group = group;
        let stdout = scope.spawn(|| beginning(stdout.expect("it is piped")));
        let stderr = scope.spawn(|| beginning(stderr.expect("it is piped")));
        let (exited, exit) = mpsc::channel();
        scope.spawn(move || exited.send(child.wait()));
        let status = loop {
            match exit.recv_timeout(GLANCE) {
                Ok(status) => break status.at("git")?,
                Err(_) => may_go_on()?,
            }
        };
        drop(group);
        let [stdout, stderr] =
            [stdout, stderr].map(|reader| reader.join().expect("reading does not panic"));
        Ok(Output { status, stdout, stderr })
    })
}

fn beginning(mut pipe: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    // A pipe that breaks has said all that it will.
    pipe.by_ref().take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes).ok();
    io::copy(&mut pipe, &mut io::sink()).ok();
    bytes
}

/// A process group whose leader kills it once its input closes: on drop, or when this process
/// dies in whatever way. A parent-death signal would reach git, but not git's own helpers.
struct Group(Child);

impl Group {
    fn new() -> io::Result<Self> {
        let mut leader = Command::new("/bin/sh");
        leader.args(["-c", "read -r _; kill -s KILL 0"]).env_clear().process_group(0);
        leader.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(Self)
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // Waiting closes the input first.
        self.0.wait().ok();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str, may_go_on: fn() -> Result<(), Error>) -> Result<Output, Error> {
        supervise(Command::new("/bin/sh").args(["-c", script]), may_go_on)
    }

    #[test]
    fn a_command_past_its_deadline_is_killed_with_its_helpers() {
        let Output { status, stdout, stderr } = shell("echo done", || Ok(())).unwrap();
        assert_eq!((status.success(), &stdout[..], &stderr[..]), (true, &b"done\n"[..], &b""[..]));
        // This returns only once every holder of the pipes is dead.
        let late = || Err(Error::TimedOut { action: "sleep", minutes: 0 });
        assert!(matches!(shell("sleep 1000 & sleep 1000", late), Err(Error::TimedOut { .. })));
    }

    #[test]
    fn a_helper_that_lingers_or_floods_is_cut_off() {
        let output = shell("sleep 1000 & head -c 1000000 /dev/zero", || Ok(())).unwrap();
        assert!(output.status.success());
        assert_eq!(output.stdout.len() as u64, MAX_OUTPUT_BYTES);
    }
}
