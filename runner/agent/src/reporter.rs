//! Redacts what leaves the agent, and tells the launcher what happened.

use std::{io::Write, sync::Arc, time::Instant};

use patchlock_gateway::{Gateway, Ledger};
use patchlock_protocol::{ApiKey, Event, Failure, FromAgent, Job, ModelChoice};
use patchlock_sandbox::Bounded;
use patchlock_scanner::{Options, Scanner};
use serde::Serialize;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::{link::Link, untrusted};

const MAX_LABEL_BYTES: usize = 200;
const MAX_SOURCE_BYTES: usize = 300;
const MAX_QUOTE_BYTES: usize = 2048;

#[derive(Clone)]
pub struct Reporter {
    link: Arc<Link>,
    pub scanner: Arc<Scanner>,
    keep_transcript: bool,
}

/// What the journal keeps of a tool call: redacted, and short.
pub struct CallNote {
    tool: String,
    label: String,
    input: String,
    started: Instant,
}

impl CallNote {
    pub fn ended(self, ok: bool, digest: String) -> Event {
        let Self { tool, label, input, started } = self;
        let millis = started.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
        Event::ToolCall { tool, label, ok, millis, digest, input: Some(input) }
    }
}

impl Reporter {
    pub fn new(job: &Job, key: Option<&ApiKey>, link: Arc<Link>) -> Result<Self, Failure> {
        let known = key.map(ApiKey::expose).into_iter().chain(job.extensions.credentials());
        let rules: Option<_> =
            serde_json::from_value(job.scanner_rules.clone()).map_err(Failure::internal)?;
        let options = Options {
            known: known.collect(),
            rules: rules.unwrap_or_default(),
            ..Options::default()
        };
        let scanner = Arc::new(Scanner::new(options).map_err(Failure::usage)?);
        Ok(Self { link, scanner, keep_transcript: job.keep_transcript })
    }

    /// A gateway that redacts alike, and asks the same launcher for its money.
    pub fn gateway(
        &self,
        choice: &ModelChoice,
        key: Option<ApiKey>,
    ) -> Result<Arc<Gateway>, Failure> {
        Gateway::new(choice, key, Arc::clone(&self.scanner), self.link.clone())
    }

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

    /// Notes a call that starts now.
    pub fn call_note(&self, tool: &str, label: &str, input: &str) -> CallNote {
        CallNote {
            tool: self.excerpt(tool, MAX_LABEL_BYTES),
            label: self.excerpt(label, MAX_LABEL_BYTES),
            input: self.excerpt(input, MAX_QUOTE_BYTES),
            started: Instant::now(),
        }
    }

    /// Notes for the reviewer that the model is shown `text`.
    pub fn untrusted_read(&self, source: &str, text: &str) {
        self.event(Event::UntrustedRead {
            source: self.excerpt(source, MAX_SOURCE_BYTES),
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
