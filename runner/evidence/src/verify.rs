//! Decides whether an intact bundle can be acted on: a trusted signer, and the gate passed again.

use std::fmt;

use patchlock_proposal::{Base, ClearedPatch, Inspector, Policy, Staged, Withheld, Workbench};
use patchlock_scanner::{Finding, Level, Scanner};

use crate::{Bundle, Digest, PublicKey};

/// Whose bundles this verifier accepts. The default is nobody's.
#[derive(Clone, Debug, Default)]
pub struct Trust {
    keys: Vec<(PublicKey, Standing)>,
    bundles: Vec<Digest>,
    own_gate: Option<Vec<String>>,
}

/// Why a bundle is trusted.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Standing {
    ThisMachine,
    Named,
    Configured,
    Pinned,
}

pub struct Verified {
    pub standing: Standing,
    /// The patch, through the whole gate again. Only with a repository to rebuild its tree in.
    pub patch: Option<ClearedPatch>,
}

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("the bundle is intact, but its signer is not trusted here: {0}")]
    Stranger(PublicKey),
    #[error("the bundle is intact, but is not the expected one: its digest is {0}")]
    Unexpected(Digest),
    #[error("proposal.patch does not pass the gate: {0}")]
    Withheld(Withheld),
    #[error("proposal.patch does not pass the scanner: {0}")]
    Scan(String),
    #[error("proposal.patch gives the tree {rebuilt}, not the one in manifest.json")]
    Tree { rebuilt: String },
    #[error("cannot rebuild the patch's tree: {0}")]
    Repository(#[from] patchlock_proposal::Error),
}

impl Trust {
    /// Trusts what this user ran on this machine.
    pub fn this_machine() -> Self {
        let keys = PublicKey::of_this_machine().map(|key| (key, Standing::ThisMachine));
        Self { keys: keys.into_iter().collect(), ..Self::default() }
    }

    #[must_use]
    pub fn key(mut self, key: PublicKey, standing: Standing) -> Self {
        self.keys.push((key, standing));
        self
    }

    /// Trusts one bundle, whoever signed it, and from then on no signer's other bundles. `digest`
    /// must come by a way that the bundle's carrier cannot change.
    #[must_use]
    pub fn pin(mut self, digest: Digest) -> Self {
        self.bundles.push(digest);
        self
    }

    /// Disregards the paths and findings that the manifest lets through, even from a trusted
    /// signer: only `allow_paths` and the scanner's own accepted findings count.
    #[must_use]
    pub fn own_gate(mut self, allow_paths: Vec<String>) -> Self {
        self.own_gate = Some(allow_paths);
        self
    }

    pub fn standing(&self, bundle: &Bundle) -> Result<Standing, Fault> {
        let (signer, digest) = (bundle.manifest().signer, bundle.digest());
        if self.bundles.is_empty() {
            let known = self.keys.iter().find(|(key, _)| *key == signer);
            known.map(|(_, standing)| *standing).ok_or(Fault::Stranger(signer))
        } else if self.bundles.contains(&digest) {
            Ok(Standing::Pinned)
        } else {
            Err(Fault::Unexpected(digest))
        }
    }
}

/// `repo` may be at any commit, as long as it has the bundle's base.
pub fn verify(
    bundle: &Bundle,
    trust: &Trust,
    scanner: &Scanner,
    repo: Option<&Base>,
) -> Result<Verified, Fault> {
    // First, because a stranger's manifest must have no say in what the gate lets through.
    let standing = trust.standing(bundle)?;
    let manifest = bundle.manifest();
    let (allow_paths, accepted) = match &trust.own_gate {
        Some(allow_paths) => (allow_paths, &[][..]),
        None => (&manifest.allow_paths, &manifest.accepted[..]),
    };
    let mut scanner = Accepting { scanner, accepted };

    let elsewhere = repo.filter(|repo| repo.commit() != manifest.base);
    let elsewhere = elsewhere.map(|repo| Base::at(repo.root(), &manifest.base)).transpose()?;
    let patch = match (bundle.patch(), elsewhere.as_ref().or(repo)) {
        (None, _) => None,
        (Some(patch), None) => scanner.refuse_findings(patch).map(|()| None)?,
        (Some(patch), Some(base)) => {
            let policy = Policy::new(allow_paths, &[])?;
            let cleared = match Workbench::new(base)?.stage_patch(patch.to_vec(), &policy)? {
                Staged::Ready(staged) => staged.clear(&mut scanner).map_err(Fault::Withheld)?,
                Staged::Withheld(withheld) => return Err(Fault::Withheld(withheld)),
                Staged::NoChange => return Err(Fault::Tree { rebuilt: base.tree() }),
            };
            if manifest.tree.as_deref() != Some(cleared.tree()) {
                return Err(Fault::Tree { rebuilt: cleared.tree().to_owned() });
            }
            Some(cleared)
        }
    };
    Ok(Verified { standing, patch })
}

/// The verifier's scanner, less the findings that the run had accepted.
struct Accepting<'a> {
    scanner: &'a Scanner,
    accepted: &'a [String],
}

impl Inspector for Accepting<'_> {
    fn inspect(&mut self, patch: &[u8]) -> Result<Vec<Finding>, String> {
        let mut findings = self.scanner.scan_patch(patch).map_err(|error| error.to_string())?;
        findings.retain(|finding| !self.accepted.contains(&finding.fingerprint));
        Ok(findings)
    }
}

impl Accepting<'_> {
    fn refuse_findings(&mut self, patch: &[u8]) -> Result<(), Fault> {
        let findings = self.inspect(patch).map_err(Fault::Scan)?;
        match findings.iter().find(|finding| finding.level == Level::Block) {
            Some(Finding { rule, path, line, .. }) => {
                Err(Fault::Scan(format!("{rule} at {path}:{line}")))
            }
            None => Ok(()),
        }
    }
}

impl fmt::Display for Standing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::ThisMachine => "it is your key on this machine",
            Self::Named => "you named this key",
            Self::Configured => "the repository's .patchlock.yml names this key",
            Self::Pinned => "the bundle has the digest that you named",
        })
    }
}
