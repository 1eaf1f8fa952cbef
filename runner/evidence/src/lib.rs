//! The bundle: what a run leaves for a maintainer to judge, and how it is checked offline.
//!
//! [`bundle::stage`] writes one. [`Bundle::read`] proves that one is as its signer left it, and
//! [`verify`] that the signer is trusted and that the patch still passes the gate.
#![forbid(unsafe_code)]

pub mod bundle;
pub mod checks;
mod digest;
pub mod journal;
mod keys;
mod manifest;
pub mod receipt;
pub mod report;
mod result;
pub mod risks;
pub mod split;
mod syntax;
pub mod text;
pub mod transcript;
mod trust;
mod verify;

pub use bundle::{Bundle, Damage, Draft, StagedBundle};
pub use digest::{Digest, InvalidDigest};
pub use keys::{InvalidKey, PublicKey, Signer, SignerKind};
pub use manifest::{FORMAT_VERSION, Manifest, Part};
pub use result::{Changes, RunResult};
pub use risks::{Risk, RiskKind, Severity};
pub use transcript::Recipients;
pub use trust::{Standing, Trust};
pub use verify::{Fault, Verified, verify};
