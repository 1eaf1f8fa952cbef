//! What a provider's error means, and whether waiting helps.

use std::time::{Duration, SystemTime};

use http::{HeaderMap, StatusCode};
use reqwest::Response;
use serde_json::Value;

use crate::{
    Error, frames,
    redact::Redactor,
    retry::{Cause, Retry},
};

const MAX_ERROR_BYTES: usize = 1 << 20;

/// Codes and phrases by which providers say that the money is gone, often under status 429 or 400.
const CREDIT_SPENT: &[&str] = &[
    "insufficient_quota",
    "credit_balance_exhausted",
    "usage_limit_exceeded",
    "spend_limit_",
    "billing_error",
    "credit balance is too low",
    "api usage limits",
    "perday",
];
const CONTEXT_OVERFLOW: &[&str] = &[
    "context_length_exceeded",
    "exceed_context_size",
    "request_too_large",
    "context length",
    "context window",
    "context limit",
    "prompt is too long",
    "maximum number of tokens",
];
/// The status that an error inside a 200 would have had. Any other counts as the server's own.
const STATUS_OF: &[(&str, StatusCode)] = &[
    ("rate_limit", StatusCode::TOO_MANY_REQUESTS),
    ("authentication_error", StatusCode::UNAUTHORIZED),
    ("invalid_api_key", StatusCode::UNAUTHORIZED),
    ("permission_error", StatusCode::FORBIDDEN),
    ("not_found", StatusCode::NOT_FOUND),
    ("invalid_", StatusCode::BAD_REQUEST),
];

/// One attempt's failure.
pub(crate) struct Fault {
    pub error: Error,
    pub retry: Option<Retry>,
    /// The status and body of an HTTP error, not yet redacted.
    pub response: Option<Box<(StatusCode, Value)>>,
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self { error, retry: None, response: None }
    }
}

impl Fault {
    pub fn transport(error: Error) -> Self {
        Self { retry: Some(Retry { cause: Cause::Transport, after: None }), ..error.into() }
    }

    /// The request got no response at all. Its URL is left out, since a query can hold a secret.
    pub fn unanswered(origin: &str, error: reqwest::Error, redactor: &Redactor) -> Self {
        let detail = redactor.summary(&format!("{origin}: {}", causes(&error.without_url())));
        if detail.contains("invalid peer certificate") {
            return Error::Untrusted(detail).into();
        }
        Self::transport(Error::Unavailable(detail))
    }

    pub async fn http(response: Response, redactor: &Redactor) -> Self {
        let (status, headers) = (response.status(), response.headers().clone());
        let body = frames::read(response, MAX_ERROR_BYTES).await.unwrap_or_default();
        let body = serde_json::from_slice(&body)
            .unwrap_or_else(|_| Value::from(String::from_utf8_lossy(&body)));
        let error = body.get("error").unwrap_or(&body);
        let detail = redactor.summary(&format!("HTTP {}: {}", status.as_u16(), message(error)));
        let mut fault = Self::classify(status, error, detail);
        match headers.get("x-should-retry").map(|value| value.as_bytes()) {
            Some(b"false") => fault.retry = None,
            Some(b"true") if matches!(fault.error, Error::Rejected(_)) => {
                fault.retry = Some(Retry { cause: Cause::Server, after: None });
            }
            _ => {}
        }
        if let Some(retry) = &mut fault.retry {
            retry.after = retry_after(&headers).or(retry.after);
        }
        Self { response: Some(Box::new((status, body))), ..fault }
    }

    /// An error that arrived inside a 200.
    pub fn in_reply(error: &Value, redactor: &Redactor) -> Self {
        let names = format!("{} {}", error["type"], error["code"]);
        let numbered = error["code"].as_u64().and_then(|code| u16::try_from(code).ok());
        let named = STATUS_OF.iter().find(|(name, _)| names.contains(name));
        let status = numbered.and_then(|code| StatusCode::from_u16(code).ok());
        let status = status.or(named.map(|&(_, status)| status));
        let detail = redactor.summary(&message(error));
        Self::classify(status.unwrap_or(StatusCode::INTERNAL_SERVER_ERROR), error, detail)
    }

    fn classify(status: StatusCode, error: &Value, detail: String) -> Self {
        let text = error.to_string().to_lowercase();
        let mentions = |signs: &[&str]| signs.iter().any(|sign| text.contains(sign));
        let transient = |cause, failure: Error| Self {
            retry: Some(Retry { cause, after: retry_delay(error) }),
            ..failure.into()
        };
        match status.as_u16() {
            300..400 => Error::Redirect(detail).into(),
            status if status == 402 || mentions(CREDIT_SPENT) => Error::CreditSpent(detail).into(),
            401 | 403 => Error::Authentication(detail).into(),
            400 if mentions(&["api_key_invalid"]) => Error::Authentication(detail).into(),
            429 => transient(Cause::RateLimit, Error::RateLimited(detail)),
            status if status == 413 || mentions(CONTEXT_OVERFLOW) => {
                Error::ContextOverflow(detail).into()
            }
            404 | 405 => Error::NotFound(detail).into(),
            408 | 409 | 500.. => transient(Cause::Server, Error::Unavailable(detail)),
            _ => Error::Rejected(detail).into(),
        }
    }
}

fn message(error: &Value) -> String {
    error["message"].as_str().or(error.as_str()).map_or_else(|| error.to_string(), str::to_owned)
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name| headers.get(name)?.to_str().ok();
    if let Some(thousandfold) = header("retry-after-ms").and_then(seconds) {
        return Some(thousandfold / 1000);
    }
    let after = header("retry-after")?;
    seconds(after)
        .or_else(|| httpdate::parse_http_date(after).ok()?.duration_since(SystemTime::now()).ok())
}

/// Gemini names the wait in the body.
fn retry_delay(error: &Value) -> Option<Duration> {
    let mut details = error["details"].as_array()?.iter();
    details.find_map(|detail| seconds(detail["retryDelay"].as_str()?.strip_suffix('s')?))
}

fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.trim().parse().ok()?).ok()
}

/// An error with its sources, where HTTP libraries keep what happened.
pub fn causes(error: &dyn std::error::Error) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
