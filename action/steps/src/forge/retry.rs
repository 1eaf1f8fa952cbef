//! When a request may be sent, and sent again.

use std::{
    sync::PoisonError,
    thread::sleep,
    time::{Duration, Instant},
};

use http::{Method, Response, StatusCode};
use serde_json::Value;

use super::{Error, Forge};

/// GitHub asks for writes in series, this far apart.
const BETWEEN_WRITES: Duration = Duration::from_secs(1);
/// How long one request may wait for rate limits in all.
const PATIENCE: Duration = Duration::from_secs(10 * 60);

pub fn pauses() -> impl Iterator<Item = Duration> {
    [1, 2, 4].into_iter().map(Duration::from_secs)
}

/// Whether trying again could help.
pub fn may_pass(error: &Error) -> bool {
    match error {
        Error::Unreachable(_) => true,
        Error::Refused { status, .. } => status.is_server_error(),
        _ => false,
    }
}

impl Forge {
    /// A rate-limited request was not carried out, so it is always repeated. After any other fault
    /// a POST is not: see [`Forge::create`].
    pub(super) fn send(
        &self,
        method: &Method,
        url: &str,
        body: Option<&Value>,
    ) -> Result<Response<Vec<u8>>, Error> {
        let mut last_write = (method != Method::GET)
            .then(|| self.last_write.lock().unwrap_or_else(PoisonError::into_inner));
        let (mut pauses, mut waited) = (pauses(), Duration::ZERO);
        loop {
            if let Some(Some(last)) = last_write.as_deref() {
                sleep(BETWEEN_WRITES.saturating_sub(last.elapsed()));
            }
            let reply = self.transport.exchange(method, url, body);
            if let Some(last) = &mut last_write {
                **last = Some(Instant::now());
            }
            let error = match reply {
                Ok(reply) if reply.status().is_success() => return Ok(reply),
                Ok(reply) => match rate_limit(&reply, waited) {
                    Some(wait) if wait > PATIENCE - waited => {
                        return Err(Error::RateLimited { seconds: wait.as_secs() });
                    }
                    Some(wait) => {
                        sleep(wait);
                        waited += wait;
                        continue;
                    }
                    None => refusal(method, url, &reply),
                },
                Err(error) => error,
            };
            match pauses.next() {
                Some(pause) if method != Method::POST && may_pass(&error) => sleep(pause),
                _ => return Err(error),
            }
        }
    }
}

fn rate_limit(reply: &Response<Vec<u8>>, waited: Duration) -> Option<Duration> {
    if !matches!(reply.status(), StatusCode::FORBIDDEN | StatusCode::TOO_MANY_REQUESTS) {
        return None;
    }
    let header = |name| reply.headers().get(name)?.to_str().ok()?.parse::<u64>().ok();
    let until_reset = || {
        let now = jiff::Timestamp::now().as_second().unsigned_abs();
        let spent = header("x-ratelimit-remaining")? == 0;
        spent.then_some(header("x-ratelimit-reset")?.saturating_sub(now))
    };
    let unannounced = || {
        let limited = reply.status() == StatusCode::TOO_MANY_REQUESTS
            || message(reply).to_lowercase().contains("rate limit");
        limited.then_some(waited.as_secs() + 60)
    };
    let seconds = header("retry-after").or_else(until_reset).or_else(unannounced)?;
    Some(Duration::from_secs(seconds.max(1)))
}

fn refusal(method: &Method, url: &str, reply: &Response<Vec<u8>>) -> Error {
    let request = format!("{method} {}", url.split('?').next().unwrap_or(url));
    Error::Refused { request, status: reply.status(), message: message(reply) }
}

/// A 422's reason is in `errors`, as strings or as objects.
fn message(reply: &Response<Vec<u8>>) -> String {
    let body: Value = serde_json::from_slice(reply.body()).unwrap_or_default();
    let details = body["errors"].as_array().into_iter().flatten();
    let parts: Vec<&str> = std::iter::once(&body)
        .chain(details)
        .filter_map(|part| part.as_str().or(part["message"].as_str()))
        .collect();
    if parts.is_empty() { "no reason given".into() } else { parts.join(": ") }
}
