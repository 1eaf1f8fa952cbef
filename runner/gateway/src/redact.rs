//! Takes credentials out of JSON, a string at a time, so that no escape hides one.

use std::{borrow::Cow, collections::BTreeSet, sync::Arc};

use patchlock_protocol::ApiKey;
use patchlock_scanner::Scanner;
use serde_json::Value;

const SUMMARY_CHARS: usize = 400;
/// Longer than the makers' public prefixes, such as `sk-ant-api03-`.
pub(crate) const KEY_PIECE_BYTES: usize = 16;

/// Redacts every string and name in `value`.
pub fn redact_json(scanner: &Scanner, value: &mut Value) {
    rewrite(value, Sealed::Open, &|text| scanner.redact_text(text));
}

pub(crate) struct Redactor {
    scanner: Arc<Scanner>,
    key: ApiKey,
}

impl Redactor {
    pub fn new(scanner: Arc<Scanner>, key: ApiKey) -> Self {
        Self { scanner, key }
    }

    /// Every credential goes. Reasoning stays as the provider sealed it, since an edit voids it.
    pub fn redact(&self, value: &mut Value) {
        rewrite(value, Sealed::Keep, &|text| self.scanner.redact_text(text));
    }

    /// Only the key goes: anything else in a reply is for the gate to judge. What takes its place
    /// is the scanner's placeholder, which no patch may hold.
    pub fn remove_key(&self, value: &mut Value) {
        let key = self.key.expose();
        rewrite(value, Sealed::Open, &|text| match text.contains(key) {
            true => text.replace(key, &self.scanner.redact_text(key)).into(),
            false => text.into(),
        });
    }

    /// Whether `text` holds so much of the key that only one who knows it could have written it.
    /// The pieces lie end to end: if they slid along, each would help to guess the next.
    pub fn holds_piece_of_key(&self, text: &str) -> bool {
        let key = self.key.expose();
        let last = key.len().saturating_sub(KEY_PIECE_BYTES);
        let starts = (0..last).step_by(KEY_PIECE_BYTES).chain([last]);
        let mut pieces = starts.map(|start| &key[start..key.len().min(start + KEY_PIECE_BYTES)]);
        pieces.any(|piece| text.contains(piece) && is_varied(piece)) && self.key_is_secret()
    }

    /// A stand-in such as `x`, which the scanner passes over, is no secret.
    fn key_is_secret(&self) -> bool {
        self.scanner.redact_text(self.key.expose()) != self.key.expose()
    }

    /// A provider's complaint as one short line that is safe to show.
    pub fn summary(&self, text: &str) -> String {
        let text = self.scanner.redact_text(text);
        let words = text.split(|c: char| c.is_whitespace() || c.is_control());
        let line = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
        line.chars().take(SUMMARY_CHARS).collect()
    }
}

/// A piece of a made-up key, such as `1111111111111111`, also turns up in ordinary text.
fn is_varied(piece: &str) -> bool {
    BTreeSet::from_iter(piece.bytes()).len() > piece.len() / 4
}

/// What becomes of the reasoning that a provider signed or encrypted.
#[derive(Clone, Copy, PartialEq)]
enum Sealed {
    Keep,
    Open,
}

/// Applies `change` to each string and name. Says whether any changed.
fn rewrite(value: &mut Value, sealed: Sealed, change: &dyn Fn(&str) -> Cow<str>) -> bool {
    let keep_sealed = sealed == Sealed::Keep;
    let mut changed = false;
    match value {
        Value::String(text) => changed = rewrite_text(text, change),
        Value::Array(items) => {
            for item in items {
                changed |= rewrite(item, sealed, change);
            }
        }
        Value::Object(fields) => {
            let kind = fields.get("type").and_then(Value::as_str);
            if keep_sealed && matches!(kind, Some("thinking" | "redacted_thinking")) {
                return false;
            }
            if fields.keys().any(|name| change(name) != name.as_str()) {
                let renamed = std::mem::take(fields).into_iter();
                *fields =
                    renamed.map(|(name, field)| (change(&name).into_owned(), field)).collect();
                changed = true;
            }
            for (name, field) in fields {
                changed |= match (name.as_str(), field) {
                    ("encrypted_content" | "thoughtSignature", _) if keep_sealed => false,
                    ("arguments", Value::String(json)) => rewrite_arguments(json, sealed, change),
                    (_, field) => rewrite(field, sealed, change),
                };
            }
        }
        _ => {}
    }
    changed
}

/// A call's arguments are JSON inside a string, and must still be JSON afterwards.
fn rewrite_arguments(json: &mut String, sealed: Sealed, change: &dyn Fn(&str) -> Cow<str>) -> bool {
    let Ok(mut arguments) = serde_json::from_str(json) else {
        return rewrite_text(json, change);
    };
    let changed = rewrite(&mut arguments, sealed, change);
    if changed {
        *json = arguments.to_string();
    }
    changed
}

fn rewrite_text(text: &mut String, change: &dyn Fn(&str) -> Cow<str>) -> bool {
    let Cow::Owned(new) = change(text) else { return false };
    std::mem::replace(text, new) != *text
}
