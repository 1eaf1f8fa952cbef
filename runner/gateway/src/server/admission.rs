//! Builds a request of our own from the parts of an agent's that are allowed.

use std::{
    collections::BTreeMap,
    mem,
    sync::{Arc, Mutex},
};

use http::{HeaderMap, HeaderValue, Method, StatusCode, request::Parts};
use patchlock_protocol::{Failure, Wire};
use serde_json::{Map, Value, value::RawValue};

use super::{
    body::Body,
    policy::{self, Policy},
};
use crate::{
    Gateway,
    request::{Options, Piece, Request},
};

pub(super) struct Admission {
    gateway: Arc<Gateway>,
    policy: &'static Policy,
    token: String,
    substitute_model: bool,
    /// The pieces of the last request. The next one mostly repeats them, and comparing is much
    /// quicker than inspecting.
    seen: Mutex<Vec<Seen>>,
}

struct Seen {
    name: &'static str,
    raw: Box<str>,
    piece: Piece,
}

pub(super) struct Refusal {
    pub status: StatusCode,
    pub why: String,
}

/// What the agent's path says. Only Gemini's says anything.
#[derive(Default)]
pub(super) struct Route {
    model: Option<String>,
    stream: Option<bool>,
}

impl From<String> for Refusal {
    fn from(why: String) -> Self {
        Self { status: StatusCode::BAD_REQUEST, why }
    }
}

impl Admission {
    pub fn new(gateway: Arc<Gateway>, substitute_model: bool) -> Result<Self, Failure> {
        let mut random = [0; 16];
        getrandom::fill(&mut random).map_err(Failure::internal)?;
        let token = format!("patchlock-{}", hex::encode(random));
        let policy = policy::of(gateway.wire());
        Ok(Self { gateway, policy, token, substitute_model, seen: Mutex::default() })
    }

    pub fn token(&self) -> &str {
        &self.token
    }

    /// Decided before the body is read.
    pub fn route(&self, head: &Parts) -> Result<Route, Refusal> {
        let offered = ["authorization", "x-api-key", "x-goog-api-key"].iter();
        if !offered.filter_map(|&name| head.headers.get(name)).any(|value| self.is_token(value)) {
            let why = "this is not the run's gateway token".to_owned();
            return Err(Refusal { status: StatusCode::UNAUTHORIZED, why });
        }
        let route = match (self.gateway.wire(), head.uri.path()) {
            _ if head.method != Method::POST => None,
            (Wire::Responses, "/v1/responses")
            | (Wire::Chat, "/v1/chat/completions")
            | (Wire::Messages, "/v1/messages") => Some(Route::default()),
            (Wire::Gemini, path) => gemini_route(path),
            _ => None,
        };
        let why = "the gateway serves no such route";
        route.ok_or_else(|| Refusal { status: StatusCode::NOT_FOUND, why: why.to_owned() })
    }

    pub fn request(
        &self,
        route: Route,
        headers: &HeaderMap,
        body: &[u8],
    ) -> Result<Request, Refusal> {
        let history_field = self.gateway.dialect.history_field();
        let Body { mut fields, history } = Body::split(body, history_field).map_err(not_json)?;
        let fixed = self.policy.fixed.iter();
        let fixed: Vec<_> =
            fixed.filter_map(|&name| Some((name, fields.remove(name)?.get()))).collect();
        let options = self.options(route, headers, fields)?;

        let mut seen = self.seen.lock().expect("no holder panics");
        let items = history.iter().map(|item| (policy::ITEM, item.as_ref()));
        *seen = self.vet_all(fixed.iter().copied().chain(items), mem::take(&mut seen))?;
        let (fixed, items) = seen.split_at(fixed.len());
        let fixed = fixed.iter().map(|field| (field.name, &field.piece));
        let mut request = Request::new(options, fixed, history_field);
        request.reserve(body.len());
        items.iter().for_each(|item| request.push(&item.piece));
        Ok(request)
    }

