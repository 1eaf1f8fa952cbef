//! Takes credentials out of JSON, a string at a time, so that no escape hides one.

use std::{borrow::Cow, sync::Arc};

use patchlock_protocol::ApiKey;
use patchlock_scanner::Scanner;
use serde_json::Value;

const SUMMARY_CHARS: usize = 400;
/// Longer than the makers' public prefixes, such as `sk-ant-api03-`.
const LEAST_KEY_START: usize = 16;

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
        rewrite(value, Sealed::Open, &|text| match self.holds_key(text) {
            true => {
                text.replace(self.key.expose(), &self.scanner.redact_text(self.key.expose())).into()
            }
            false => text.into(),
        });
    }

    pub fn holds_key(&self, text: &str) -> bool {
        text.contains(self.key.expose()) && self.key_is_secret()
    }

    /// Whether `text` holds so much of the key that only one who knows it could have written it.
    pub fn holds_start_of_key(&self, text: &str) -> bool {
        text.contains(self.start_of_key()) && self.key_is_secret()
    }

    /// The first half, or more of a short key.
    pub fn start_of_key(&self) -> &str {
        let key = self.key.expose();
        &key[..key.floor_char_boundary((key.len() / 2).max(LEAST_KEY_START))]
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
