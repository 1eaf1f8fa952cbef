//! Decides how a destination is reached, if at all. Nothing here opens a connection.

use std::{
    io,
    net::{IpAddr, SocketAddr, ToSocketAddrs},
};

use hyper_util::client::proxy::matcher::{Intercept, Matcher};

use super::{
    Rules,
    destination::{Destination, Host},
    message::Request,
};

pub(super) type Resolver = Box<dyn Fn(&str) -> io::Result<Vec<IpAddr>> + Send + Sync>;

pub(super) struct Router {
    pub rules: Rules,
    pub resolver: Resolver,
    /// The host's own proxies.
    pub upstream: Matcher,
}

#[derive(Debug, PartialEq)]
pub(super) struct Route {
    /// The very addresses that were checked, or those of the host's proxy.
    pub addresses: Vec<SocketAddr>,
    /// `Some` if the addresses are a proxy's: the header lines that it wants.
    pub credentials: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error("not an allowed host; --allow-host {0} allows it")]
    NotAllowed(String),
    #[error("it has a private, loopback or link-local address; --allow-host {0} allows that")]
    NotPublic(Host),
    #[error("too many different hosts were used; list those needed with --allow-host")]
    TooManyHosts,
    #[error("only an http:// proxy can be used; correct HTTP_PROXY and HTTPS_PROXY")]
    UnusableUpstream,
    #[error("the host's own proxy answered {0}; check HTTPS_PROXY and NO_PROXY")]
    ByUpstream(u16),
    #[error("it cannot be reached: {0}")]
    Unreachable(#[from] io::Error),
}

impl Refusal {
    pub fn status(&self) -> u16 {
        match self {
            Self::NotAllowed(_) | Self::NotPublic(_) | Self::TooManyHosts => 403,
            Self::UnusableUpstream | Self::ByUpstream(_) | Self::Unreachable(_) => 502,
        }
    }
}

impl Router {
    pub fn on_this_host(rules: Rules) -> Self {
        let resolver =
            |name: &str| Ok((name, 0).to_socket_addrs()?.map(|found| found.ip()).collect());
        Self { rules, resolver: Box::new(resolver), upstream: Matcher::from_env() }
    }

    pub fn route(&self, request: &Request) -> Result<Route, Refusal> {
        let destination @ Destination { host, port } = &request.destination;
        // The rules come before the resolver, since a look-up alone would carry a name out.
        let reach = self.rules.reach(destination).ok_or_else(|| {
            Refusal::NotAllowed(match port {
                80 | 443 => host.to_string(),
                _ => destination.to_string(),
            })
        })?;
        let resolved = self.resolve(host, *port);
        let found = || resolved.iter().flatten().map(SocketAddr::ip);
        if !found().all(|address| reach.covers(address)) {
            return Err(Refusal::NotPublic(host.clone()));
        }
        let scheme = if request.plain.is_some() { "http" } else { "https" };
        let uri = format!("{scheme}://{destination}").parse().map_err(io::Error::other)?;
        match self.upstream.intercept(&uri) {
            // Behind a proxy, outside names often do not resolve here at all.
            Some(proxy) if !found().any(|address| address.is_loopback()) => self.through(&proxy),
            _ => Ok(Route { addresses: resolved?, credentials: None }),
        }
    }

    fn through(&self, proxy: &Intercept) -> Result<Route, Refusal> {
        let (host, port) = (proxy.uri().authority())
            .filter(|_| proxy.uri().scheme_str() == Some("http"))
            .and_then(|authority| super::destination::parse_authority(authority.as_str()))
            .ok_or(Refusal::UnusableUpstream)?;
        let login = proxy.basic_auth().and_then(|value| value.to_str().ok());
        let header = login.map(|login| format!("Proxy-Authorization: {login}\r\n"));
        Ok(Route {
            addresses: self.resolve(&host, port.unwrap_or(80))?,
            credentials: Some(header.unwrap_or_default()),
        })
    }

    fn resolve(&self, host: &Host, port: u16) -> io::Result<Vec<SocketAddr>> {
        let addresses = match host {
            Host::Domain(name) => (self.resolver)(name)?,
            Host::Ipv4(address) => vec![(*address).into()],
            Host::Ipv6(address) => vec![(*address).into()],
        };
        Ok(addresses.into_iter().map(|address| SocketAddr::new(address, port)).collect())
    }
}
