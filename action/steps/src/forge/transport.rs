//! One request, sent once.

use std::{error::Error as StdError, io::Read, time::Duration};

use reqwest::{Method, StatusCode, blocking::Client, header::HeaderMap};
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Error;

const DEADLINE: Duration = Duration::from_secs(60);
/// Job logs are the largest replies.
const MAX_REPLY_BYTES: usize = 128 << 20;

pub struct Transport {
    client: Client,
    token: Option<SecretString>,
}

pub struct Reply {
    pub status: StatusCode,
    pub body: Vec<u8>,
    headers: HeaderMap,
}

impl Transport {
    pub fn new(token: Option<&SecretString>) -> Result<Self, Error> {
        let client = Client::builder().user_agent(concat!("patchlock/", env!("CARGO_PKG_VERSION")));
        Ok(Self { client: client.build().map_err(unreachable)?, token: token.cloned() })
    }

    pub fn exchange(
        &self,
        method: &Method,
        url: &str,
        body: Option<&Value>,
    ) -> Result<Reply, Error> {
        let mut request = (self.client.request(method.clone(), url))
            .header("accept", "application/vnd.github+json")
            .timeout(DEADLINE);
        if let Some(token) = &self.token {
            // reqwest drops this header at a redirect to another host.
            request = request.bearer_auth(token.expose_secret());
        }
        if let Some(body) = body {
            request = request.json(body);
        }
        let response = request.send().map_err(unreachable)?;
        let (status, headers) = (response.status(), response.headers().clone());
        let mut body = Vec::new();
        response.take(MAX_REPLY_BYTES as u64 + 1).read_to_end(&mut body).map_err(unreachable)?;
        if body.len() > MAX_REPLY_BYTES {
            return Err(Error::unreadable(url, "it is too large"));
        }
        Ok(Reply { status, body, headers })
    }
}

impl Reply {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn json<T: DeserializeOwned>(&self, route: &str) -> Result<T, Error> {
        serde_json::from_slice(&self.body).map_err(|cause| Error::unreadable(route, cause))
    }

    /// From `Link: <URL>; rel="prev", <URL>; rel="next"`.
    pub fn next_page(&self) -> Option<&str> {
        let mut links = self.header("link")?.split('<').filter_map(|link| link.split_once('>'));
        links.find(|(_, relation)| relation.contains(r#"rel="next""#)).map(|(url, _)| url)
    }

    /// Why the request was refused. A 422's reason is in `errors`, as strings or as objects.
    pub fn message(&self) -> String {
        let body: Value = serde_json::from_slice(&self.body).unwrap_or_default();
        let details = body["errors"].as_array().into_iter().flatten();
        let parts: Vec<&str> = std::iter::once(&body)
            .chain(details)
            .filter_map(|part| part.as_str().or(part["message"].as_str()))
            .collect();
        if parts.is_empty() { "no reason given".into() } else { parts.join(": ") }
    }
}

/// The outer layers only say that a request failed.
fn unreachable(error: impl StdError) -> Error {
    let mut cause: &dyn StdError = &error;
    while let Some(deeper) = cause.source() {
        cause = deeper;
    }
    Error::Unreachable(cause.to_string())
}
