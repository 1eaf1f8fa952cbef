//! A run's events, one a line, chained by SHA-256 and each signed with Ed25519.
//!
//! A line is `{"entry":ENTRY,"signature":"HEX"}`. The signature covers ENTRY's bytes as they stand,
//! and the next entry holds the digest of the whole line, so no byte can be read in two ways.

use std::{cmp::Ordering, time::SystemTime};

use bstr::ByteSlice;
use hex::FromHex;
use patchlock_protocol::Event;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{Digest, PublicKey, Signer, digest::canonical};

/// Far above a check's output, the longest thing that an entry holds.
const MAX_LINE_BYTES: usize = 8 << 20;

/// A line of a Patchlock journal or receipt, in RFC 8785 JSON.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Line<'a> {
    #[serde(borrow)]
    #[schemars(with = "Entry")]
    entry: &'a RawValue,
    /// Ed25519, over the bytes of `entry`.
    #[schemars(extend("pattern" = "^[0-9a-f]{128}$"))]
    signature: &'a str,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Entry {
    /// The line's number, from 1.
    seq: usize,
    /// The digest of the line before. For line 1: zeros, or in a receipt the bundle's digest.
    prev: Digest,
    signer: PublicKey,
    /// RFC 3339, by the signer's clock.
    at: String,
    #[serde(flatten)]
    body: Body,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(tag = "event", rename_all = "snake_case")]
enum Body {
    /// Always last, so that a cut tail shows.
    Seal { manifest: Digest },
    #[serde(untagged)]
    Run(Event),
}

/// A journal whose chain and signatures hold.
#[derive(Clone, Debug)]
pub struct Journal {
    pub signer: PublicKey,
    /// Each with its time in RFC 3339.
    pub events: Vec<(String, Event)>,
    pub(crate) seal: Digest,
}

#[derive(Debug, Eq, PartialEq, thiserror::Error)]
pub enum Broken {
    #[error("line {0} was changed: it is not a journal entry")]
    Malformed(usize),
    #[error("line {0} was changed: its signature does not match")]
    Signature(usize),
    #[error("entry {0} was dropped")]
    Dropped(usize),
    #[error("entries were reordered: line {line} holds entry {seq}")]
    Reordered { line: usize, seq: usize },
    #[error("line {line} was added: it repeats entry {seq}")]
    Repeated { line: usize, seq: usize },
    #[error("line {0} belongs to another run")]
    Foreign(usize),
    #[error("line {0} was added after the seal")]
    AfterSeal(usize),
    #[error("its end was cut off: the last entry is not the seal")]
    Cut,
}

pub(crate) fn write(
    mut prev: Digest,
    events: Vec<(SystemTime, Event)>,
    manifest: Digest,
    signer: &Signer,
) -> Vec<u8> {
    let bodies = events.into_iter().map(|(at, event)| (at, Body::Run(event)));
    let seal = (SystemTime::now(), Body::Seal { manifest });
    let mut journal = Vec::new();
    for (seq, (at, body)) in (1..).zip(bodies.chain([seal])) {
        let at = humantime::format_rfc3339_millis(at).to_string();
        let entry = canonical(&Entry { seq, prev, signer: signer.public_key(), at, body });
        let line = spell(&entry, &signer.sign(entry.as_bytes()));
        prev = Digest::of(&line);
        journal.extend_from_slice(line.as_bytes());
    }
    journal
}

/// Stops at the first line that is not as its signer left it.
pub(crate) fn read(mut prev: Digest, journal: &[u8]) -> Result<Journal, Broken> {
    let mut lines = (1..).zip(journal.lines_with_terminator());
    let mut first_signer = None;
    let mut events = Vec::new();
    while let Some((line, bytes)) = lines.next() {
        let (entry, signed, signature) = parse(bytes).ok_or(Broken::Malformed(line))?;
        let Entry { seq, signer, .. } = entry;
        if !signer.signed(signed.as_bytes(), &signature) {
            return Err(Broken::Signature(line));
        }
        match seq.cmp(&line) {
            Ordering::Equal => {}
            Ordering::Less => return Err(Broken::Repeated { line, seq }),
            Ordering::Greater => {
                let moved = lines.any(|(_, later)| parse(later).is_some_and(|it| it.0.seq == line));
                return Err(if moved {
                    Broken::Reordered { line, seq }
                } else {
                    Broken::Dropped(line)
                });
            }
        }
        if entry.prev != prev || signer != *first_signer.get_or_insert(signer) {
            return Err(Broken::Foreign(line));
        }
        prev = Digest::of(bytes);
        match entry.body {
            Body::Run(event) => events.push((entry.at, event)),
            Body::Seal { .. } if lines.next().is_some() => return Err(Broken::AfterSeal(line + 1)),
            Body::Seal { manifest } => return Ok(Journal { signer, events, seal: manifest }),
        }
    }
    Err(Broken::Cut)
}

fn spell(entry: &str, signature: &[u8; 64]) -> String {
    format!("{{\"entry\":{entry},\"signature\":\"{}\"}}\n", hex::encode(signature))
}

/// The entry, its signed text and its signature, if `bytes` are their one spelling.
fn parse(bytes: &[u8]) -> Option<(Entry, &str, [u8; 64])> {
    if bytes.len() > MAX_LINE_BYTES {
        return None;
    }
    let line: Line = serde_json::from_slice(bytes).ok()?;
    let (signed, signature) = (line.entry.get(), FromHex::from_hex(line.signature).ok()?);
    let entry = serde_json::from_str(signed).ok()?;
    (spell(signed, &signature).as_bytes() == bytes).then_some((entry, signed, signature))
}
