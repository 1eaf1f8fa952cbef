//! The host's variables, and the folders that must never be shown whole.

use std::{
    collections::HashMap,
    ffi::{OsStr, OsString},
    path::{Component, Path, PathBuf},
};

/// Other programs' files live here, whoever the user is.
const SHARED_FOLDERS: [&str; 8] =
    ["/home", "/root", "/opt", "/run", "/srv", "/tmp", "/var/lib", "/var/tmp"];

/// The sandbox has its own.
const KERNEL_FOLDERS: [&str; 3] = ["/dev", "/proc", "/sys"];

pub(super) struct Host {
    pub variables: HashMap<OsString, OsString>,
    pub home: Option<PathBuf>,
    pub checkout: PathBuf,
    /// The user's and the CI runner's own folders.
    pub private: Vec<PathBuf>,
}

/// Where a tool keeps its files: where `variable` says, or else at `usual` in the home folder.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub variable: Option<&'static str>,
    pub usual: &'static str,
}

impl Place {
    pub const fn moved_by(variable: &'static str, usual: &'static str) -> Self {
        Self { variable: Some(variable), usual }
    }

    pub const fn fixed(usual: &'static str) -> Self {
        Self { variable: None, usual }
    }
}

pub(super) fn usable_home(home: &Path) -> Option<PathBuf> {
    let is_system = |home: &Path| home.parent().is_none() || home.starts_with("/usr/sbin");
    (is_plain(home) && home.is_dir() && !is_system(home)).then(|| home.components().collect())
}

fn is_plain(path: &Path) -> bool {
    path.is_absolute() && !path.components().any(|part| part == Component::ParentDir)
}

impl Host {
    pub fn new(variables: HashMap<OsString, OsString>, checkout: &Path) -> Self {
        let mut host =
            Self { variables, home: None, checkout: checkout.into(), private: Vec::new() };
        host.home = host.path("HOME").and_then(|home| usable_home(&home));
        let others = ["RUNNER_TEMP", "TMPDIR", "XDG_RUNTIME_DIR"].map(|name| host.path(name));
        let named = others.into_iter().chain([host.home.clone()]).flatten();
        host.private =
            named.flat_map(|path| [path.canonicalize().ok(), Some(path)]).flatten().collect();
        host
    }

    fn variable(&self, name: &str) -> Option<&OsStr> {
        self.variables.get(OsStr::new(name)).map(OsString::as_os_str)
    }

    /// The absolute path that a variable holds.
    pub fn path(&self, name: &str) -> Option<PathBuf> {
        self.variable(name).map(PathBuf::from).filter(|path| is_plain(path))
    }

    /// The absolute paths of a list like `PATH`.
    pub fn paths(&self, name: &str) -> impl Iterator<Item = PathBuf> {
        self.variable(name)
            .into_iter()
            .flat_map(std::env::split_paths)
            .filter(|path| is_plain(path))
    }

    pub fn folder(&self, Place { variable, usual }: Place) -> Option<PathBuf> {
        let in_caches = || Some(self.path("XDG_CACHE_HOME")?.join(usual.strip_prefix(".cache/")?));
        let in_home = || Some(self.home.as_ref()?.join(usual));
        variable.and_then(|name| self.path(name)).or_else(in_caches).or_else(in_home)
    }

    /// Whether `path` exists, and showing all of it shows no folder that is private or shared.
    pub fn can_show(&self, path: &Path) -> bool {
        let harmless = |path: &Path| {
            let private = self.private.iter().chain([&self.checkout]).map(PathBuf::as_path);
            !private.chain(SHARED_FOLDERS.map(Path::new)).any(|folder| folder.starts_with(path))
                && !self.is_home_drawer(path)
                && !path.starts_with(&self.checkout)
                && !KERNEL_FOLDERS.iter().any(|folder| path.starts_with(folder))
        };
        // Most candidates do not exist, and this is the cheapest way to learn it.
        path.exists() && harmless(path) && path.canonicalize().is_ok_and(|real| harmless(&real))
    }

    /// Whether `path` is a part of the home folder that all programs keep their data in.
    fn is_home_drawer(&self, path: &Path) -> bool {
        let within = self.home.as_ref().and_then(|home| path.strip_prefix(home).ok());
        let drawers = [".cache", ".config", ".local", ".local/share", ".local/state"];
        within.is_some_and(|within| drawers.iter().any(|drawer| within == Path::new(drawer)))
    }
}
