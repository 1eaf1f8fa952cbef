//! A request, in pieces that are encoded once however often they are sent.

use std::sync::Arc;

use http::HeaderMap;
use serde_json::{Map, Value};

use crate::prompt::Weight;

/// Redacted JSON.
pub(crate) struct Piece {
    json: String,
    pub weight: Weight,
}

#[derive(Default)]
pub(crate) struct Request {
    /// The tools and the system prompt, by field name.
    pub fixed: Vec<(&'static str, Arc<Piece>)>,
    pub history: Vec<Arc<Piece>>,
    /// The remaining fields. They come last, since the output cap among them can change.
    pub settings: Map<String, Value>,
    pub headers: HeaderMap,
    pub stream: bool,
    pub wanted_output: Option<u64>,
}

impl Piece {
    /// No token is shorter than a byte. `image_tokens` is for what costs more than its bytes.
    pub fn new(value: &Value, image_tokens: u64) -> Arc<Self> {
        let json = value.to_string();
        let weight = Weight::new(value, json.len() as u64 + image_tokens);
        Arc::new(Self { json, weight })
    }
}

impl Request {
    pub fn pieces(&self) -> impl Iterator<Item = &Piece> {
        self.fixed.iter().map(|(_, piece)| piece).chain(&self.history).map(Arc::as_ref)
    }

    /// `settings` stands in for the request's own, and is never empty.
    pub fn body(&self, history_field: &str, settings: Map<String, Value>) -> String {
        let settings = Value::Object(settings).to_string();
        let mut parts = vec!["{"];
        for (name, piece) in &self.fixed {
            parts.extend(["\"", name, "\":", &piece.json, ","]);
        }
        parts.extend(["\"", history_field, "\":["]);
        for (index, piece) in self.history.iter().enumerate() {
            parts.extend([if index == 0 { "" } else { "," }, &piece.json]);
        }
        parts.extend(["],", &settings["{".len()..]]);
        parts.concat()
    }
}
