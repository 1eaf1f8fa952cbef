//! A request, made of pieces that are encoded once however often they are sent.

use http::HeaderMap;
use serde_json::{Map, Value};

use crate::prompt::{Prefixes, Weight};

/// Room for the settings that the gateway adds.
const SPARE_BYTES: usize = 1024;

/// Redacted JSON.
pub(crate) struct Piece {
    json: String,
    weight: Weight,
}

#[derive(Clone)]
pub(crate) struct Request {
    pub options: Options,
    /// The body as far as the end of the conversation, whose list is still open.
    json: String,
    pub prefixes: Prefixes,
}

#[derive(Clone, Default)]
pub(crate) struct Options {
    /// The body's small fields. They come last, since the output cap among them can change.
    pub settings: Map<String, Value>,
    pub headers: HeaderMap,
    pub stream: bool,
    pub wanted_output: Option<u64>,
}

impl Piece {
    /// No token is shorter than a byte. `image_tokens` is for what costs more than its bytes.
    pub fn new(value: &Value, image_tokens: u64) -> Self {
        let json = value.to_string();
        let weight = Weight::new(value, json.len() as u64 + image_tokens);
        Self { json, weight }
    }
}

impl Request {
    /// `fixed` is the tools and the system prompt, by field name.
    pub fn new<'a>(
        options: Options,
        fixed: impl IntoIterator<Item = (&'a str, &'a Piece)>,
        history_field: &str,
    ) -> Self {
        let mut prefixes = Prefixes::new(Piece::new(&options.settings.clone().into(), 0).weight);
        let mut json = String::from("{");
        for (name, piece) in fixed {
            json += &format!("\"{name}\":{},", piece.json);
            prefixes.push(piece.weight);
        }
        json += &format!("\"{history_field}\":[");
        Self { options, json, prefixes }
    }

    pub fn reserve(&mut self, bytes: usize) {
        self.json.reserve(bytes + SPARE_BYTES);
    }

    /// Adds a member to the conversation.
    pub fn push(&mut self, item: &Piece) {
        if !self.json.ends_with('[') {
            self.json.push(',');
        }
        self.json += &item.json;
        self.prefixes.push(item.weight);
    }

    pub fn into_body(self) -> String {
        let mut body = self.json + "]";
        for (name, value) in self.options.settings {
            body += &format!(",{}:{value}", Value::String(name));
        }
        body + "}"
    }
}
