//! The text for a bug report: facts about the machine, and the names of settings without values.

use std::{env, fs};

use patchlock_launcher::Settings;
use patchlock_protocol::{ApiKey, Failure};
use patchlock_scanner::{Options, Scanner};

use super::proof::{Proof, Verdict};

/// Kernel settings that decide which tier a host gives.
const KERNEL_FACTS: [&str; 6] = [
    "kernel/osrelease",
    "kernel/apparmor_restrict_unprivileged_userns",
    "kernel/unprivileged_userns_clone",
    "kernel/yama/ptrace_scope",
    "user/max_user_namespaces",
    "fs/protected_hardlinks",
];

const TELLING_VARIABLES: [&str; 9] = [
    "CI",
    "GITHUB_ACTIONS",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
    "SSL_CERT_FILE",
    "TMPDIR",
    "http_proxy",
    "https_proxy",
];

pub fn compose(
    findings: &str,
    proofs: &[Proof],
    settings: &Settings,
    key: Option<&ApiKey>,
) -> Result<String, Failure> {
    let mut lines =
        vec![format!("patchlock {} on {}", env!("CARGO_PKG_VERSION"), env::consts::ARCH)];
    let system = fs::read_to_string("/etc/os-release").unwrap_or_default();
    lines.extend(system.lines().filter(|line| line.starts_with("PRETTY_NAME=")).map(String::from));
    lines.extend(KERNEL_FACTS.iter().filter_map(|name| {
        let value = fs::read_to_string(format!("/proc/sys/{name}")).ok()?;
        Some(format!("{name}: {}", value.trim()))
    }));
    let set = TELLING_VARIABLES.into_iter().filter(|name| env::var_os(name).is_some());
    lines.push(format!("variables set: {}", Vec::from_iter(set).join(" ")));
    let given = settings.given().into_iter().map(|(name, _)| name);
    lines.push(format!("settings given: {}\n", Vec::from_iter(given).join(" ")));
    lines.push(anstream::adapter::strip_str(findings).to_string());
    for proof in proofs.iter().filter(|proof| proof.verdict == Verdict::NotTried) {
        let error = proof.error.as_deref().unwrap_or("no effect");
        lines.push(format!("not tried: {}: {} ({error})", proof.claim, proof.probe));
    }

    let mut text = lines.join("\n") + "\n";
    if let Some(home) = patchlock_sandbox::host_home() {
        text = text.replace(&*home.to_string_lossy(), "~");
    }
    let known = Vec::from_iter(key.map(ApiKey::expose));
    let options = Options { known, rules: settings.secret_rules.clone(), ..Options::default() };
    Ok(Scanner::new(options).map_err(Failure::usage)?.redact_text(&text).into_owned())
}
