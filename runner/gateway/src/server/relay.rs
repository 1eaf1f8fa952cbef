//! What goes back to an outside agent: each event as it arrives, with the key taken out, under
//! headers of our own.

use std::{convert::Infallible, sync::Arc};

use bytes::Bytes;
use futures_util::stream;
use http::{HeaderValue, StatusCode, header};
use http_body_util::{BodyExt, Full, StreamBody, combinators::UnsyncBoxBody};
use serde_json::{Value, json};

use super::State;
use crate::{Error, exchange::Exchange, fault::Fault, frames::Frame, gateway::LONGEST_WAIT};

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

type Body = UnsyncBoxBody<Bytes, Infallible>;
pub(super) type Response = http::Response<Body>;

struct Relay {
    state: Arc<State>,
    /// `None` once it is settled.
    exchange: Option<Exchange>,
    /// The end of the text so far, to catch a key that comes in several events. The run ends
    /// half way through it: holding back each likely start instead would let the agent guess it a
    /// letter at a time, by the delay.
    recent: String,
}

pub(super) async fn reply(state: Arc<State>, exchange: Exchange) -> Response {
    let is_stream = exchange.is_stream;
    let mut relay = Relay { state, exchange: Some(exchange), recent: String::new() };
    if !is_stream {
        let frame = relay.next().await;
        relay.finish();
        return match frame {
            Some(Frame::Event { data, .. }) => whole(StatusCode::OK, &data),
            _ => error(StatusCode::BAD_GATEWAY, "the provider's reply could not be read"),
        };
    }
    // If the agent hangs up, this is dropped, and the request with it.
    let events = stream::unfold(relay, |mut relay| async move {
        let text = match relay.next().await? {
            Frame::Event { name: Some(name), data } => format!("event: {name}\ndata: {data}\n\n"),
            Frame::Event { name: None, data } => format!("data: {data}\n\n"),
            Frame::Done => "data: [DONE]\n\n".to_owned(),
        };
        Some((Ok(hyper::body::Frame::data(Bytes::from(text))), relay))
    });
    response(StatusCode::OK, "text/event-stream", StreamBody::new(events).boxed_unsync())
}

impl Relay {
    async fn next(&mut self) -> Option<Frame> {
        let exchange = self.exchange.as_mut()?;
        let mut frame = exchange.next().await;
        // Settled before the agent sees the end, so that its next request finds the money free.
        if frame.is_none() || exchange.is_over() {
            self.finish();
        }
        if let Some(Frame::Event { name, data }) = &mut frame {
            let redactor = &self.state.gateway.0.redactor;
            name.take_if(|name| redactor.holds_key(name));
            redactor.remove_key(data);
            gather_fragments(data, &mut self.recent);
            if redactor.holds_start_of_key(&self.recent) {
                self.exchange = None;
                self.state.note(Some(Error::KeyEchoed));
                return None;
            }
            let spent = self.recent.len().saturating_sub(redactor.start_of_key().len());
            self.recent.drain(..self.recent.floor_char_boundary(spent));
        }
        frame
    }

    fn finish(&mut self) {
        if let Some(exchange) = self.exchange.take() {
            self.state.note(exchange.finish().err().map(|fault| fault.error));
        }
    }
}

fn gather_fragments(value: &Value, text: &mut String) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| gather_fragments(item, text)),
        Value::Object(fields) => fields.iter().for_each(|(name, field)| match field {
            Value::String(fragment) if FRAGMENTS.contains(&name.as_str()) => {
                text.push_str(fragment)
            }
            nested => gather_fragments(nested, text),
        }),
        _ => {}
    }
}

/// The agent gets what it needs to decide on a retry, which is then a request like any other.
pub(super) fn fault(state: &State, Fault { error: cause, retry, response }: Fault) -> Response {
    let redactor = &state.gateway.0.redactor;
    let mut response = match (response.map(|response| *response), &cause) {
        // A complaint about the key may quote a part of it, which no search would find.
        (_, Error::Authentication(_)) => {
            error(StatusCode::UNAUTHORIZED, "the provider refused the key")
        }
        (Some((status, mut body)), _) if body.is_object() && !status.is_redirection() => {
            redactor.remove_key(&mut body);
            redactor.redact(&mut body);
            whole(status, &body)
        }
        (Some((status, _)), _) if !status.is_redirection() => error(status, &cause.cause()),
        _ if retry.is_some() => error(StatusCode::BAD_GATEWAY, &cause.cause()),
        _ => error(StatusCode::BAD_REQUEST, &cause.cause()),
    };
    if let Some(retry) = retry {
        let wait = retry.after.unwrap_or_default().min(LONGEST_WAIT);
        state.gateway.announce_retry(&cause, retry.cause, wait);
        if !wait.is_zero() {
            let seconds = HeaderValue::from(wait.as_millis().div_ceil(1000) as u64);
            response.headers_mut().insert(header::RETRY_AFTER, seconds);
        }
    }
    state.note(Some(cause));
    response
}

/// In a shape that the clients of all four protocols understand.
pub(super) fn error(status: StatusCode, message: &str) -> Response {
    let kind = if status.is_server_error() { "api_error" } else { "invalid_request_error" };
    whole(status, &json!({ "type": "error", "error": { "type": kind, "message": message } }))
}

fn whole(status: StatusCode, body: &Value) -> Response {
    response(status, "application/json", Full::from(body.to_string()).boxed_unsync())
}

fn response(status: StatusCode, kind: &'static str, body: Body) -> Response {
    let mut response = Response::new(body);
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(kind));
    response
}
