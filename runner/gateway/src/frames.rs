//! A response's body as JSON events, whether it is a stream of them or a single one.

use std::{io, time::Duration};

use bytes::Bytes;
use futures_util::{
    Stream, StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use reqwest::Response;
use serde_json::Value;
use sse_stream::{Sse, SseStream};

use crate::fault::causes;

/// An event can wrap a single token in some hundred bytes.
const MAX_REPLY_BYTES: usize = 32 << 20;
const DRAIN_TIMEOUT: Duration = Duration::from_secs(2);

pub(crate) enum Frame {
    Event {
        name: Option<String>,
        data: Value,
    },
    /// The `[DONE]` with which some protocols end a stream.
    Done,
}

/// An error says why the body broke off.
pub(crate) type Frames = BoxStream<'static, Result<Frame, String>>;

pub(crate) fn is_stream(response: &Response) -> bool {
    let kind = response.headers().get(http::header::CONTENT_TYPE);
    !kind.is_some_and(|kind| kind.as_bytes().starts_with(b"application/json"))
}

pub(crate) fn of(response: Response) -> Frames {
    if !is_stream(&response) {
        let whole = async {
            let body = read(response, MAX_REPLY_BYTES).await.map_err(|error| causes(&error))?;
            Ok(Frame::Event { name: None, data: json(&body)? })
        };
        return stream::once(whole).boxed();
    }
    // Some servers leave out the blank line after their last event.
    let blank_line = stream::iter([Ok(Bytes::from_static(b"\n\n"))]);
    SseStream::from_bytes_stream(bounded(response, MAX_REPLY_BYTES).chain(blank_line))
        .map_err(|error| match error {
            sse_stream::Error::Body(error) => causes(&*error),
            _ => "it is not a stream of events".to_owned(),
        })
        .try_filter_map(async |event| frame(event))
        .boxed()
}

/// Reads what follows the last event, so that the connection can serve the next request.
pub(crate) fn drain(frames: Frames) {
    tokio::spawn(tokio::time::timeout(DRAIN_TIMEOUT, frames.try_for_each(async |_| Ok(()))));
}

pub(crate) async fn read(response: Response, limit: usize) -> io::Result<Vec<u8>> {
    bounded(response, limit).map_ok(Vec::from).try_concat().await
}

fn bounded(response: Response, limit: usize) -> impl Stream<Item = io::Result<Bytes>> {
    let mut total = 0;
    response.bytes_stream().map(move |chunk| {
        let chunk = chunk.map_err(|error| io::Error::other(causes(&error.without_url())))?;
        total += chunk.len();
        if total > limit {
            return Err(io::Error::other(format!("it is larger than {} MiB", limit >> 20)));
        }
        Ok(chunk)
    })
}

fn frame(Sse { event: name, data, .. }: Sse) -> Result<Option<Frame>, String> {
    let mut data = match data.as_deref().map_or("", str::trim) {
        "" => return Ok(None),
        "[DONE]" => return Ok(Some(Frame::Done)),
        text => json(text.as_bytes())?,
    };
    if let (Some(name), Some(fields)) = (&name, data.as_object_mut()) {
        fields.entry("type").or_insert_with(|| name.as_str().into());
    }
    Ok(Some(Frame::Event { name, data }))
}

fn json(bytes: &[u8]) -> Result<Value, String> {
    serde_json::from_slice(bytes).map_err(|error| format!("it is not valid JSON: {error}"))
}
