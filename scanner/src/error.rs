//! Why a scan has no result.

use std::io;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("secret rule {id:?} is not valid: {reason}")]
    Rule { id: String, reason: String },
    #[error("an accepted secret is not a fingerprint; copy the 32 digits that a finding shows")]
    Fingerprint,
    #[error("cannot read {path}: {source}")]
    Unreadable { path: String, source: io::Error },
    #[error("cannot list a folder: {0}")]
    Unlisted(String),
    #[error("cannot scan {path}: {limit}")]
    Limit { path: String, limit: Limit },
}

/// A bound on the work that input can demand. Each is far above what real text needs.
#[derive(Clone, Copy, Debug, Eq, PartialEq, thiserror::Error)]
pub enum Limit {
    #[error("its encodings are nested too deeply to search; store it decoded")]
    Nesting,
    #[error("there are more than {} findings; scan less at a time", Limit::MAX_FINDINGS)]
    Findings,
}

impl Limit {
    pub(crate) const MAX_FINDINGS: usize = 100_000;
}
