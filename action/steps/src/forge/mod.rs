//! A blocking client for GitHub's REST API, GitHub Enterprise Server and Gitea.

mod comments;
mod pulls;
mod retry;
mod transport;
mod types;

use std::{sync::Mutex, time::Instant};

use http::{Method, StatusCode};
use octocrab::{FromResponse, Page};
use patchlock_protocol::{Failure, Outcome};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use secrecy::SecretString;
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

pub use pulls::PullText;
pub use types::{Comment, Issue, Pull, PullEnd, RepoName, Repository, User};

/// At a hundred items a page, far more than any thread or listing in real use.
const MAX_PAGES: usize = 500;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0} is not an API address: use https, or http on loopback")]
    Address(String),
    #[error("cannot reach the API ({0}); check its address, HTTPS_PROXY and the host's CA store")]
    Unreachable(String),
    #[error("{request} was answered with {status}: {message}{}", advice(*.status))]
    Refused { request: String, status: StatusCode, message: String },
    #[error("the API's rate limit holds for another {seconds} s; run this again after that")]
    RateLimited { seconds: u64 },
    #[error("the API's reply to {request} cannot be read: {cause}")]
    Unreadable { request: String, cause: String },
    #[error(
        "this repository does not let Actions open pull requests: turn on \"Allow GitHub Actions \
         to create and approve pull requests\" under Settings, Actions, General"
    )]
    PullsForbidden,
}

fn advice(status: StatusCode) -> &'static str {
    match status {
        StatusCode::UNAUTHORIZED => "; check the token",
        StatusCode::FORBIDDEN | StatusCode::NOT_FOUND => "; check the token's permissions",
        _ => "",
    }
}

impl Error {
    pub fn is(&self, wanted: StatusCode) -> bool {
        matches!(self, Self::Refused { status, .. } if *status == wanted)
    }

    pub(crate) fn mentions(&self, phrase: &str) -> bool {
        matches!(self, Self::Refused { message, .. } if message.to_lowercase().contains(phrase))
    }

    fn unreadable(request: &str, cause: impl ToString) -> Self {
        Self::Unreadable { request: request.into(), cause: cause.to_string() }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let outcome = match &error {
            Error::Address(_) => Outcome::Usage,
            error if error.is(StatusCode::UNAUTHORIZED) => Outcome::Authentication,
            error if error.is(StatusCode::FORBIDDEN) => Outcome::Denied,
            _ => Outcome::Internal,
        };
        Self::new(outcome, error)
    }
}

/// Shared between threads, it sends their writes one at a time.
pub struct Forge {
    api: Url,
    transport: transport::Transport,
    last_write: Mutex<Option<Instant>>,
}

impl Forge {
    /// `api` is `https://api.github.com`, `https://HOST/api/v3` or Gitea's `https://HOST/api/v1`.
    pub fn new(api: &str, token: Option<&SecretString>) -> Result<Self, Error> {
        let api =
            Url::parse(api).ok().filter(is_private_channel).ok_or(Error::Address(api.into()))?;
        let transport = transport::Transport::new(&api, token)?;
        Ok(Self { api, transport, last_write: Mutex::default() })
    }

    /// `route` starts with a slash, and may have a query.
    pub fn get<T: DeserializeOwned>(&self, route: &str) -> Result<T, Error> {
        self.call(Method::GET, route, None)
    }

    /// `None` if the API answers 404.
    pub fn find<T: DeserializeOwned>(&self, route: &str) -> Result<Option<T>, Error> {
        match self.get(route) {
            Err(error) if error.is(StatusCode::NOT_FOUND) => Ok(None),
            found => found.map(Some),
        }
    }

    pub fn get_bytes(&self, route: &str) -> Result<Vec<u8>, Error> {
        Ok(self.send(&Method::GET, &self.url(route), None)?.into_body())
    }