    fn options(
        &self,
        Route { mut model, mut stream }: Route,
        headers: &HeaderMap,
        fields: BTreeMap<String, &RawValue>,
    ) -> Result<Options, String> {
        let (mut settings, mut cap) = (Map::new(), None);
        for (name, raw) in fields {
            let mut value: Value = serde_json::from_str(raw.get()).map_err(not_json)?;
            match name.as_str() {
                "model" => model = model.or(value.as_str().map(str::to_owned)),
                "stream" => stream = stream.or(value.as_bool()),
                "max_tokens" | "max_completion_tokens" | "max_output_tokens" => {
                    cap = value.as_u64()
                }
                _ if self.policy.passes_on(&name, &value)? => {
                    self.policy.inspect(&name, &value)?;
                    self.gateway.redactor.redact(&mut value);
                    settings.insert(name, value);
                }
                _ => {}
            }
        }
        if let Some(config) = settings.get("generationConfig") {
            cap = config["maxOutputTokens"].as_u64();
        }
        self.check_model(&model.unwrap_or_default())?;
        Ok(Options {
            settings,
            headers: self.headers(headers),
            stream: stream.unwrap_or(false),
            // Some servers read a cap of zero as no cap.
            wanted_output: cap.filter(|&cap| cap > 0),
        })
    }

    fn check_model(&self, asked: &str) -> Result<(), String> {
        let served = self.gateway.model_id();
        if asked == served || self.substitute_model {
            return Ok(());
        }
        Err(format!("this run may use only the model {served}"))
    }

    /// A piece that stood in the same place of the `earlier` request has been vetted already.
    fn vet_all<'a>(
        &self,
        pieces: impl Iterator<Item = (&'static str, &'a str)>,
        earlier: Vec<Seen>,
    ) -> Result<Vec<Seen>, String> {
        let mut earlier = earlier.into_iter();
        let vetted = pieces.map(|(name, raw)| match earlier.next() {
            Some(seen) if seen.name == name && *seen.raw == *raw => Ok(seen),
            _ => self.vet(name, raw),
        });
        vetted.collect()
    }

    fn vet(&self, name: &'static str, raw: &str) -> Result<Seen, String> {
        let mut value = serde_json::from_str(raw).map_err(not_json)?;
        let image_tokens = self.policy.inspect(name, &value)?;
        self.gateway.redactor.redact(&mut value);
        Ok(Seen { name, raw: raw.into(), piece: Piece::new(&value, image_tokens) })
    }

    fn headers(&self, offered: &HeaderMap) -> HeaderMap {
        let mut headers = HeaderMap::new();
        for &name in self.policy.headers {
            let values = offered.get_all(name).iter().filter_map(|value| value.to_str().ok());
            let words = values.flat_map(|value| value.split(',')).map(str::trim);
            let kept: Vec<_> = words.filter(|word| policy::allows_header_word(word)).collect();
            if !kept.is_empty() {
                headers.insert(name, kept.join(",").parse().expect("the words are plain ASCII"));
            }
        }
        headers
    }

    /// Takes the same time wherever the first difference lies.
    fn is_token(&self, value: &HeaderValue) -> bool {
        let offered = value.as_bytes().strip_prefix(b"Bearer ").unwrap_or(value.as_bytes());
        let differences =
            offered.iter().zip(self.token.bytes()).fold(0, |sum, (a, b)| sum | (a ^ b));
        offered.len() == self.token.len() && differences == 0
    }
}

fn gemini_route(path: &str) -> Option<Route> {
    let call = path.strip_prefix("/v1beta/models/").or(path.strip_prefix("/v1/models/"))?;
    let (model, stream) = match call.rsplit_once(':')? {
        (model, "streamGenerateContent") => (model, true),
        (model, "generateContent") => (model, false),
        _ => return None,
    };
    Some(Route { model: Some(model.to_owned()), stream: Some(stream) })
}

fn not_json(error: serde_json::Error) -> String {
    format!("its JSON is not what the protocol expects, at column {}", error.column())
}
