//! Redacts what leaves the agent, and tells the launcher what happened.

use std::{io::Write, sync::Arc};

use patchlock_gateway::Ledger;
use patchlock_protocol::{Event, FromAgent};
use patchlock_sandbox::Bounded;
use patchlock_scanner::Scanner;
use serde::Serialize;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::{link::Link, untrusted};

#[derive(Clone)]
pub struct Reporter {
    pub link: Arc<Link>,
    pub scanner: Arc<Scanner>,
    pub keep_transcript: bool,
}

impl Reporter {
    pub fn event(&self, event: Event) {
        self.link.event(event);
    }

    pub fn notice(&self, text: String) {
        self.event(Event::Notice { text });
    }

    pub fn transcribe(&self, turn: &impl Serialize) {
        if self.keep_transcript {
            let mut entry = serde_json::to_value(turn).expect("turns have only text keys");
            self.redact_json(&mut entry);
            self.link.send(&FromAgent::Transcript(entry));
        }
    }

    /// Notes for the reviewer that the model is shown `text`.
    pub fn untrusted_read(&self, source: &str, text: &str) {
        self.event(Event::UntrustedRead {
            source: self.excerpt(source, 300),
            digest: digest(&[text]),
            injection_signs: untrusted::injection_signs(text),
        });
    }

    /// The head and the tail. Redaction comes first: a secret cut in two would not be recognised.
    pub fn excerpt(&self, text: impl AsRef<[u8]>, max_bytes: usize) -> String {
        let mut bounded = Bounded::new(max_bytes);
        bounded.write_all(&self.scanner.redact(text.as_ref())).expect("it writes to memory");
        bounded.into_string()
    }

    pub fn redact_json(&self, value: &mut Value) {
        patchlock_gateway::redact_json(&self.scanner, value);
    }
}

/// SHA-256 of the parts, with a zero byte between them.
pub fn digest(parts: &[&str]) -> String {
    hex::encode(Sha256::digest(parts.join("\0")))
}
