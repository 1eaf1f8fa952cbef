//! Keeps the key from an outside agent, even if the provider spells it across several events.
//!
//! An event waits until its last word is complete, or has gone on too long to be a part of the
//! key. Every word waits alike. If only those that begin like the key did, an agent could have the
//! model repeat its guesses, and learn the key from the delays, a letter at a time.

use std::collections::VecDeque;

use serde_json::Value;

use crate::{
    Error,
    frames::Frame,
    redact::{KEY_PIECE_BYTES, Redactor},
};

/// The fields in which the four protocols stream text.
const FRAGMENTS: &[&str] = &[
    "delta",
    "text",
    "content",
    "refusal",
    "thinking",
    "reasoning",
    "reasoning_content",
    "arguments",
    "partial_json",
];

/// Any longer stretch of the key holds a whole piece of it.
const MAX_DOUBTFUL_BYTES: usize = 2 * (KEY_PIECE_BYTES - 1);

#[derive(Default)]
pub(super) struct Holdback {
    /// Each frame, and how many bytes of text had come by its end.
    waiting: VecDeque<(Frame, usize)>,
    /// How many bytes of text are known to be no part of the key.
    cleared: usize,
    /// The text after those.
    doubtful: String,
}

impl Holdback {
    /// After an error, nothing that was waiting comes out.
    pub fn push(&mut self, mut frame: Frame, redactor: &Redactor) -> Result<(), Error> {
        if let Frame::Event { name, data } = &mut frame {
            name.take_if(|name| redactor.holds_piece_of_key(name));
            redactor.remove_key(data);
            let mut fragments = fragments(data);
            fragments.retain(|fragment| !fragment.is_empty());
            // These go ahead, or the agent would give up on a model that thinks for long.
            if fragments.is_empty() && matches!(data["type"].as_str(), Some("ping" | "keepalive")) {
                self.waiting.push_front((frame, 0));
                return Ok(());
            }
            // Some servers send each fragment under two names.
            fragments.dedup();
            self.doubtful.extend(fragments);
        }
        if redactor.holds_piece_of_key(&self.doubtful) {
            self.waiting.clear();
            return Err(Error::KeyEchoed);
        }
        self.waiting.push_back((frame, self.cleared + self.doubtful.len()));

        // A key is printable ASCII with no spaces.
        let last_word = self.doubtful.bytes().rev().take_while(u8::is_ascii_graphic);
        let newly_cleared = self.doubtful.len() - last_word.take(MAX_DOUBTFUL_BYTES).count();
        self.doubtful.drain(..newly_cleared);
        self.cleared += newly_cleared;
        Ok(())
    }

    /// The next frame, if no text to come can make it a part of the key.
    pub fn pop_cleared(&mut self) -> Option<Frame> {
        self.waiting.pop_front_if(|(_, end)| *end <= self.cleared).map(|(frame, _)| frame)
    }

    /// The next frame, once no more text can come.
    pub fn pop_last(&mut self) -> Option<Frame> {
        self.waiting.pop_front().map(|(frame, _)| frame)
    }
}

fn fragments(value: &Value) -> Vec<&str> {
    let mut found = Vec::new();
    match value {
        Value::Array(items) => found.extend(items.iter().flat_map(fragments)),
        Value::Object(fields) => {
            for (name, field) in fields {
                match field {
                    Value::String(text) if FRAGMENTS.contains(&name.as_str()) => found.push(text),
                    nested => found.extend(fragments(nested)),
                }
            }
        }
        _ => {}
    }
    found
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use patchlock_protocol::ApiKey;
    use patchlock_scanner::{Options, Scanner};
    use serde_json::json;

    use super::*;

    const STOPPED: &str = "[stopped]";

    fn invented(seed: u64) -> String {
        let mut random = fastrand::Rng::with_seed(seed);
        std::iter::repeat_with(|| random.alphanumeric()).take(50).collect()
    }

    fn deltas(text: &str, size: usize) -> Vec<Value> {
        let delta = |bytes| json!({ "delta": str::from_utf8(bytes).unwrap() });
        text.as_bytes().chunks(size).map(delta).collect()
    }

    /// What comes out as each event goes in.
    fn passed(key: &str, events: Vec<Value>) -> Vec<String> {
        let scanner = Scanner::new(Options { known: vec![key], ..Options::default() }).unwrap();
        let key = ApiKey::parse(key.as_bytes()).unwrap().unwrap();
        let redactor = Redactor::new(Arc::new(scanner), key);
        let (mut holdback, mut passed) = (Holdback::default(), Vec::new());
        for data in events {
            if holdback.push(Frame::Event { name: None, data }, &redactor).is_err() {
                assert!(holdback.pop_last().is_none());
                passed.push(STOPPED.to_owned());
                break;
            }
            let mut text = String::new();
            while let Some(Frame::Event { data, .. }) = holdback.pop_cleared() {
                text += data["delta"].as_str().or(data["type"].as_str()).unwrap();
            }
            passed.push(text);
        }
        passed
    }

    #[test]
    fn no_letter_of_the_key_passes_however_it_is_cut() {
        let key = invented(1);
        for lead in ["", "It is ", "https://a.test/a/long/path?key="] {
            for size in 1..key.len() {
                for piece in [&key, &key[..16], &key[1..32], &key[20..]] {
                    let passed = passed(&key, deltas(&format!("{lead}{piece}."), size)).concat();
                    let before = passed.strip_suffix(STOPPED).expect(&passed);
                    assert!(lead.starts_with(before), "{size}: {passed}");
                }
            }
        }
    }

    #[test]
    fn a_fragment_that_comes_under_two_names_counts_once() {
        let key = invented(1);
        let twice =
            |letter| json!({ "reasoning": letter, "content": "", "reasoning_content": letter });
        assert_eq!(passed(&key, key.chars().map(twice).collect()).concat(), STOPPED);
    }

    #[test]
    fn ordinary_text_waits_for_the_end_of_its_word_and_a_ping_for_nothing() {
        let mut events =
            ["Let", " me", " see", ".\n", "né", "e"].map(|text| json!({ "delta": text }));
        assert_eq!(passed(&invented(1), events.to_vec()), ["", "Let", " me", " see.\n", "né", ""]);
        events[1] = json!({ "type": "ping" });
        assert_eq!(passed(&invented(1), events[..3].to_vec()), ["", "ping", "Let"]);
    }

    #[test]
    fn a_right_guess_waits_as_long_as_a_wrong_one() {
        let key = invented(1);
        for length in 1..KEY_PIECE_BYTES {
            let guess = || deltas(&format!("{}{} or not", &key[..length], "-".repeat(40)), 1);
            assert_eq!(passed(&key, guess()), passed(&invented(2), guess()));
        }
    }

    #[test]
    fn a_made_up_key_does_not_stop_ordinary_text() {
        let ones = format!("sk-{}", "1".repeat(48));
        for (key, text) in [("none", "There is none here. "), (&ones, "0b1111111111111111111 ")] {
            assert_eq!(passed(key, deltas(text, 3)).concat(), text);
        }
    }
}
