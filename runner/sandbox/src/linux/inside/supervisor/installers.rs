//! Package managers take a lent link for a package that the user linked in, and then fail or
//! record it in their lock files. So before one starts, its folders are copied after all.

use std::path::Path;

use rustix::io::Result;

use super::caller::Call;
use super::{Supervisor, Verdict, loans};

/// Enough for `env python -m pip --quiet install`.
const WORDS: u64 = 8;
/// `npm ci` is not among these: it starts by removing everything.
const VERBS: [&str; 14] = [
    "add",
    "dedupe",
    "i",
    "install",
    "list",
    "ls",
    "prune",
    "rebuild",
    "remove",
    "rm",
    "sync",
    "uninstall",
    "update",
    "upgrade",
];

type Owns = fn(&Path) -> bool;

impl Supervisor {
    /// `execve`.
    pub(super) fn prepare_for_program(&self, call: &Call) -> Result<Verdict> {
        let word = |index: u64| {
            let address = call.words(call.arguments[1].wrapping_add(8 * index), 1).ok()?[0];
            call.string_at(address).ok()?.into_string().ok()
        };
        let setup = self.setup();
        if let Some(owns) = installer(&(0..WORDS).map_while(word).collect::<Vec<_>>()) {
            for lender in setup.lenders.iter().filter(|lender| owns(lender)) {
                let Ok(within) = lender.strip_prefix(&setup.checkout) else { continue };
                // If this fails, the installer will too, and say why.
                let _ = loans::copy_all(&setup.view.join(within), lender);
            }
        }
        Ok(Verdict::Proceed)
    }
}

/// If `words` start a package manager's work on installed packages, which folders hold those.
fn installer(words: &[String]) -> Option<Owns> {
    let is_node: Owns = |folder| folder.ends_with("node_modules");
    let is_python: Owns =
        |folder| folder.ancestors().take(2).any(|top| top.join("pyvenv.cfg").exists());
    let mut words = words.iter().filter(|word| !word.starts_with('-'));
    let (name, owns) = words.find_map(|word| match word.rsplit('/').next()? {
        name @ ("npm" | "pnpm" | "yarn" | "bun") => Some((name, is_node)),
        name @ ("pip" | "pip3" | "uv" | "poetry") => Some((name, is_python)),
        _ => None,
    })?;
    // `uv pip install` has its verb second, and Yarn needs none.
    let verb = words.find(|word| *word != "pip");
    verb.map_or(name == "yarn", |verb| VERBS.contains(&verb.as_str())).then_some(owns)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_work_on_installed_packages_counts() {
        let installs =
            |line: &str| installer(&line.split(' ').map(Into::into).collect::<Vec<_>>()).is_some();
        for line in
            ["/usr/bin/npm install", "yarn --offline", "python -m pip -q install x", "uv pip sync"]
        {
            assert!(installs(line), "{line}");
        }
        for line in ["npm test", "npm run install", "npm ci", "make install", "uv run pytest"] {
            assert!(!installs(line), "{line}");
        }
    }
}
