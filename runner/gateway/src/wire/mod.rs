//! The four wire protocols. Each is written strictly and read tolerantly: what a reply can do
//! without may be missing, and unknown events are passed over.

mod chat;
mod draft;
mod gemini;
mod messages;
mod responses;

use http::HeaderMap;
use patchlock_protocol::{Provider, Usage, Wire};
use serde_json::{Map, Value};

pub(crate) use self::draft::Draft;
use self::draft::Ending;
use crate::{Reply, ToolCall, ToolSpec, Turn, endpoint::Route, model::Model};

pub(crate) fn dialect(wire: Wire) -> &'static dyn Dialect {
    match wire {
        Wire::Responses => &responses::Responses,
        Wire::Chat => &chat::Chat,
        Wire::Messages => &messages::Messages,
        Wire::Gemini => &gemini::Gemini,
    }
}

pub(crate) trait Dialect: Sync {
    fn route(&self, terms: &Terms) -> Route;

    /// The field that holds the conversation.
    fn history_field(&self) -> &'static str;

    fn opening(&self, system: &str, tools: &[ToolSpec], origin: Option<Provider>) -> Opening;

    fn items(&self, turn: &Turn, previous: Option<&Turn>) -> Vec<Value>;

    /// Writes the terms into a request, whoever made it.
    fn impose(&self, terms: &Terms, settings: &mut Map<String, Value>, headers: &mut HeaderMap);

    /// Takes in one event of a stream, or a whole reply.
    fn read(&self, event: &Value, draft: &mut Draft);

    /// Takes in `[DONE]`.
    fn read_done(&self, _: &mut Draft) {}

    /// The text, the calls and what is to be replayed.
    fn reply(&self, draft: Draft) -> Reply;
}

/// What the gateway decides about every request.
pub(crate) struct Terms<'a> {
    pub model: &'a Model,
    pub origin: Option<Provider>,
    pub stream: bool,
    pub output_cap: u64,
}

/// The part of a request that stays the same for a whole conversation.
#[derive(Default)]
pub(crate) struct Opening {
    pub fixed: Vec<(&'static str, Value)>,
    pub history: Vec<Value>,
    pub settings: Map<String, Value>,
}

impl Opening {
    /// Providers refuse an empty list of tools.
    fn with_tools(tools: impl Iterator<Item = Value>) -> Self {
        let tools: Vec<_> = tools.collect();
        let fixed = if tools.is_empty() { Vec::new() } else { vec![("tools", tools.into())] };
        Self { fixed, ..Self::default() }
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// `object[name]`, for writing. Unlike indexing, it cannot panic on what a server sent.
fn field<'a>(object: &'a mut Value, name: &str) -> &'a mut Value {
    if !object.is_object() {
        *object = Map::new().into();
    }
    &mut object[name]
}

/// Adds a streamed fragment to a text field.
fn append(object: &mut Value, name: &str, fragment: &Value) {
    let Some(fragment) = fragment.as_str() else { return };
    match field(object, name) {
        Value::String(text) => text.push_str(fragment),
        other => *other = fragment.into(),
    }
}

/// A count that may be left out, but is otherwise a whole number.
fn optional_count(value: &Value) -> Option<u64> {
    if value.is_null() { Some(0) } else { value.as_u64() }
}

/// For protocols whose cached tokens are a part of `input`.
fn split_usage(input: &Value, details: &Value, output: u64) -> Option<Usage> {
    let cache_read = optional_count(&details["cached_tokens"])?;
    let cache_write = optional_count(&details["cache_write_tokens"])?;
    let input = input.as_u64()?.checked_sub(cache_read)?.checked_sub(cache_write)?;
    Some(Usage { input, cache_read, cache_write, output })
}

impl ToolCall {
    /// Makes up an id where the server gave none.
    fn read(id: &Value, name: &Value, arguments: &Value) -> Self {
        let id = match text(id) {
            "" => format!("call_{:016x}", fastrand::u64(..)),
            id => id.to_owned(),
        };
        let arguments = match arguments {
            Value::String(json) if !json.trim().is_empty() => json.clone(),
            Value::String(_) | Value::Null => "{}".to_owned(),
            parsed => parsed.to_string(),
        };
        Self { id, name: text(name).to_owned(), arguments }
    }

    /// Servers refuse a history that holds malformed arguments, even their own model's.
    fn replayable_arguments(&self) -> &str {
        let parsed = serde_json::from_str::<Map<String, Value>>(&self.arguments);
        if parsed.is_ok() { &self.arguments } else { "{}" }
    }
}
