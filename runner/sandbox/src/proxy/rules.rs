//! Which destinations may be reached, and at which addresses.

use std::net::IpAddr;

use super::destination::{Destination, Host, is_public, parse_authority};

const WEB_PORTS: [u16; 2] = [80, 443];

#[derive(Clone, Debug, Default)]
pub struct Rules(Vec<Rule>);

#[derive(Clone, Debug)]
struct Rule {
    hosts: Hosts,
    port: Option<u16>,
}

#[derive(Clone, Debug)]
enum Hosts {
    /// The user named this very host, so it may be anywhere and on any port.
    Named(Host),
    Public(Host),
    /// Every public name that ends with this: a dot and a domain, or nothing.
    Ending(String),
}

#[derive(Debug, thiserror::Error)]
#[error(
    "{0:?} is not a host; give --allow-host a name or an address, with no scheme or path: \
     example.com, example.com:8443, *.example.com or [::1]:8080"
)]
pub struct InvalidHost(String);

/// Where an allowed destination may turn out to be.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(super) enum Reach {
    PublicOnly,
    Anywhere,
}

impl Reach {
    pub fn covers(self, address: IpAddr) -> bool {
        self == Self::Anywhere || is_public(address)
    }
}

impl Rules {
    /// Each of `hosts` is `HOST`, `*.DOMAIN` or `*`, with an optional `:PORT`.
    pub fn new(hosts: &[String]) -> Result<Self, InvalidHost> {
        let parse = |text: &String| Rule::parse(text.trim()).ok_or(InvalidHost(text.clone()));
        hosts.iter().map(parse).collect::<Result<_, _>>().map(Self)
    }

    /// Adds hosts that the user did not name: web ports and public addresses only.
    #[must_use]
    pub fn with_public<'a>(mut self, names: impl IntoIterator<Item = &'a str>) -> Self {
        let rule =
            |name: &str| Rule { hosts: Hosts::Public(Host::Domain(name.into())), port: None };
        self.0.extend(names.into_iter().map(rule));
        self
    }

    pub(super) fn reach(&self, destination: &Destination) -> Option<Reach> {
        self.0.iter().filter_map(|rule| rule.reach(destination)).max()
    }

    pub(super) fn names(&self, host: &Host) -> bool {
        self.0.iter().any(|rule| matches!(&rule.hosts, Hosts::Named(named) if named == host))
    }
}

impl Rule {
    fn parse(text: &str) -> Option<Self> {
        let Some(rest) = text.strip_prefix('*') else {
            let (host, port) = parse_authority(text)?;
            return Some(Self { hosts: Hosts::Named(host), port });
        };
        // A label in the star's place makes the pattern a name like any other.
        let (Host::Domain(name), port) = parse_authority(&format!("x{rest}"))? else {
            return None;
        };
        let ending = &name[1..];
        (ending.is_empty() || ending.starts_with('.'))
            .then(|| Self { hosts: Hosts::Ending(ending.into()), port })
    }

    fn reach(&self, Destination { host, port }: &Destination) -> Option<Reach> {
        let reach = match (&self.hosts, host) {
            (Hosts::Named(named), _) if named == host => Reach::Anywhere,
            (Hosts::Public(public), _) if public == host => Reach::PublicOnly,
            (Hosts::Ending(end), Host::Domain(name)) if name.ends_with(end) => Reach::PublicOnly,
            _ => return None,
        };
        let any_port = || reach == Reach::Anywhere || WEB_PORTS.contains(port);
        self.port.map_or_else(any_port, |only| only == *port).then_some(reach)
    }
}
