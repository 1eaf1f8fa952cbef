//! Finds the system and the installed toolchains.

use std::{
    collections::HashSet,
    fs,
    os::unix::fs::MetadataExt,
    path::{Component, Path, PathBuf},
};

use super::host::{Host, Place};
use crate::paths::{is_within, listing};

const SYSTEM: [&str; 12] = [
    "/bin",
    "/etc",
    "/lib",
    "/lib32",
    "/lib64",
    "/libx32",
    "/sbin",
    "/usr",
    "/nix/store",
    "/snap",
    "/home/linuxbrew/.linuxbrew",
    "/var/lib/ca-certificates",
];

/// The links in these are many, and the distribution's own.
const SYSTEM_PROGRAMS: [&str; 4] = ["/bin", "/sbin", "/usr/bin", "/usr/sbin"];

/// Version managers, whose shims find their installs at run time: the variable that moves each
/// one's folder, and its usual place in the home folder.
pub(super) const MANAGERS: [(&str, &str); 12] = [
    ("ASDF_DATA_DIR", ".asdf"),
    ("FNM_DIR", ".local/share/fnm"),
    ("GOENV_ROOT", ".goenv"),
    ("JENV_ROOT", ".jenv"),
    ("MISE_DATA_DIR", ".local/share/mise"),
    ("NVM_DIR", ".nvm"),
    ("PYENV_ROOT", ".pyenv"),
    ("RBENV_ROOT", ".rbenv"),
    ("RUSTUP_HOME", ".rustup"),
    ("SDKMAN_DIR", ".sdkman"),
    ("UV_PYTHON_INSTALL_DIR", ".local/share/uv/python"),
    ("VOLTA_HOME", ".volta"),
];

/// Variables that name an install.
pub(super) const INSTALLS: [&str; 13] = [
    "AGENT_TOOLSDIRECTORY",
    "ANDROID_HOME",
    "ANDROID_NDK_HOME",
    "ANDROID_SDK_ROOT",
    "CONDA_PREFIX",
    "DOTNET_ROOT",
    "GOROOT",
    "GRADLE_HOME",
    "JAVA_HOME",
    "M2_HOME",
    "MAVEN_HOME",
    "RUNNER_TOOL_CACHE",
    "VIRTUAL_ENV",
];

/// Files that mark the folder above `bin` as an install and nothing else: a virtual environment,
/// conda, a JDK, Go, Maven, Node.js and a Rust toolchain.
const INSTALL_MARKS: [&str; 7] = [
    "pyvenv.cfg",
    "conda-meta",
    "lib/jvm.cfg",
    "pkg/include/textflag.h",
    "bin/m2.conf",
    "include/node",
    "lib/rustlib",
];

/// What programs need from beside their `bin`. The rest may be anything: `~/.cargo` and many
/// like it keep a login there.
const INSTALL_PARTS: [&str; 5] = ["include", "lib", "lib64", "libexec", "share"];

struct Search<'a> {
    host: &'a Host,
    found: Vec<PathBuf>,
    searched: HashSet<PathBuf>,
}

pub(super) fn readable(host: &Host) -> Vec<PathBuf> {
    let system = SYSTEM.into_iter().map(PathBuf::from).filter(|path| path.exists());
    let mut search = Search { host, found: system.collect(), searched: HashSet::new() };
    let managers = MANAGERS
        .iter()
        .filter_map(|(variable, usual)| host.folder(Place::moved_by(variable, usual)));
    let installs = INSTALLS.iter().filter_map(|variable| host.path(variable));
    for folder in managers.chain(installs) {
        search.show(&folder);
    }
    // A repository's own links must not choose what is shown.
    for entry in host.paths("PATH").filter(|entry| !entry.starts_with(&host.checkout)) {
        search.programs_in(&entry);
        search.follow_links_in(&entry);
    }
    search.found
}

impl Search<'_> {
    fn shows(&self, path: &Path) -> bool {
        is_within(path, &self.found)
    }

    /// Says whether `path` is shown now.
    fn show(&mut self, path: &Path) -> bool {
        if self.shows(path) {
            return true;
        }
        let can_show = self.host.can_show(path);
        if can_show {
            self.found.push(path.into());
        }
        can_show
    }

    /// Shows a folder of programs, and the install that it is part of.
    fn programs_in(&mut self, folder: &Path) {
        if !self.searched.insert(folder.into()) || self.shows(folder) || !self.show(folder) {
            return;
        }
        if let Ok(real) = folder.canonicalize() {
            self.programs_in(&real);
        }
        let Some(prefix) = folder.parent().filter(|_| is_bin(folder)) else { return };
        let is_install = prefix.parent() == Some(Path::new("/opt"))
            || INSTALL_MARKS.iter().any(|mark| prefix.join(mark).exists());
        if is_install && self.show(prefix) {
            // A virtual environment's interpreter lives elsewhere.
            self.follow(&folder.join("python"));
        } else if self.host.home.as_deref() != Some(prefix) {
            for part in INSTALL_PARTS {
                self.show(&prefix.join(part));
            }
        }
    }

    fn follow_links_in(&mut self, folder: &Path) {
        if SYSTEM_PROGRAMS.map(Path::new).contains(&folder) || !self.shows(folder) {
            return;
        }
        for entry in listing(folder) {
            if entry.file_type().is_ok_and(|kind| kind.is_symlink()) {
                self.follow(&entry.path());
            }
        }
    }

    /// Shows the program that a link leads to, with its install, one link at a time.
    fn follow(&mut self, link: &Path) {
        let Ok(target) = fs::read_link(link) else { return };
        let Some(target) = link.parent().map(|folder| normalise(&folder.join(target))) else {
            return;
        };
        if !self.searched.insert(target.clone()) {
            return;
        }
        if !self.shows(&target) && is_program(&target) {
            let packages = target.ancestors().filter(|path| path.ends_with("node_modules")).last();
            let optional = target.ancestors().find(|path| path.parent() == Some(Path::new("/opt")));
            match (packages.or(optional), target.parent()) {
                (Some(install), _) if self.show(install) => {}
                (_, Some(folder)) if is_bin(folder) => self.programs_in(folder),
                _ => drop(self.show(&target)),
            }
        }
        self.follow(&target);
    }
}

fn is_bin(folder: &Path) -> bool {
    folder.ends_with("bin") || folder.ends_with("sbin")
}

fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| found.is_file() && found.mode() & 0o111 != 0)
}

fn normalise(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut normal, part| {
        match part {
            Component::ParentDir => drop(normal.pop()),
            _ => normal.push(part),
        }
        normal
    })
}
