//! What happened to a bundle after it was sealed: who approved it, and how it was tested again.
//!
//! A receipt is a journal whose chain starts and ends at the bundle's digest.

use std::time::SystemTime;

use patchlock_protocol::Event;

use crate::{
    Digest, Signer,
    journal::{self, Broken, Journal},
};

/// The events' text must arrive redacted.
pub fn write(bundle: Digest, events: Vec<(SystemTime, Event)>, signer: &Signer) -> Vec<u8> {
    journal::write(bundle, events, bundle, signer)
}

/// Proves that `receipt` is whole and is about `bundle`. Whether to trust its signer is the
/// caller's question.
pub fn read(receipt: &[u8], bundle: Digest) -> Result<Journal, Broken> {
    journal::read(bundle, receipt)
}
