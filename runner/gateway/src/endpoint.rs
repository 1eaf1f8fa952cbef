//! The one origin that the key may go to, and the only code that attaches it to a request.

use std::{
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    time::Duration,
};

use http::{HeaderMap, HeaderValue, header};
use patchlock_protocol::{ApiKey, Failure, ModelChoice, Provider, Wire, is_loopback};
use reqwest::{Client, Response};
use url::Url;
use zeroize::Zeroizing;

use crate::fault::causes;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
/// A model may reason in silence for minutes.
const IDLE_TIMEOUT: Duration = Duration::from_secs(600);

/// HTTPS, or plain HTTP to this machine.
#[derive(Debug)]
pub(crate) struct BaseUrl(Url);

pub(crate) struct Endpoint {
    base: BaseUrl,
    client: Client,
    credentials: HeaderMap,
}

/// A request that is ready but for the key.
pub(crate) struct Post {
    pub route: Route,
    pub headers: HeaderMap,
    pub body: String,
}

/// What a protocol adds to the base URL. It cannot change the origin.
pub(crate) struct Route {
    pub path: String,
    pub query: Option<(&'static str, &'static str)>,
}

impl BaseUrl {
    pub fn of(choice: &ModelChoice) -> Result<Self, Failure> {
        // The text is not repeated: it may hold a password.
        let refuse = |why| Err(Failure::usage(format!("--base-url {why}")));
        let url = match Url::parse(choice.base_url.as_deref().unwrap_or(choice.provider.base_url()))
        {
            Ok(url) if matches!(url.scheme(), "http" | "https") => url,
            _ => return refuse("must be a URL such as https://example.com/v1"),
        };
        if !url.username().is_empty() || url.password().is_some() {
            return refuse("must hold no user or password; put the key in PATCHLOCK_API_KEY");
        }
        if url.scheme() == "http" && !is_loopback(&url) {
            return refuse("must use https: the key travels over plain http only to loopback");
        }
        Ok(Self(url))
    }

    /// The provider whose own origin this is.
    pub fn owner(&self) -> Option<Provider> {
        Provider::ALL.into_iter().find(|provider| {
            Url::parse(provider.base_url()).is_ok_and(|own| own.origin() == self.0.origin())
        })
    }

    /// Keeps the base's own query, which some services use for a version.
    fn join(&self, route: &Route) -> Url {
        let mut url = self.0.clone();
        url.set_path(&format!("{}/{}", self.0.path().trim_end_matches('/'), route.path));
        if let Some((name, value)) = route.query {
            url.query_pairs_mut().append_pair(name, value);
        }
        url
    }
}

impl Endpoint {
    pub fn new(base: BaseUrl, wire: Wire, key: &ApiKey) -> Result<Self, Failure> {
        let client = client(&base.0).map_err(|error| {
            let cause = causes(&error);
            Failure::usage(format!(
                "cannot set up HTTPS ({cause}); install ca-certificates, or set SSL_CERT_FILE"
            ))
        })?;
        let credentials = credentials(wire, base.owner(), key);
        Ok(Self { base, client, credentials })
    }

    pub async fn send(&self, post: Post) -> reqwest::Result<Response> {
        self.client
            .post(self.base.join(&post.route))
            .header(header::CONTENT_TYPE, "application/json")
            .headers(post.headers)
            .headers(self.credentials.clone())
            .body(post.body)
            .send()
            .await
    }

    pub fn origin(&self) -> String {
        self.base.0.origin().ascii_serialization()
    }
}

fn client(base: &Url) -> reqwest::Result<Client> {
    let mut builder = Client::builder()
        .user_agent(concat!("patchlock/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        // Each attempt needs a reservation of its own.
        .retry(reqwest::retry::never())
        .connect_timeout(CONNECT_TIMEOUT)
        .read_timeout(IDLE_TIMEOUT);
    if is_loopback(base) {
        // Neither a proxy nor a resolver may take the request off this machine.
        let loopback: [SocketAddr; 2] =
            [(Ipv4Addr::LOCALHOST, 0).into(), (Ipv6Addr::LOCALHOST, 0).into()];
        builder = builder.no_proxy().resolve_to_addrs("localhost", &loopback);
    }
    if base.scheme() == "http" {
        // Reading the host's CA store would take longer than the rest of a short run.
        builder = builder.tls_certs_only([]);
    }
    builder.build()
}

fn credentials(wire: Wire, owner: Option<Provider>, key: &ApiKey) -> HeaderMap {
    const BEARER: (&str, &str) = ("authorization", "Bearer ");
    const ANTHROPIC: (&str, &str) = ("x-api-key", "");
    let forms: &[_] = match wire {
        Wire::Responses | Wire::Chat => &[BEARER],
        Wire::Messages if owner == Some(Provider::Anthropic) => &[ANTHROPIC],
        // Other servers of this protocol are split between the two.
        Wire::Messages => &[ANTHROPIC, BEARER],
        Wire::Gemini => &[("x-goog-api-key", "")],
    };
    let mut headers = HeaderMap::new();
    for &(name, prefix) in forms {
        let text = Zeroizing::new([prefix, key.expose()].concat());
        let mut value = HeaderValue::from_str(&text).expect("a key is printable ASCII");
        value.set_sensitive(true);
        headers.insert(name, value);
    }
    headers
}

#[cfg(test)]
mod tests {
    use super::*;

    fn base(url: &str) -> Result<BaseUrl, Failure> {
        BaseUrl::of(&ModelChoice { base_url: Some(url.into()), ..Default::default() })
    }

    #[test]
    fn plain_http_is_for_loopback_only() {
        for url in
            ["http://127.0.0.1:1/v1", "http://[::1]/v1", "http://LOCALHOST", "https://a.test"]
        {
            assert!(base(url).is_ok(), "{url}");
        }
        for host in ["a.test", "localhost.a.test", "127.0.0.1.a.test", "192.0.2.1", "0.0.0.0"] {
            let refusal = base(&format!("http://{host}/v1")).unwrap_err();
            assert!(refusal.message.contains("must use https"), "{host}");
        }
        assert!(base("localhost:8080/v1").unwrap_err().message.contains("must be a URL"));
        assert!(base("https://me@a.test").unwrap_err().message.contains("no user"));
    }

    #[test]
    fn a_route_extends_the_path_and_the_query() {
        let route = Route { path: "models/m:go".into(), query: Some(("alt", "sse")) };
        let joined = base("https://a.test/v1/?version=2").unwrap().join(&route);
        assert_eq!(joined.as_str(), "https://a.test/v1/models/m:go?version=2&alt=sse");
    }
}
