//! The variables that a sandboxed process gets. No other comes through.

use std::{ffi::OsString, path::PathBuf};

use super::{
    Request,
    credentials::has_url_login,
    host::{Host, Place},
    toolchains::{INSTALLS, MANAGERS},
};

/// An identity in a file, not in variables, so that a test's own `git config` still wins.
pub(super) const GIT_CONFIG: &str = "\
[user]\n\tname = Patchlock\n\temail = patchlock@localhost\n\
[safe]\n\tdirectory = *\n\
[gc]\n\tauto = 0\n\
[maintenance]\n\tauto = false\n";

const USUAL_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// Plain settings, most of which decide whether earlier build outputs can be used again.
const SETTINGS: &str = "\
    CI LANG LANGUAGE LOGNAME SOURCE_DATE_EPOCH TZ USER \
    AR CC CFLAGS CPPFLAGS CXX CXXFLAGS LDFLAGS \
    CARGO_BUILD_JOBS CARGO_INCREMENTAL RUSTDOCFLAGS RUSTFLAGS RUSTUP_TOOLCHAIN RUST_BACKTRACE \
    CGO_ENABLED GOFLAGS GONOSUMDB GOPRIVATE GOPROXY GOSUMDB GOTOOLCHAIN \
    NODE_ENV PIP_DISABLE_PIP_VERSION_CHECK PYENV_VERSION PYTHONDONTWRITEBYTECODE PYTHONUNBUFFERED \
    RBENV_VERSION";
const SETTING_PREFIXES: [&str; 2] = ["CARGO_PROFILE_", "LC_"];

/// Variables that list certificates or libraries. What they name is made readable.
const PATH_LISTS: &str = "\
    CARGO_HTTP_CAINFO CURL_CA_BUNDLE GIT_SSL_CAINFO NIX_SSL_CERT_FILE NODE_EXTRA_CA_CERTS \
    PIP_CERT REQUESTS_CA_BUNDLE SSL_CERT_DIR SSL_CERT_FILE \
    LD_LIBRARY_PATH LOCALE_ARCHIVE PKG_CONFIG_PATH";

/// Where tools install programs in a home folder.
pub(super) const HOME_PROGRAMS: [&str; 3] = [".local/bin", ".cargo/bin", "go/bin"];

pub(super) fn named_files(host: &Host) -> impl Iterator<Item = PathBuf> {
    let named = PATH_LISTS.split(' ').flat_map(|name| host.paths(name));
    named.filter(|path| !path.starts_with("/etc") && host.can_show(path))
}

fn settings(host: &Host) -> Vec<(OsString, OsString)> {
    let is_setting = |name: &str| {
        SETTINGS.split(' ').chain(PATH_LISTS.split(' ')).any(|allowed| allowed == name)
            || SETTING_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
    };
    (host.variables.iter())
        .filter(|(name, _)| name.to_str().is_some_and(is_setting))
        .filter(|(_, value)| !has_url_login(&value.to_string_lossy()))
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect()
}

pub(super) fn allowed(host: &Host, request: &Request) -> Vec<(OsString, OsString)> {
    let mut variables = settings(host);
    let mut set = |name: &str, value: OsString| variables.push((name.into(), value));

    // Named outright, since the home folder inside may not be the one that holds them.
    for (name, usual) in MANAGERS {
        if let Some(folder) =
            host.folder(Place::moved_by(name, usual)).filter(|folder| folder.is_dir())
        {
            set(name, folder.into());
        }
    }
    for name in INSTALLS {
        if let Some(folder) = host.path(name) {
            set(name, in_view(folder, request).into());
        }
    }
    set("HOME", request.home.into());
    set("TMPDIR", request.temp.into());
    set("PATH", search_path(host, request));
    set("SHELL", "/bin/bash".into());
    set("TERM", "dumb".into());
    // The system's file is hidden, and git stops at one that it may not read.
    set("GIT_CONFIG_NOSYSTEM", "1".into());
    set("GIT_TERMINAL_PROMPT", "0".into());
    // npm's own folder is read-only, and its look for a newer npm would show as a refused host.
    set("npm_config_prefix", request.home.join(".local").into());
    set("npm_config_update_notifier", "false".into());
    // The JVM reads neither HOME nor TMPDIR, and keeps its counters in /tmp whatever it is told.
    let (home, temp) = (request.home.display(), request.temp.display());
    let jvm = format!("-Duser.home=\"{home}\" -Djava.io.tmpdir=\"{temp}\" -XX:-UsePerfData");
    set("JAVA_TOOL_OPTIONS", jvm.into());
    if host.folder(Place::moved_by("PYENV_ROOT", ".pyenv")).is_some_and(|folder| folder.is_dir()) {
        // pyenv fails a finished `pip install` if it cannot then rewrite its shims.
        set("BASH_FUNC_pyenv-rehash%%", "() { :; }".into());
    }
    variables.sort();
    variables
}

/// The host's absolute entries, then the places where setup installs programs.
fn search_path(host: &Host, request: &Request) -> OsString {
    let mut entries: Vec<PathBuf> =
        host.paths("PATH").map(|entry| in_view(entry, request)).collect();
    if entries.is_empty() {
        entries.extend(std::env::split_paths(USUAL_PATH));
    }
    for programs in HOME_PROGRAMS {
        // A program installed here replaces one that the host's home folder has in the same place.
        let on_host = host.home.as_ref().map(|home| home.join(programs));
        let place = entries.iter().position(|entry| Some(entry) == on_host.as_ref());
        let private = request.home.join(programs);
        if !entries.contains(&private) {
            entries.insert(place.unwrap_or(entries.len()), private);
        }
    }
    std::env::join_paths(entries).unwrap_or_else(|_| USUAL_PATH.into())
}

fn in_view(path: PathBuf, request: &Request) -> PathBuf {
    path.strip_prefix(request.checkout).map(|within| request.root.join(within)).unwrap_or(path)
}
