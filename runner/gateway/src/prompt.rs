//! The most tokens that a request's prompt can hold.

use std::{
    collections::HashMap,
    hash::{BuildHasher, Hash, Hasher, RandomState},
    sync::{LazyLock, Mutex},
};

use serde_json::{Value, json};

/// What a provider adds of its own: a chat template, and instructions for using tools.
const PREAMBLE_TOKENS: u64 = 1024;

/// A cache marker is no part of the prompt, unless it hides in a tool's arguments.
const MARKER_TOKENS: u64 = r#""cache_control":{"type":"ephemeral"},"#.len() as u64;
static MARKER: LazyLock<Value> = LazyLock::new(|| json!({ "type": "ephemeral" }));

/// Keyed, so that an outside agent cannot make two prompts look alike.
static DIGESTS: LazyLock<RandomState> = LazyLock::new(RandomState::new);

/// What a piece, or a run of them, adds to a prompt.
#[derive(Clone, Copy)]
pub(crate) struct Weight {
    digest: u64,
    most_tokens: u64,
    markers: u64,
}

impl Weight {
    pub fn new(value: &Value, most_tokens: u64) -> Self {
        let mut hasher = DIGESTS.build_hasher();
        let markers = hash_prompt(value, &mut hasher);
        Self { digest: hasher.finish(), most_tokens, markers }
    }
}

/// Leaves out cache markers, which move from request to request, and counts them.
fn hash_prompt(value: &Value, hasher: &mut impl Hasher) -> u64 {
    std::mem::discriminant(value).hash(hasher);
    match value {
        Value::Array(items) => {
            items.len().hash(hasher);
            items.iter().map(|item| hash_prompt(item, hasher)).sum()
        }
        Value::Object(fields) => {
            let marked = fields.get("cache_control") == Some(&*MARKER);
            (fields.len() - usize::from(marked)).hash(hasher);
            let rest = fields.iter().filter(|(name, _)| !marked || *name != "cache_control");
            let within = rest.map(|(name, field)| {
                name.hash(hasher);
                hash_prompt(field, hasher)
            });
            within.sum::<u64>() + u64::from(marked)
        }
        scalar => {
            scalar.hash(hasher);
            0
        }
    }
}

/// The weight of a prompt up to the end of each of its pieces. Never empty.
#[derive(Clone)]
pub(crate) struct Prefixes(Vec<Weight>);

impl Prefixes {
    pub fn new(first: Weight) -> Self {
        Self(vec![first])
    }

    pub fn push(&mut self, piece: Weight) {
        let before = self.whole();
        self.0.push(Weight {
            digest: DIGESTS.hash_one((before.digest, piece.digest)),
            most_tokens: before.most_tokens + piece.most_tokens,
            markers: before.markers + piece.markers,
        });
    }

    fn whole(&self) -> Weight {
        self.0[self.0.len() - 1]
    }
}

/// What the provider counted for earlier requests. A token for each byte is a true bound but about
/// four times too high, so it is applied only to what a request adds to one that was counted.
#[derive(Default)]
pub(crate) struct Counts(Mutex<HashMap<u64, u64>>);

#[derive(Clone, Copy)]
pub(crate) struct Prompt {
    digest: u64,
    pub most_tokens: u64,
}

impl Counts {
    pub fn bound(&self, prefixes: &Prefixes) -> Prompt {
        let counts = self.0.lock().expect("no holder panics");
        let whole = prefixes.whole();
        let by_count = prefixes.0.iter().rev().find_map(|prefix| {
            let added = whole.most_tokens - prefix.most_tokens + prefix.markers * MARKER_TOKENS;
            Some(counts.get(&prefix.digest)?.saturating_add(added))
        });
        let most_tokens = by_count.unwrap_or(whole.most_tokens).saturating_add(PREAMBLE_TOKENS);
        Prompt { digest: whole.digest, most_tokens }
    }

    /// `tokens` includes the reply's, whose sealed reasoning may come back in the next request.
    pub fn record(&self, prompt: Prompt, tokens: u64) {
        self.0.lock().expect("no holder panics").insert(prompt.digest, tokens);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::request::{Options, Piece, Request};

    fn request(history: &[&Value]) -> Prefixes {
        request_with(Options::default(), history)
    }

    fn request_with(options: Options, history: &[&Value]) -> Prefixes {
        let mut request = Request::new(options, [], "input");
        history.iter().for_each(|item| request.push(&Piece::new(item, 0)));
        request.prefixes
    }

    #[test]
    fn a_count_tightens_the_bound_only_for_requests_that_extend_it() {
        let long = json!({ "text": "x".repeat(100_000) });
        let mut marked = long.clone();
        marked["cache_control"] = json!({ "type": "ephemeral" });
        let short = json!({ "text": "y" });

        let counts = Counts::default();
        let first = counts.bound(&request(&[&marked]));
        assert!(first.most_tokens > 100_000);
        counts.record(first, 25_000);

        assert!((25_000..27_000).contains(&counts.bound(&request(&[&long, &short])).most_tokens));
        assert!(counts.bound(&request(&[&long, &long])).most_tokens > 125_000);
        assert!(counts.bound(&request(&[&short, &long])).most_tokens > 100_000);
        let padded = |item: &Value| request(&[&json!(vec![item; 1000])]);
        counts.record(counts.bound(&padded(&json!({}))), 1000);
        assert!(counts.bound(&padded(&json!({ "cache_control": *MARKER }))).most_tokens > 37_000);
        let mut resettled = Options::default();
        resettled.settings.insert("truncation".into(), "disabled".into());
        assert!(counts.bound(&request_with(resettled, &[&long])).most_tokens > 100_000);
    }
}
