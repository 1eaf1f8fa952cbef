//! A conversation, in words that belong to no wire protocol.

use std::sync::Arc;

use patchlock_protocol::Usage;
use serde::Serialize;
use serde_json::Value;

use crate::{
    Error, Gateway, rates,
    request::{Options, Piece, Request},
    retry,
    wire::Opening,
};

/// It can only grow, so each request starts with the bytes of the last and providers' caches hit.
/// Each turn is redacted and encoded once. To compact it, make a new one.
pub struct Conversation {
    gateway: Arc<Gateway>,
    turns: Vec<Turn>,
    request: Request,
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

#[derive(Clone, Debug, Serialize)]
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
    pub fn new(gateway: &Arc<Gateway>, system: &str, tools: &[ToolSpec]) -> Self {
        let Opening { fixed, history, settings } =
            gateway.dialect.opening(system, tools, gateway.origin);
        let options = Options { settings, stream: true, ..Options::default() };
        let fixed: Vec<_> =
            fixed.into_iter().map(|(name, value)| (name, encode(gateway, value))).collect();
        let fixed = fixed.iter().map(|(name, piece)| (*name, piece));
        let mut request = Request::new(options, fixed, gateway.dialect.history_field());
        for item in history {
            request.push(&encode(gateway, item));
        }
        Self { gateway: Arc::clone(gateway), turns: Vec::new(), request }
    }

    pub fn push(&mut self, turn: Turn) {
        for item in self.gateway.dialect.items(&turn, self.turns.last()) {
            self.request.push(&encode(&self.gateway, item));
        }
        self.turns.push(turn);
    }

    pub fn turns(&self) -> &[Turn] {
        &self.turns
    }

    /// Asks the model, with retries. Its reply joins the conversation only if it is pushed.
    pub async fn ask(&self) -> Result<Reply, Error> {
        retry::persist(&self.gateway, &self.request).await
    }
}

fn encode(gateway: &Gateway, mut value: Value) -> Piece {
    gateway.redactor.redact(&mut value);
    Piece::new(&value, 0)
}

impl Reply {
    /// How much of the context window the conversation filled, this reply included.
    pub fn context_tokens(&self) -> Option<u64> {
        self.usage.map(rates::all_tokens)
    }

    pub fn is_empty(&self) -> bool {
        self.calls.is_empty() && self.text.trim().is_empty()
    }
}
