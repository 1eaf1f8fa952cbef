//! What a caller asks of a sandbox, and what it hears back.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Door;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tier {
    /// Namespaces, Landlock and seccomp, with an overlay at the checkout's own path.
    Full,
    /// Landlock and seccomp, with a private copy.
    Basic,
}

impl fmt::Display for Tier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Full => "full",
            Self::Basic => "basic",
        })
    }
}

impl FromStr for Tier {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        [Self::Full, Self::Basic]
            .into_iter()
            .find(|tier| name.eq_ignore_ascii_case(&tier.to_string()))
            .ok_or_else(|| format!("{name:?} is not a sandbox tier: use `full` or `basic`"))
    }
}

/// The tier in use, and why it is that one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Probe {
    pub tier: Tier,
    pub why: String,
}

/// A change to a view. Paths are relative. Parents are made, and no link is ever followed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Edit {
    /// Removes a file, or a folder with all that it holds.
    Remove(PathBuf),
    File {
        path: PathBuf,
        bytes: Vec<u8>,
        executable: bool,
    },
    Link {
        path: PathBuf,
        target: PathBuf,
    },
}

impl Edit {
    pub fn path(&self) -> &Path {
        match self {
            Self::Remove(path) | Self::File { path, .. } | Self::Link { path, .. } => path,
        }
    }
}

/// Passing a limit kills the sandbox. Memory and disk are also held below what the host has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    /// Processes and threads together.
    pub processes: u32,
    pub memory_bytes: u64,
    /// What may be written over the life of the view.
    pub disk_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { processes: 4096, memory_bytes: 64 << 30, disk_bytes: 64 << 30 }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Spec {
    /// `None` takes the best that works.
    pub tier: Option<Tier>,
    pub checkout: PathBuf,
    /// Turns the checkout into the base. What it removes or replaces cannot be read inside.
    pub cleanup: Vec<Edit>,
    /// Ignored folders, relative to the checkout, which may be large.
    pub warm: Vec<PathBuf>,
    /// The view's own `.git`, by paths relative to it. The real one is hidden.
    pub git_files: Vec<(PathBuf, Vec<u8>)>,
    /// Copied to `.git/index`.
    pub git_index: Option<PathBuf>,
    /// Object folders, which become the read-only alternates of the view's `.git`.
    pub git_objects: Vec<PathBuf>,
    /// `--allow-read`.
    pub readable: Vec<PathBuf>,
    /// `--env`.
    pub env: Vec<(String, String)>,
    /// Unreadable even beneath something readable.
    pub hidden: Vec<PathBuf>,
    pub limits: Limits,
    /// The `--setup` commands, which show what ecosystems are in use.
    pub setup: Vec<String>,
    /// Whether any start of the view will have hosts to download from.
    pub online: bool,
}

/// How a view differs from its baseline, apart from its top-level `.git`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Changes {
    /// Each written path can be read at `root.join(path)`.
    pub root: PathBuf,
    /// The path, and all that the baseline had beneath it, are gone.
    pub removed: Vec<PathBuf>,
    /// Everything that may differ and is not a folder.
    pub written: Vec<PathBuf>,
}

/// What one start of a view may do.
#[derive(Clone)]
pub struct Access<'a> {
    /// Whether the view can be changed. The home and temporary folders always can.
    pub writable: bool,
    /// `--allow-host`.
    pub hosts: Vec<String>,
    /// Also opens the package hosts of the ecosystems that the checkout uses.
    pub package_hosts: bool,
    pub door: Option<&'a Door>,
    pub report: Arc<dyn Fn(Report) + Send + Sync>,
}

/// A writable view with no network, whose reports are dropped.
impl Default for Access<'_> {
    fn default() -> Self {
        Self {
            writable: true,
            hosts: Vec::new(),
            package_hosts: false,
            door: None,
            report: Arc::new(drop),
        }
    }
}

/// The text in a report can come from inside the sandbox.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Report {
    Host {
        host: String,
        port: u16,
        refused: Option<String>,
    },
    Refusal {
        what: String,
        advice: String,
    },
    /// The sandbox was killed.
    LimitExceeded(String),
}
