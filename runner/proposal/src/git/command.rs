//! One run of the `git` program: no inherited configuration, no prompt, a deadline, no survivor.

use std::{
    env,
    ffi::{OsStr, OsString},
    io::{self, Read},
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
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
const TRUST_VARIABLES: &[(&str, &str)] =
    &[("SSL_CERT_FILE", "GIT_SSL_CAINFO"), ("SSL_CERT_DIR", "GIT_SSL_CAPATH")];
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

pub struct Git {
    command: Command,
    action: &'static str,
    remote: Option<Remote>,
    room: Option<Room>,
}

impl Git {
    pub fn new(git_dir: &Path, action: &'static str) -> Result<Self, Error> {
        let mut command = Command::new(program()?);
        let path = env::join_paths(search_path()).expect("these came out of PATH");
        command.env_clear().env("PATH", path).env("GIT_DIR", git_dir).current_dir(git_dir);
        command.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_TERMINAL_PROMPT", "0");
        // Without a home, curl would look up the user's, and read its .netrc.
        command.env("HOME", "/dev/null");
        for switch in [
            "GIT_CONFIG_NOSYSTEM",
            "GIT_ATTR_NOSYSTEM",
            "GIT_LITERAL_PATHSPECS",
            "GIT_NO_REPLACE_OBJECTS",
        ] {
            command.env(switch, "1");
        }
        command.arg(action);
        Ok(Self { command, action, remote: None, room: None })
    }

    pub fn within(self, room: Option<Room>) -> Self {
        Self { room, ..self }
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
    pub fn remote(mut self, remote: &Remote) -> Self {
        let inherited = |(from, to): (&str, &'static str)| -> Option<(_, OsString)> {
            Some((to, env::var_os(from)?))
        };
        match remote.transport {
            Transport::Https => {
                let proxies = PROXY_VARIABLES.iter().map(|&name| (name, name));
                self.command
                    .envs(proxies.chain(TRUST_VARIABLES.iter().copied()).filter_map(inherited));
            }
            Transport::Ssh => {
                self.command
                    .env("GIT_SSH_COMMAND", SSH)
                    .envs(inherited(("SSH_AUTH_SOCK", "SSH_AUTH_SOCK")));
            }
            Transport::Http | Transport::File => {}
        }
        self.command.args(["--", &remote.address]);
        Self { remote: Some(remote.clone()), ..self }
    }

    /// Returns what git printed.
    pub fn run(mut self) -> Result<String, Error> {
        // Through the environment, which other users cannot read, as they can the arguments.
        let fixed = SETTINGS.iter().map(|&(name, value)| (name.to_owned(), value.to_owned()));
        let settings: Vec<_> = fixed.chain(self.remote.iter().flat_map(Remote::settings)).collect();
        self.command.env("GIT_CONFIG_COUNT", settings.len().to_string());
        for (number, (name, value)) in settings.iter().enumerate() {
            self.command.env(format!("GIT_CONFIG_KEY_{number}"), name);
            self.command.env(format!("GIT_CONFIG_VALUE_{number}"), value);
        }
        let action = self.action;
        let started = Instant::now();
        let mut full = Ok(());
        let ended = supervise(&mut self.command, || {
            full = self.room.as_ref().map_or(Ok(()), Room::check);
            full.is_ok() && started.elapsed() < DEADLINE
        });
        full?;
        match ended.at("git")? {
            None => Err(Error::TimedOut { action, minutes: DEADLINE.as_secs() / 60 }),
            Some((true, [stdout, _])) => Ok(stdout),
            Some((false, [stdout, stderr])) => {
                let said = format!("{stderr}{stdout}").trim().to_owned();
                let message =
                    self.remote.iter().fold(said, |said, remote| remote.without_token(said));
                Err(Error::Failed { action, message })
            }
        }
    }
}

/// Whether the command succeeded, and what it printed. `None` if it was not let go on.
fn supervise(
    command: &mut Command,
    mut may_go_on: impl FnMut() -> bool,
) -> io::Result<Option<(bool, [String; 2])>> {
    let group = Group::new()?;
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.process_group(group.0.id() as i32).spawn()?;
    let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
    thread::scope(|scope| {
        let stdout = scope.spawn(|| beginning(stdout.expect("it is piped")));
        let stderr = scope.spawn(|| beginning(stderr.expect("it is piped")));
        let (exited, exit) = mpsc::channel();
        scope.spawn(move || exited.send(child.wait()));
        let status = loop {
            match exit.recv_timeout(GLANCE) {
                Err(_) if may_go_on() => {}
                status => break status.ok(),
            }
        };
        drop(group);
        let printed = [stdout, stderr].map(|reader| reader.join().expect("reading does not panic"));
        Ok(status.transpose()?.map(|status| (status.success(), printed)))
    })
}

fn beginning(mut pipe: impl Read) -> String {
    let mut bytes = Vec::new();
    // A pipe that breaks has said all that it will.
    pipe.by_ref().take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes).ok();
    io::copy(&mut pipe, &mut io::sink()).ok();
    String::from_utf8_lossy(&bytes).into_owned()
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

    fn shell(script: &str, deadline: Duration) -> Option<(bool, [String; 2])> {
        let started = Instant::now();
        supervise(Command::new("/bin/sh").args(["-c", script]), || started.elapsed() < deadline)
            .unwrap()
    }

    #[test]
    fn a_command_past_its_deadline_is_killed_with_its_helpers() {
        assert_eq!(shell("echo done", DEADLINE), Some((true, ["done\n".into(), String::new()])));
        // This returns only once every holder of the pipes is dead.
        assert_eq!(shell("sleep 1000 & sleep 1000", Duration::from_millis(50)), None);
    }

    #[test]
    fn a_helper_that_lingers_or_floods_is_cut_off() {
        let (succeeded, [stdout, _]) =
            shell("sleep 1000 & head -c 1000000 /dev/zero", DEADLINE).unwrap();
        assert!(succeeded);
        assert_eq!(stdout.len() as u64, MAX_OUTPUT_BYTES);
    }
}
