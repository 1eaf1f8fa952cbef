//! The one origin that the key may go to, and the only code that attaches it to a request.

use std::{
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    time::Duration,
};

use http::{HeaderMap, HeaderValue, header};
use patchlock_protocol::{ApiKey, Failure, ModelChoice, Provider, Wire};
use reqwest::{Client, Response};
use url::{Host, Url};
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

impl BaseUrl {
    pub fn of(choice: &ModelChoice) -> Result<Self, Failure> {
        // The text is not repeated: it may hold a password.
        let invalid = |why| Failure::usage(format!("--base-url {why}"));
        let url = Url::parse(choice.base_url.as_deref().unwrap_or(choice.provider.base_url()));
        let url = url.ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let base =
            Self(url.ok_or_else(|| invalid("must be a URL such as https://example.com/v1"))?);
        if !base.0.username().is_empty() || base.0.password().is_some() {
            return Err(invalid("must hold no user or password; put the key in PATCHLOCK_API_KEY"));
        }
        if base.is_plain() && !base.is_loopback() {
            return Err(invalid(
                "must use https: the key travels over plain http only to loopback",
            ));
        }
        Ok(base)
    }

    /// The provider whose own origin this is.
    pub fn owner(&self) -> Option<Provider> {
        Provider::ALL.into_iter().find(|provider| {
            Url::parse(provider.base_url()).is_ok_and(|own| own.origin() == self.0.origin())
        })
    }

    fn is_plain(&self) -> bool {
        self.0.scheme() == "http"
    }

    fn is_loopback(&self) -> bool {
        match self.0.host() {
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            host => host == Some(Host::Domain("localhost")),
        }
    }

    /// Keeps the base's own query, which some services use for a version.
    fn join(&self, route: &str) -> Url {
        let mut url = self.0.clone();
        let (path, query) = route.split_once('?').unwrap_or((route, ""));
        url.set_path(&format!("{}/{path}", self.0.path().trim_end_matches('/')));
        if let Some((name, value)) = query.split_once('=') {
            url.query_pairs_mut().append_pair(name, value);
        }
        url
    }
}

impl Endpoint {
    pub fn new(base: BaseUrl, wire: Wire, key: &ApiKey) -> Result<Self, Failure> {
        let mut client = Client::builder()
            .user_agent(concat!("patchlock/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            // Each attempt needs a reservation of its own.
            .retry(reqwest::retry::never())
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(IDLE_TIMEOUT);
        if base.is_loopback() {
            // Neither a proxy nor a resolver may take the request off this machine.
            let loopback: [SocketAddr; 2] =
                [(Ipv4Addr::LOCALHOST, 0).into(), (Ipv6Addr::LOCALHOST, 0).into()];
            client = client.no_proxy().resolve_to_addrs("localhost", &loopback);
        }
        if base.is_plain() {
            // Reading the host's CA store would take longer than the rest of a short run.
            client = client.tls_certs_only([]);
        }
        let client = client.build().map_err(|error| {
            let cause = causes(&error);
            Failure::usage(format!(
                "cannot set up HTTPS ({cause}); install ca-certificates, or set SSL_CERT_FILE"
            ))
        })?;
        let credentials = credentials(wire, base.owner(), key);
        Ok(Self { base, client, credentials })
    }

    pub async fn post(
        &self,
        route: &str,
        headers: HeaderMap,
        body: Vec<u8>,
    ) -> reqwest::Result<Response> {
        let request = self.client.post(self.base.join(route));
        let request = request.header(header::CONTENT_TYPE, "application/json").headers(headers);
        let sent = request.headers(self.credentials.clone()).body(body).send().await;
        sent.map_err(reqwest::Error::without_url)
    }

    pub fn origin(&self) -> String {
        self.base.0.origin().ascii_serialization()
    }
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
        let joined = base("https://a.test/v1/?version=2").unwrap().join("models/m:go?alt=sse");
        assert_eq!(joined.as_str(), "https://a.test/v1/models/m:go?version=2&alt=sse");
    }
}
