//! Finds the credentials that lie within what a sandbox may read.

use std::{
    collections::BTreeSet,
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::Mutex,
    time::{Duration, Instant},
};

use rustix::fs::{Access, access};

use super::{caches::CARGO_HOME, host::Host};
use crate::paths::{is_within, listing};

/// Readable by everyone, and not for a sandbox.
const SYSTEM_LOGINS: [&str; 6] = [
    "/etc/apt/auth.conf",
    "/etc/apt/auth.conf.d",
    "/etc/environment",
    "/etc/gitconfig",
    "/etc/netrc",
    "/usr/local/etc/gitconfig",
];

/// Settings that builds need, unless they hold a login.
const SYSTEM_SETTINGS: [&str; 6] = [
    "/etc/maven/settings.xml",
    "/etc/npmrc",
    "/etc/pip.conf",
    "/etc/xdg/pip/pip.conf",
    "/usr/etc/npmrc",
    "/usr/local/etc/npmrc",
];

/// The same, within an install.
const INSTALL_SETTINGS: [&str; 4] = [".condarc", "conf/settings.xml", "etc/npmrc", "pip.conf"];

/// Large, and never private.
const PUBLIC_FOLDERS: [&str; 4] = ["/etc/alternatives", "/etc/fonts", "/etc/ssl/certs", "/etc/X11"];

pub(super) fn within(host: &Host, readable: &[PathBuf]) -> Vec<PathBuf> {
    let mut hidden = Vec::from(SYSTEM_LOGINS.map(PathBuf::from));
    hidden.extend(closed_in_etc());
    hidden.extend(host.private.iter().cloned());

    let prefixes: BTreeSet<_> =
        host.paths("PATH").filter_map(|entry| Some(entry.parent()?.to_owned())).collect();
    let settings =
        prefixes.iter().flat_map(|prefix| INSTALL_SETTINGS.map(|file| prefix.join(file)));
    let is_shown = |path: &PathBuf| is_within(path, readable);
    let settings = settings.chain(SYSTEM_SETTINGS.map(PathBuf::from)).filter(is_shown);
    hidden.extend(settings.filter(|file| may_hold_login(file)));

    // Container images keep cargo's folder under /usr.
    if let Some(cargo) = host.folder(CARGO_HOME).filter(is_shown) {
        hidden.extend(["credentials", "credentials.toml"].map(|file| cargo.join(file)));
        let settings = ["config", "config.toml"].map(|file| cargo.join(file));
        hidden.extend(settings.into_iter().filter(|file| may_hold_login(file)));
    }

    // What a link leads to has to be hidden, not the link.
    let real = |path: PathBuf| match path.symlink_metadata().ok()?.is_symlink() {
        true => path.canonicalize().ok(),
        false => Some(path),
    };
    hidden.into_iter().filter(is_shown).filter_map(real).filter(is_shown).collect()
}

/// The walk is the larger part of planning. A view goes by it for as long as it lives, so views
/// that are made within a second, as in a batch, can share one.
fn closed_in_etc() -> Vec<PathBuf> {
    static LAST_WALK: Mutex<Option<(Instant, Vec<PathBuf>)>> = Mutex::new(None);
    let mut last = LAST_WALK.lock().unwrap();
    last.take_if(|(started, _)| started.elapsed() > Duration::from_secs(1));
    let walk = || {
        let (started, mut found) = (Instant::now(), Vec::new());
        closed_to_others(Path::new("/etc"), &mut found);
        (started, found)
    };
    last.get_or_insert_with(walk).1.clone()
}

/// Whatever this user may read and the next may not: for root, `/etc/shadow` and every host key.
pub(super) fn closed_to_others(folder: &Path, found: &mut Vec<PathBuf>) {
    for entry in listing(folder) {
        if entry.file_type().is_ok_and(|kind| kind.is_symlink()) {
            continue;
        }
        let Ok(metadata) = entry.metadata() else { continue };
        let (open, needed) =
            if metadata.is_dir() { (0o005, Access::EXEC_OK) } else { (0o004, Access::READ_OK) };
        if metadata.mode() & open != open {
            found.extend(Some(entry.path()).filter(|path| access(path, needed).is_ok()));
        } else if metadata.is_dir() {
            let path = entry.path();
            if !PUBLIC_FOLDERS.iter().any(|public| path == Path::new(public)) {
                closed_to_others(&path, found);
            }
        }
    }
}

/// Whether a settings file, comments aside, speaks of a login.
pub(super) fn may_hold_login(file: &Path) -> bool {
    let Ok(bytes) = fs::read(file) else { return false };
    let text = String::from_utf8_lossy(&bytes).to_lowercase();
    let mut pieces = text.split("<!--");
    let before = pieces.next();
    let uncommented =
        before.into_iter().chain(pieces.filter_map(|piece| Some(piece.split_once("-->")?.1)));
    let words = ["_auth", "authorization", "passphrase", "password", "secret", "token", "[env"];
    uncommented
        .flat_map(str::lines)
        .any(|line| has_url_login(line) || words.iter().any(|word| line.contains(word)))
}

/// Whether `text` holds a URL of the form `scheme://user@host`.
pub(super) fn has_url_login(text: &str) -> bool {
    let mut authorities = text.split("://").skip(1).filter_map(|rest| rest.split('/').next());
    authorities.any(|authority| authority.contains('@'))
}
