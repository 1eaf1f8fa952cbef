//! A blocking client for GitHub's REST API, GitHub Enterprise Server and Gitea.

mod comments;
mod error;
mod pulls;
mod retry;
mod transport;
mod types;

use std::{sync::Mutex, time::Duration};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{Method, StatusCode};
use secrecy::SecretString;
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

pub use error::Error;
pub use pulls::PullText;
pub use types::{Comment, Issue, Named, Pull, PullEnd, RepoName, Repository, User};

/// At a hundred items a page, far more than any thread or listing in real use.
const MAX_PAGES: usize = 500;

/// Shared between threads, it sends their writes one at a time.
pub struct Forge {
    api: Url,
    transport: transport::Transport,
    pace: Mutex<retry::Pace>,
    /// How long one request may wait for rate limits in all.
    patience: Duration,
}

impl Forge {
    /// `api` is `https://api.github.com`, `https://HOST/api/v3` or Gitea's `https://HOST/api/v1`.
    pub fn new(api: &str, token: Option<&SecretString>, patience: Duration) -> Result<Self, Error> {
        let api =
            Url::parse(api).ok().filter(is_private_channel).ok_or(Error::Address(api.into()))?;
        let transport = transport::Transport::new(token)?;
        Ok(Self { api, transport, pace: Mutex::default(), patience })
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

    pub(crate) fn get_bytes(&self, route: &str) -> Result<Vec<u8>, Error> {
        Ok(self.send(&Method::GET, &self.url(route), None)?.body)
    }

    /// Every item of a listing.
    pub fn list<T: DeserializeOwned>(&self, route: &str) -> Result<Vec<T>, Error> {
        Ok(self.pages::<Vec<T>>(route)?.into_iter().flatten().collect())
    }

    /// Only `Link` says whether more follow: Gitea ignores some `page`s.
    pub(crate) fn pages<P: DeserializeOwned>(&self, route: &str) -> Result<Vec<P>, Error> {
        let separator = if route.contains('?') { '&' } else { '?' };
        let mut url = self.url(&format!("{route}{separator}per_page=100"));
        let mut pages = Vec::new();
        while pages.len() < MAX_PAGES {
            let reply = self.send(&Method::GET, &url, None)?;
            pages.push(reply.json(route)?);
            match reply.next_page() {
                None => return Ok(pages),
                Some(next) if self.is_own(next) => url = next.to_owned(),
                Some(_) => {
                    return Err(Error::unreadable(route, "its next page is on another host"));
                }
            }
        }
        Err(Error::unreadable(route, format!("it has more than {MAX_PAGES} pages")))
    }

    pub(crate) fn patch<T: DeserializeOwned>(&self, route: &str, body: &Value) -> Result<T, Error> {
        self.call(Method::PATCH, route, Some(body))
    }

    /// Creates something at most once. A POST whose reply was lost may have taken effect, so
    /// `existing` looks for its result before another is sent.
    pub(crate) fn create<T: DeserializeOwned>(
        &self,
        route: &str,
        body: &Value,
        existing: impl Fn() -> Result<Option<T>, Error>,
    ) -> Result<T, Error> {
        let mut pauses = retry::pauses();
        loop {
            let error = match self.call(Method::POST, route, Some(body)) {
                Err(error) if error.may_pass() => error,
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
    pub(crate) fn query<T: DeserializeOwned>(&self, query: &Value) -> Result<Option<T>, Error> {
        let beside_rest = || self.url("/graphql").replace("/api/v3/", "/api/");
        let endpoint = &crate::runner::optional("GITHUB_GRAPHQL_URL").unwrap_or_else(beside_rest);
        if !self.is_own(endpoint) {
            return Ok(None);
        }
        let reply = self.send(&Method::POST, endpoint, Some(query))?;
        let mut reply: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
        let data = T::deserialize(reply["data"].take());
        data.map(Some).map_err(|_| Error::unreadable(endpoint, &reply["errors"][0]["message"]))
    }

    pub fn repository(&self, repo: &RepoName) -> Result<Repository, Error> {
        self.get(&format!("/repos/{repo}"))
    }

    /// By the API's word: `author_association` names a relationship, not a permission.
    pub(crate) fn can_write(&self, repo: &RepoName, login: &str) -> Result<bool, Error> {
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
        self.send(&method, &self.url(route), body)?.json(route)
    }

    /// The token goes to no other address.
    fn is_own(&self, url: &str) -> bool {
        Url::parse(url).is_ok_and(|url| url.origin() == self.api.origin())
    }

    fn url(&self, route: &str) -> String {
        format!("{}{route}", self.api.as_str().trim_end_matches('/'))
    }
}

fn is_private_channel(url: &Url) -> bool {
    url.scheme() == "https" || (url.scheme() == "http" && patchlock_protocol::is_loopback(url))
}

/// Makes `text` one segment of a route, or one value of its query.
pub fn escape(text: &str) -> impl std::fmt::Display {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(text, RESERVED)
}
