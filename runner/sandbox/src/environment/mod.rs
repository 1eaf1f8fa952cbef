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
mod stale_crates;
#[cfg(test)]
mod tests;
mod toolchains;
mod variables;

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
};

pub use ecosystems::package_hosts;
pub use furnishing::Furnishings;
use host::Host;
pub use relocation::{pnpm_records, virtual_environments};
pub use stale_crates::stale_crates;

use crate::{
    Tier,
    paths::{is_within, outermost},
};

#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// In `full`, a host folder can be mounted copy-on-write.
    pub tier: Tier,
    /// The user's checkout, on the host.
    pub checkout: &'a Path,
    /// The view, as a sandboxed process names it. So are the next two.
    pub root: &'a Path,
    pub home: &'a Path,
    pub temp: &'a Path,
    /// Whether anything may be downloaded during the run.
    pub online: bool,
}

#[derive(Debug, Default)]
pub struct Plan {
    /// To read and execute. Sorted, and none lies beneath another. A path may lead through links.
    pub readable: Vec<PathBuf>,
    /// Files and folders beneath `readable` or `overlaid` that must stay unreadable.
    pub hidden: Vec<PathBuf>,
    /// Folders to mount copy-on-write at their own path. Only in `full`.
    pub overlaid: Vec<PathBuf>,
    /// Readable folders whose links in the home folder are replaced on a write. Only in `basic`.
    pub lent: Vec<PathBuf>,
    /// The whole environment, but for the proxy's part.
    pub variables: Vec<(OsString, OsString)>,
    pub furnishings: Furnishings,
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
    plan.furnishings.settings.push((".gitconfig", variables::GIT_CONFIG));

    plan.overlaid = outermost(plan.overlaid);
    plan.readable = outermost(plan.readable);
    plan.hidden = outermost(credentials::within(host, &plan.readable));
    plan.readable.retain(|path| !is_within(path, &plan.overlaid));
    plan
}

impl Plan {
    fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.variables.retain(|(existing, _)| existing != name);
        self.variables.push((name.into(), value.into()));
    }
}
