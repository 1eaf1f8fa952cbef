//! What the caller and the helper say to each other.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::paths::is_within;
use crate::{Exit, Limits, Program, Report, Tier};

/// The `argv[0]` that makes this binary a helper. Its one argument is the tier.
pub const HELPER_NAME: &str = "patchlock-sandbox";

/// The folder in the scratch folder that holds the new root and the overlays' work folders.
pub const MOUNTING: &str = "mounting";

/// The only devices that can be opened, in either tier.
pub const DEVICES: [&str; 6] =
    ["/dev/full", "/dev/null", "/dev/random", "/dev/tty", "/dev/urandom", "/dev/zero"];

/// The first message to a helper. Paths are as seen inside, unless they say otherwise.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Setup {
    pub tier: Tier,
    pub landlock_abi: u8,
    /// On the host: the folder that holds everything that can be written.
    pub scratch: PathBuf,
    /// Files that have changed since then count against the disk limit.
    pub made: SystemTime,
    /// The whole file system of the `full` tier, parents first.
    pub mounts: Vec<Mount>,
    /// On the host.
    pub checkout: PathBuf,
    pub view: PathBuf,
    pub readable: Vec<PathBuf>,
    /// Exceptions to `readable`.
    pub hidden: Vec<PathBuf>,
    /// Writable whether or not the view is.
    pub writable: Vec<PathBuf>,
    /// Where commands that run apart get their home folders.
    pub apart: PathBuf,
    /// What `$TMPDIR` names.
    pub temp: PathBuf,
    /// What stands for `/dev/shm`.
    pub shared_memory: PathBuf,
    /// Read-only folders that the `basic` tier links to in place of copying them.
    pub lenders: Vec<PathBuf>,
    pub own_binary: PathBuf,
    /// Whether root is working on another user's checkout.
    pub foreign_owner: bool,
    /// As the user set them, and as lowered to what the host has.
    pub wanted_limits: Limits,
    pub limits: Limits,
}

impl Setup {
    /// The host's `/dev/shm` holds other programs' memory, so the sandbox has a folder for it.
    pub fn in_shared_memory(&self, path: &Path) -> Option<PathBuf> {
        let file = path.file_name().filter(|_| path.parent() == Some("/dev/shm".as_ref()));
        Some(self.shared_memory.join(file?))
    }

    pub fn is_lent(&self, path: &Path) -> bool {
        is_within(path, &self.lenders)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mount {
    pub at: PathBuf,
    pub source: Source,
}

/// Paths here are the host's.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Source {
    ReadOnly(PathBuf),
    /// Read-only, and with its sockets and named pipes cut off from the host's. Beneath a writable
    /// folder Landlock would allow those, and a read-only mount does not stop them.
    Sealed(PathBuf),
    Writable(PathBuf),
    /// `lower` has the top layer first.
    Overlay {
        lower: Vec<PathBuf>,
        upper: PathBuf,
    },
    EmptyFolder,
    Link(PathBuf),
    Processes,
    Terminals,
}

/// The second message to a helper, after which it takes requests.
#[derive(Debug, Serialize, Deserialize)]
pub struct Opening {
    pub env: Vec<(OsString, OsString)>,
    pub writable: bool,
}

/// Each later message to a helper.
#[derive(Debug, Serialize, Deserialize)]
pub struct SignalAll(pub i32);

/// All that a helper says to its owner.
#[derive(Debug, Serialize, Deserialize)]
pub enum News {
    /// Answers `Setup`, with the proxy's listener.
    Ready,
    /// Answers `Opening`.
    Open,
    Failed(String),
    Report(Report),
}

/// A client's first message on a channel of its own.
#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    /// With standard output, standard error and perhaps standard input. Any later message kills
    /// the command.
    Spawn(Spawn),
    Listen,
    Explain(Vec<Complaint>),
}

/// A [`crate::Command`] without its streams.
#[derive(Debug, Serialize, Deserialize)]
pub struct Spawn {
    pub program: Program,
    pub env: Vec<(String, String)>,
    pub apart: bool,
}

/// What a failed command said that it could not do.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Complaint {
    Read(PathBuf),
    /// This and the next are of a file that the host does not have.
    Missing(PathBuf),
    Create(PathBuf),
    Write,
    Network,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Reply {
    Started,
    Exited(Exit),
    /// With the listener.
    Listening,
    Explained(String),
    Failed(String),
}
