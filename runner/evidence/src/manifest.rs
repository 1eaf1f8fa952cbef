//! `manifest.json`: what the bundle holds, and what its patch applies to.

use std::{collections::BTreeMap, fmt};

use patchlock_proposal::MAX_PATCH_BYTES;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Digest, PublicKey, SignerKind, digest::canonical};

/// Covers every file of a bundle, and receipts.
pub const FORMAT_VERSION: u64 = 1;

pub(crate) const FILE_NAME: &str = "manifest.json";

/// `manifest.json` of a Patchlock bundle: one line of RFC 8785 JSON.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    /// The version of the bundle's format.
    pub version: u64,
    /// The program that wrote it, and its version.
    pub generator: String,
    /// The commit that the run started from.
    pub base: String,
    /// The tree that the patch makes of it; null without a patch.
    pub tree: Option<String>,
    /// The protected paths that the run was allowed to change.
    pub allow_paths: Vec<String>,
    /// The fingerprints of the scanner's findings that the run accepted.
    pub accepted: Vec<String>,
    pub signer: PublicKey,
    pub signer_kind: SignerKind,
    /// The SHA-256 of each other file.
    pub files: BTreeMap<Part, Digest>,
}

/// A file of a bundle, other than its manifest.
#[derive(
    Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd, Deserialize, Serialize, JsonSchema,
)]
pub enum Part {
    #[serde(rename = "journal.jsonl")]
    Journal,
    #[serde(rename = "proposal.patch")]
    Patch,
    #[serde(rename = "report.html")]
    Report,
    #[serde(rename = "result.json")]
    Result,
    #[serde(rename = "transcript.jsonl.age")]
    Transcript,
}

impl Manifest {
    pub fn patch_digest(&self) -> Option<Digest> {
        self.files.get(&Part::Patch).copied()
    }

    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        (canonical(self) + "\n").into_bytes()
    }

    /// What the journal's last entry signs: all but the journal's own digest, which that entry
    /// decides.
    pub(crate) fn seal(&self) -> Digest {
        let mut sealed = self.clone();
        sealed.files.remove(&Part::Journal);
        Digest::of(canonical(&sealed))
    }
}

impl Part {
    pub const ALL: [Self; 5] =
        [Self::Journal, Self::Patch, Self::Report, Self::Result, Self::Transcript];

    pub fn file_name(self) -> &'static str {
        match self {
            Self::Journal => "journal.jsonl",
            Self::Patch => "proposal.patch",
            Self::Report => "report.html",
            Self::Result => "result.json",
            Self::Transcript => "transcript.jsonl.age",
        }
    }

    pub(crate) fn max_bytes(self) -> u64 {
        match self {
            Self::Patch => MAX_PATCH_BYTES as u64,
            Self::Journal | Self::Report | Self::Result => 128 << 20,
            Self::Transcript => 512 << 20,
        }
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.file_name())
    }
}
