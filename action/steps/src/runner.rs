//! The job that this process runs in: what the runner tells it, and how it answers.

use std::{
    env, fmt,
    fs::{self, OpenOptions},
    io::Write,
    path::PathBuf,
    time::Duration,
};

use patchlock_proposal::git::Remote;
use patchlock_protocol::{Failure, Printable};
use secrecy::SecretString;

use crate::{
    forge::{Forge, RepoName},
    text::{Markdown, without_invisible},
};

/// A waiting job is paid for, and running it again costs no model call.
const RATE_LIMIT_PATIENCE: Duration = Duration::from_secs(10 * 60);

pub struct Runner {
    pub repo: RepoName,
    /// Absent from the steps that run an agent or checks.
    pub token: Option<SecretString>,
    /// This use of the action's own folder, outside the checkout.
    pub work: PathBuf,
}

/// A variable that the runner always sets.
pub fn variable(name: &str) -> Result<String, Failure> {
    optional(name).ok_or_else(|| {
        Failure::usage(format!("{name} is not set; this command runs as a step of the action"))
    })
}

pub fn optional(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.trim().is_empty())
}

impl Runner {
    pub fn from_environment() -> Result<Self, Failure> {
        let repo = variable("GITHUB_REPOSITORY")?.parse().map_err(Failure::usage)?;
        let work = match optional("PATCHLOCK_WORK") {
            Some(folder) => PathBuf::from(folder),
            None => PathBuf::from(variable("RUNNER_TEMP")?).join("patchlock"),
        };
        fs::create_dir_all(&work).map_err(Failure::internal)?;
        Ok(Self { repo, token: optional("GITHUB_TOKEN").map(|token| token.trim().into()), work })
    }

    pub fn forge(&self) -> Result<Forge, Failure> {
        Ok(Forge::new(&variable("GITHUB_API_URL")?, self.token.as_ref(), RATE_LIMIT_PATIENCE)?)
    }

    pub fn remote(&self) -> Result<Remote, Failure> {
        let remote = Remote::parse(&format!("{}.git", self.web_url()?)).map_err(Failure::usage)?;
        Ok(match self.token.clone() {
            Some(token) => remote.with_token(token),
            None => remote,
        })
    }

    pub fn run_url(&self, run: &str) -> Result<String, Failure> {
        Ok(format!("{}/actions/runs/{run}", self.web_url()?))
    }

    fn web_url(&self) -> Result<String, Failure> {
        Ok(format!("{}/{}", variable("GITHUB_SERVER_URL")?.trim_end_matches('/'), self.repo))
    }
}

/// Sets an output of the step. No line of `value` can end it and start another.
pub fn output(name: &str, value: impl fmt::Display) -> Result<(), Failure> {
    let end = unguessable()?;
    append("GITHUB_OUTPUT", &format!("{name}<<{end}\n{value}\n{end}\n"))
}

pub fn summary(page: &Markdown) -> Result<(), Failure> {
    append("GITHUB_STEP_SUMMARY", &format!("{page}\n"))
}

fn append(file_variable: &str, text: &str) -> Result<(), Failure> {
    let Some(path) = optional(file_variable) else { return Ok(()) };
    let file = OpenOptions::new().create(true).append(true).open(path);
    (file.and_then(|mut file| file.write_all(text.as_bytes())))
        .map_err(|error| Failure::internal(format!("cannot write {file_variable}: {error}")))
}

fn unguessable() -> Result<String, Failure> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(Failure::internal)?;
    Ok(hex::encode(bytes))
}

/// The runner compares text by the rules of a culture, which skip characters that have no width.
fn inert(text: impl fmt::Display) -> String {
    Printable(without_invisible(&text.to_string())).to_string()
}

pub fn log(text: impl fmt::Display) {
    println!("{}", inert(text));
}

#[derive(Clone, Copy)]
pub enum Level {
    Notice,
    Warning,
    Error,
}

pub fn annotate(level: Level, message: impl fmt::Display) {
    annotate_at(level, None, None, message);
}

pub fn annotate_at(
    level: Level,
    file: Option<&str>,
    line: Option<u64>,
    message: impl fmt::Display,
) {
    let command = match level {
        Level::Notice => "notice",
        Level::Warning => "warning",
        Level::Error => "error",
    };
    let data = |text: String| text.replace('%', "%25").replace('\n', "%0A");
    let file = file.map(|file| data(inert(file)).replace(':', "%3A").replace(',', "%2C"));
    let file = file.map(|file| format!(",file={file}")).unwrap_or_default();
    let line = line.map(|line| format!(",line={line}")).unwrap_or_default();
    println!("::{command} title=Patchlock{file}{line}::{}", data(inert(message)));
}

/// While this lives, the runner obeys no command at all, whichever process prints one.
#[must_use]
pub struct CommandsStopped {
    resume: String,
}

pub fn stop_commands() -> Result<CommandsStopped, Failure> {
    let resume = unguessable()?;
    println!("::stop-commands::{resume}");
    Ok(CommandsStopped { resume })
}

impl Drop for CommandsStopped {
    fn drop(&mut self) {
        println!("::{}::", self.resume);
    }
}
