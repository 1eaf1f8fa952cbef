//! A conversation, in words that belong to no wire protocol.

use std::sync::{Arc, OnceLock};

use patchlock_protocol::Usage;
use serde::Serialize;
use serde_json::Value;

use crate::{
    rates,
    request::{Piece, Request},
};

/// It can only grow, so each request starts with the bytes of the last and providers' caches hit.
/// To compact it, make a new one. Use it with one [`crate::Gateway`], which redacts and encodes
/// each turn once.
#[derive(Debug)]
pub struct Conversation {
    system: String,
    tools: Vec<ToolSpec>,
    pub(crate) opening: OnceLock<Request>,
    pub(crate) entries: Vec<Entry>,
}

#[derive(Debug)]
pub(crate) struct Entry {
    pub turn: Turn,
    pub encoded: OnceLock<Vec<Arc<Piece>>>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// A JSON Schema of type `object`.
    pub parameters: Value,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Turn {
    User(String),
    Assistant(Reply),
    /// One result for each call of the reply before it.
    Results(Vec<ToolResult>),
}

/// Not redacted: it is what the model wrote.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Reply {
    pub text: String,
    pub calls: Vec<ToolCall>,
    pub stop: Stop,
    pub usage: Option<Usage>,
    /// The reply as its protocol spelled it, reasoning included, to be sent back unchanged.
    #[serde(skip)]
    pub(crate) native: Vec<Value>,
}

#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    /// The model ended its turn, with or without calls.
    #[default]
    Finished,
    /// The output cap cut the reply short, so its last call may be incomplete.
    OutputCap,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// As the model wrote them: meant to be a JSON object, but possibly malformed.
    pub arguments: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct ToolResult {
    pub call_id: String,
    pub output: String,
    pub is_error: bool,
}

impl Conversation {
    pub fn new(system: String, tools: Vec<ToolSpec>) -> Self {
        Self { system, tools, opening: OnceLock::new(), entries: Vec::new() }
    }

    pub fn push(&mut self, turn: Turn) {
        self.entries.push(Entry { turn, encoded: OnceLock::new() });
    }

    pub fn turns(&self) -> impl DoubleEndedIterator<Item = &Turn> + ExactSizeIterator {
        self.entries.iter().map(|entry| &entry.turn)
    }

    pub fn system(&self) -> &str {
        &self.system
    }

    pub fn tools(&self) -> &[ToolSpec] {
        &self.tools
    }
}

impl Reply {
    /// How much of the context window the conversation filled, this reply included.
    pub fn context_tokens(&self) -> Option<u64> {
        self.usage.map(rates::all_tokens)
    }
}
