//! Decides whether an intact bundle can be acted on: a trusted signer, and the gate passed again.

use patchlock_proposal::{Base, ClearedPatch, Inspector, Policy, Staged, Withheld, Workbench};
use patchlock_scanner::{Finding, Level, Scanner};

use crate::{Bundle, Digest, PublicKey, Standing, Trust};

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

    let base = repo.map(|repo| repo.moved_to(&manifest.base)).transpose()?;
    let Some(patch) = bundle.patch() else { return Ok(Verified { standing, patch: None }) };
    let Some(base) = base else {
        scanner.refuse_findings(patch)?;
        return Ok(Verified { standing, patch: None });
    };
    let policy = Policy::new(allow_paths, &[])?;
    let cleared = match Workbench::new(&base)?.stage_patch(patch.to_vec(), &policy)? {
        Staged::Ready(staged) => staged.clear(&mut scanner).map_err(Fault::Withheld)?,
        Staged::Withheld(withheld) => return Err(Fault::Withheld(withheld)),
        Staged::NoChange => return Err(Fault::Tree { rebuilt: base.tree() }),
    };
    if manifest.tree.as_deref() != Some(cleared.tree()) {
        return Err(Fault::Tree { rebuilt: cleared.tree().to_owned() });
    }
    Ok(Verified { standing, patch: Some(cleared) })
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