    /// Every item of a listing. Only `Link` says whether more follow: Gitea ignores some `page`s.
    pub fn list<T: DeserializeOwned>(&self, route: &str) -> Result<Vec<T>, Error> {
        let separator = if route.contains('?') { '&' } else { '?' };
        let mut url = self.url(&format!("{route}{separator}per_page=100"));
        let mut items = Vec::new();
        for _ in 0..MAX_PAGES {
            let page: Page<T> = self
                .transport
                .decode(self.send(&Method::GET, &url, None)?, Page::from_response)
                .map_err(|cause| Error::unreadable(route, cause))?;
            items.extend(page.items);
            match page.next {
                Some(next) => url = next.to_string(),
                None => return Ok(items),
            }
        }
        Err(Error::unreadable(route, format!("it has more than {MAX_PAGES} pages")))
    }

    pub fn patch<T: DeserializeOwned>(&self, route: &str, body: &Value) -> Result<T, Error> {
        self.call(Method::PATCH, route, Some(body))
    }

    /// Creates something at most once. A POST whose reply was lost may have taken effect, so
    /// `existing` looks for its result before another is sent.
    pub fn create<T: DeserializeOwned>(
        &self,
        route: &str,
        body: &Value,
        existing: impl Fn() -> Result<Option<T>, Error>,
    ) -> Result<T, Error> {
        let mut pauses = retry::pauses();
        loop {
            let error = match self.call(Method::POST, route, Some(body)) {
                Err(error) if retry::may_pass(&error) => error,
                settled => return settled,
            };
            let pause = pauses.next();
            std::thread::sleep(pause.unwrap_or_default());
            if let Some(created) = existing()? {
                return Ok(created);
            }
            pause.ok_or(error)?;
        }
    }

    /// The `data` of a GraphQL request. `None` if the runner's endpoint is not this forge's.
    pub fn query<T: DeserializeOwned>(&self, query: &Value) -> Result<Option<T>, Error> {
        let beside_rest = || self.url("/graphql").replace("/api/v3/", "/api/");
        let endpoint = &crate::runner::optional("GITHUB_GRAPHQL_URL").unwrap_or_else(beside_rest);
        if !Url::parse(endpoint).is_ok_and(|url| url.origin() == self.api.origin()) {
            return Ok(None);
        }
        let reply = self.send(&Method::POST, endpoint, Some(query))?;
        let mut reply: Value = serde_json::from_slice(reply.body()).unwrap_or_default();
        let data = T::deserialize(reply["data"].take());
        data.map(Some).map_err(|_| Error::unreadable(endpoint, &reply["errors"][0]["message"]))
    }

    pub fn repository(&self, repo: &RepoName) -> Result<Repository, Error> {
        self.get(&format!("/repos/{repo}"))
    }

    /// By the API's word: `author_association` names a relationship, not a permission.
    pub fn can_write(&self, repo: &RepoName, login: &str) -> Result<bool, Error> {
        #[derive(serde::Deserialize)]
        struct Reply {
            permission: String,
        }
        let route = format!("/repos/{repo}/collaborators/{}/permission", escape(login));
        Ok(matches!(self.get::<Reply>(&route)?.permission.as_str(), "owner" | "admin" | "write"))
    }

    fn call<T: DeserializeOwned>(
        &self,
        method: Method,
        route: &str,
        body: Option<&Value>,
    ) -> Result<T, Error> {
        let reply = self.send(&method, &self.url(route), body)?;
        serde_json::from_slice(reply.body()).map_err(|cause| Error::unreadable(route, cause))
    }

    fn url(&self, route: &str) -> String {
        format!("{}{route}", self.api.as_str().trim_end_matches('/'))
    }
}

fn is_private_channel(url: &Url) -> bool {
    let loopback = match url.host() {
        Some(url::Host::Ipv4(address)) => address.is_loopback(),
        Some(url::Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(url::Host::Domain("localhost")),
    };
    url.scheme() == "https" || url.scheme() == "http" && loopback
}

/// Makes `text` one segment of a route, or one value of its query.
pub fn escape(text: &str) -> impl std::fmt::Display {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(text, RESERVED)
}
