//! What a sandboxed process sees of the host, planned as plain values.
//!
//! The plan lists what builds are known to need. Everything else is absent, so a credential in a
//! place that nobody thought of stays out of sight.

mod caches;
mod credentials;
mod ecosystems;
mod furnishing;
mod host;
mod relocation;
#[cfg(test)]
mod tests;
mod toolchains;
mod variables;

use std::{
    collections::BTreeSet,
    ffi::OsString,
    io,
    path::{Path, PathBuf},
};

pub use ecosystems::package_hosts;
use furnishing::Furnishing;
use host::Host;
pub use relocation::relocations;

pub struct Request<'a> {
    /// The user's checkout, on the host.
    pub checkout: &'a Path,
    /// The view, as a sandboxed process names it. So are the next two.
    pub root: &'a Path,
    /// With overlays this is [`host_home`] if there is one: build outputs record its path.
    pub home: &'a Path,
    pub temp: &'a Path,
    /// Whether a host folder can be mounted copy-on-write.
    pub overlays: bool,
    /// Whether anything may be downloaded during the run.
    pub online: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// To read and execute. Sorted, and none lies beneath another. A path may lead through links.
    pub readable: Vec<PathBuf>,
    /// Files and folders beneath `readable` or `overlaid` that must stay unreadable.
    pub hidden: Vec<PathBuf>,
    /// Folders to mount copy-on-write at their own path. Empty without overlays.
    pub overlaid: Vec<PathBuf>,
    /// The whole environment, but for the proxy's part.
    pub variables: Vec<(OsString, OsString)>,
    /// By their paths in the private home folder.
    furnishings: Vec<(PathBuf, Furnishing)>,
}

/// The user's home folder, if it is a folder of its own.
pub fn host_home() -> Option<PathBuf> {
    host::usable_home(std::env::var_os("HOME")?.as_ref())
}

pub fn plan(request: &Request) -> Plan {
    plan_for(&Host::new(std::env::vars_os().collect(), request.checkout), request)
}

fn plan_for(host: &Host, request: &Request) -> Plan {
    let mut plan = Plan { readable: toolchains::readable(host), ..Plan::default() };
    plan.variables = variables::allowed(host, request);
    plan.readable.extend(variables::named_files(host));
    caches::warm(host, request, &mut plan);
    plan.furnishings.push((".gitconfig".into(), Furnishing::Text(variables::GIT_CONFIG)));

    plan.overlaid = outermost(plan.overlaid);
    plan.readable = outermost(plan.readable);
    plan.hidden = outermost(credentials::within(host, &plan.readable));
    plan.readable.retain(|path| !plan.overlaid.iter().any(|overlaid| path.starts_with(overlaid)));
    plan
}

impl Plan {
    /// Fills the private home folder, which no sandboxed process may have touched yet.
    pub fn furnish(&self, home: &Path) -> io::Result<()> {
        self.furnishings
            .iter()
            .try_for_each(|(path, furnishing)| furnishing.place(&home.join(path)))
    }

    fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.variables.retain(|(existing, _)| existing != name);
        self.variables.push((name.into(), value.into()));
    }
}

fn outermost(paths: Vec<PathBuf>) -> Vec<PathBuf> {
    let mut paths = Vec::from_iter(BTreeSet::from_iter(paths));
    paths.dedup_by(|path, kept| path.starts_with(kept));
    paths
}
