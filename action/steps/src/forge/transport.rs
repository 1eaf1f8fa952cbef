//! Octocrab over reqwest. Octocrab's own client repeats POSTs and knows no proxy variables.

use std::{error::Error as StdError, time::Duration};

use http::{Method, Request, Response};
use http_body_util::{BodyExt, Full, Limited, combinators::BoxBody};
use octocrab::{AuthState, OctoBody, Octocrab, OctocrabBuilder};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use tokio::runtime::Runtime;
use tower::BoxError;
use url::Url;

use super::Error;

const DEADLINE: Duration = Duration::from_secs(60);
/// Job logs are the largest replies.
const MAX_REPLY_BYTES: usize = 128 << 20;

type OctoReply = Response<BoxBody<bytes::Bytes, octocrab::Error>>;

pub struct Transport {
    crab: Octocrab,
    runtime: Runtime,
}

impl Transport {
    pub fn new(api: &Url, token: Option<&SecretString>) -> Result<Self, Error> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(unreachable)?;
        let client = reqwest::Client::builder()
            .user_agent(concat!("patchlock/", env!("CARGO_PKG_VERSION")))
            .timeout(DEADLINE)
            // Between calls nothing drives the runtime, so a closed connection would go unnoticed.
            .pool_max_idle_per_host(0)
            .build()
            .map_err(unreachable)?;
        let (origin, token) = (api.origin(), token.cloned());

        let service = tower::service_fn(move |request: Request<OctoBody>| {
            let (client, origin, token) = (client.clone(), origin.clone(), token.clone());
            async move {
                let (head, body) = request.into_parts();
                let url = Url::parse(&head.uri.to_string())?;
                if url.origin() != origin {
                    return Err::<_, BoxError>("its next page is on another host".into());
                }
                let mut request = client
                    .request(head.method, url)
                    .headers(head.headers)
                    .header("accept", "application/vnd.github+json")
                    .body(body.collect().await?.to_bytes());
                // reqwest drops this header at a redirect to another host.
                if let Some(token) = token {
                    request = request.bearer_auth(token.expose_secret());
                }
                Ok(Response::from(request.send().await?))
            }
        });
        let entered = runtime.enter();
        let Ok(crab) =
            OctocrabBuilder::new_empty().with_service(service).with_auth(AuthState::None).build();
        drop(entered);
        Ok(Self { crab, runtime })
    }

    /// One request, sent once.
    pub fn exchange(
        &self,
        method: &Method,
        url: &str,
        body: Option<&Value>,
    ) -> Result<Response<Vec<u8>>, Error> {
        self.runtime.block_on(async {
            let request = self.crab.build_request(Request::builder().method(method).uri(url), body);
            let reply = self.crab.execute(request.map_err(unreachable)?).await;
            let (head, body) = reply.map_err(unreachable)?.into_parts();
            let body = Limited::new(body, MAX_REPLY_BYTES).collect().await.map_err(unreachable)?;
            Ok(Response::from_parts(head, body.to_bytes().into()))
        })
    }

    /// Hands a reply to one of octocrab's decoders.
    pub fn decode<T, F: Future<Output = octocrab::Result<T>>>(
        &self,
        reply: Response<Vec<u8>>,
        decoder: impl FnOnce(OctoReply) -> F,
    ) -> Result<T, String> {
        let reply = reply.map(|body| Full::from(body).map_err(|never| match never {}).boxed());
        self.runtime.block_on(decoder(reply)).map_err(|error| root_cause(&error))
    }
}

fn unreachable(error: impl Into<BoxError>) -> Error {
    Error::Unreachable(root_cause(&*error.into()))
}

/// The outer layers only say that a request failed.
fn root_cause(mut error: &dyn StdError) -> String {
    while let Some(cause) = error.source() {
        error = cause;
    }
    error.to_string()
}
