//! Whose bundles a verifier accepts. Anyone can sign one, so being intact is not enough.

use std::fmt;

use crate::{Bundle, Digest, Fault, PublicKey};

/// The default trusts nobody.
#[derive(Clone, Debug, Default)]
pub struct Trust {
    keys: Vec<(PublicKey, Standing)>,
    bundles: Vec<Digest>,
    pub(crate) own_gate: Option<Vec<String>>,
}

/// Why a bundle is trusted.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Standing {
    ThisMachine,
    Named,
    Configured,
    Pinned,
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
