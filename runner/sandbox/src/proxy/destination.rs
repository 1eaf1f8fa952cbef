//! A host and a port, parsed once: the rules, the resolver and the report all see this value.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

pub(super) use url::Host;

const MAX_NAME_BYTES: usize = 253;

#[derive(Clone, Debug, Eq, PartialEq)]
pub(super) struct Destination {
    pub host: Host,
    pub port: u16,
}

impl std::fmt::Display for Destination {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

/// Parses `HOST` or `HOST:PORT`. Names come out in lower case without a final dot, and every
/// spelling of an address that a resolver would take comes out as that address.
pub(super) fn parse_authority(text: &str) -> Option<(Host, Option<u16>)> {
    match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
        Some((host, port)) if port.bytes().all(|byte| byte.is_ascii_digit()) => {
            Some((parse_host(host)?, Some(port.parse().ok().filter(|&port| port != 0)?)))
        }
        Some(_) => None,
        None => Some((parse_host(text)?, None)),
    }
}

fn parse_host(text: &str) -> Option<Host> {
    if let Some(address) = text.strip_prefix('[') {
        return address.strip_suffix(']')?.parse().ok().map(Host::Ipv6);
    }
    let name = text.strip_suffix('.').unwrap_or(text);
    let is_label = |label: &str| {
        !label.is_empty()
            && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
    };
    if name.len() > MAX_NAME_BYTES || !name.split('.').all(is_label) {
        return None;
    }
    Host::parse(name).ok()
}

/// Whether `address` belongs to the internet at large, not to this machine or its network.
pub(super) fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    let reserved = matches!(
        address.octets(),
        [0 | 224.., ..]
            // Carrier-grade NAT, which holds Alibaba's metadata service and tailnets.
            | [100, 64..=127, ..]
            | [192, 0, 0, _]
            | [198, 18 | 19, ..]
            // Azure's host agent, which hosted runners can reach.
            | [168, 63, 129, 16]
    );
    !(reserved || address.is_private() || address.is_loopback() || address.is_link_local())
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    let embedded = |shift: u32| Ipv4Addr::from_bits((address.to_bits() >> shift) as u32);
    match address.segments() {
        // NAT64 and 6to4 lead to the IPv4 address that they carry; Teredo could lead anywhere.
        [0x64, 0xff9b, 0, 0, 0, 0, ..] => is_public_v4(embedded(0)),
        [0x2002, ..] => is_public_v4(embedded(80)),
        [0x2001, 0, ..] => false,
        [first, ..] => (0x2000..0x4000).contains(&first),
    }
}
