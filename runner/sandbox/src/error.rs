use std::io;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// No tier, or not the one asked for, works on this machine.
    #[error("no sandbox is available, and nothing runs without one: {0}")]
    Unavailable(String),
    /// A setting that the user gave cannot be used.
    #[error("{0}")]
    Setting(String),
    #[error("the sandbox could not start: {0}")]
    Start(String),
    #[error("{program} could not be started in the sandbox: {reason}")]
    Spawn { program: String, reason: String },
    #[error("the sandbox has stopped")]
    Stopped,
    #[error("the sandbox's helper was killed from outside, so its view cannot be trusted")]
    HelperKilled,
    #[error("{0:?} is not a path inside the view")]
    OutsideView(PathBuf),
    #[error("could not {action}: {source}{}", advice(source))]
    Io { action: String, source: io::Error },
}

fn advice(error: &io::Error) -> &'static str {
    match error.kind() {
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
            "; free some space, or point TMPDIR at a larger disk"
        }
        _ => "",
    }
}

/// Says what was being done when a system call failed.
pub(crate) trait Doing<T> {
    fn doing(self, action: impl std::fmt::Display) -> Result<T, Error>;
}

impl<T, E: Into<io::Error>> Doing<T> for Result<T, E> {
    fn doing(self, action: impl std::fmt::Display) -> Result<T, Error> {
        self.map_err(|source| Error::Io { action: action.to_string(), source: source.into() })
    }
}
