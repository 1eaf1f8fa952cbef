//! What goes back to an outside agent: the provider's events or its complaint, with the key taken
//! out, under headers of our own.

use std::{convert::Infallible, sync::Arc};

use bytes::Bytes;
use futures_util::stream;
use http::{HeaderValue, StatusCode, header};
use http_body_util::{BodyExt, Full, StreamBody, combinators::UnsyncBoxBody};
use serde_json::{Value, json};

use super::{State, holdback::Holdback};
use crate::{Error, exchange::Exchange, fault::Fault, frames::Frame, retry::LONGEST_WAIT};

type Body = UnsyncBoxBody<Bytes, Infallible>;
pub(super) type Response = http::Response<Body>;

struct Relay {
    state: Arc<State>,
    /// `None` once it is settled.
    exchange: Option<Exchange>,
    holdback: Holdback,
}

pub(super) async fn reply(state: Arc<State>, exchange: Exchange) -> Response {
    let is_stream = exchange.is_stream;
    let mut relay = Relay { state, exchange: Some(exchange), holdback: Holdback::default() };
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
        while let Some(exchange) = &mut self.exchange {
            if let Some(frame) = self.holdback.pop_cleared() {
                return Some(frame);
            }
            let frame = exchange.next().await;
            // Settled before the agent sees the end, so that its next request finds the money free.
            if frame.is_none() || exchange.is_over() {
                self.finish();
            }
            if let Some(frame) = frame
                && let Err(error) = self.holdback.push(frame, &self.state.gateway.redactor)
            {
                self.exchange = None;
                self.state.note(Some(error));
            }
        }
        self.holdback.pop_last()
    }

    fn finish(&mut self) {
        if let Some(exchange) = self.exchange.take() {
            self.state.note(exchange.finish().err().map(|fault| fault.error));
        }
    }
}

/// The agent gets what it needs to decide on a retry, which is then a request like any other.
pub(super) fn fault(state: &State, Fault { error: cause, retry, response }: Fault) -> Response {
    let redactor = &state.gateway.redactor;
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
        state.gateway.ledger.event(retry.event(&cause, wait));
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
