//! Asks the kernel which sockets would receive what is sent to an address.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::fd::OwnedFd;

use rustix::io::{Errno, Result};
use rustix::net::{AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, netlink};

use super::addresses::field;

const SOCK_DIAG_BY_FAMILY: u16 = 20;
const DONE: u16 = libc::NLMSG_DONE as u16;
const LISTENING: u32 = 1 << 10;
const HEADER_BYTES: usize = 16;
/// The sizes of `struct inet_diag_req_v2` and `struct inet_diag_msg`.
const REQUEST_BYTES: usize = 56;
const ANSWER_BYTES: usize = 72;

/// The cookies of the TCP listeners, or of the UDP sockets, that are bound to `address`.
pub fn holders(address: SocketAddr, kind: SocketType) -> Result<Vec<u64>> {
    let (family, flags) = (AddressFamily::NETLINK, SocketFlags::CLOEXEC);
    let kernel =
        rustix::net::socket_with(family, SocketType::DGRAM, flags, Some(netlink::SOCK_DIAG))?;
    let wanted = address.ip().to_canonical();
    let mut cookies = Vec::new();
    for family in [libc::AF_INET, libc::AF_INET6] {
        rustix::net::send(&kernel, &request(family, kind, address.port()), SendFlags::empty())?;
        for (ip, cookie) in answers(&kernel)? {
            if ip == wanted || ip.is_unspecified() || wanted.is_unspecified() {
                cookies.push(cookie);
            }
        }
    }
    Ok(cookies)
}

/// Reads the kernel's list of sockets to its end.
fn answers(kernel: &OwnedFd) -> Result<Vec<(IpAddr, u64)>> {
    let (mut buffer, mut found) = (vec![0; 32 << 10], Vec::new());
    loop {
        let (length, _) = rustix::net::recv(kernel, &mut buffer[..], RecvFlags::empty())?;
        let mut rest = &buffer[..length];
        while !rest.is_empty() {
            let length = u32::from_ne_bytes(field(rest, 0)?) as usize;
            let body = rest.get(HEADER_BYTES..length).ok_or(Errno::IO)?;
            match u16::from_ne_bytes(field(rest, 4)?) {
                SOCK_DIAG_BY_FAMILY if body.len() >= ANSWER_BYTES => found.push(holder(body)?),
                DONE if field(body, 0)? == [0; 4] => return Ok(found),
                _ => return Err(Errno::IO),
            }
            rest = rest.get(length.next_multiple_of(4)..).unwrap_or_default();
        }
    }
}

fn request(family: i32, kind: SocketType, port: u16) -> Vec<u8> {
    let (protocol, states) = match kind {
        SocketType::STREAM => (libc::IPPROTO_TCP, LISTENING),
        _ => (libc::IPPROTO_UDP, !0),
    };
    let length = HEADER_BYTES + REQUEST_BYTES;
    let mut request = [
        &(length as u32).to_ne_bytes()[..],
        &SOCK_DIAG_BY_FAMILY.to_ne_bytes(),
        &((libc::NLM_F_REQUEST | libc::NLM_F_DUMP) as u16).to_ne_bytes(),
        &[0; 8],
        &[family as u8, protocol as u8, 0, 0],
        &states.to_ne_bytes(),
        &port.to_be_bytes(),
    ]
    .concat();
    request.resize(length, 0);
    request
}

/// The local address and the cookie in a `struct inet_diag_msg`.
fn holder(answer: &[u8]) -> Result<(IpAddr, u64)> {
    let ip = match i32::from(answer[0]) {
        libc::AF_INET => IpAddr::from(Ipv4Addr::from(field::<4>(answer, 8)?)),
        _ => Ipv6Addr::from(field::<16>(answer, 8)?).to_canonical(),
    };
    let half = |at| field(answer, at).map(|bytes| u64::from(u32::from_ne_bytes(bytes)));
    Ok((ip, half(44)? | half(48)? << 32))
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, UdpSocket};

    use rustix::net::sockopt::socket_cookie;

    use super::*;

    #[test]
    fn the_sockets_at_an_address_are_found() {
        let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
        let udp = UdpSocket::bind("127.0.0.1:0").unwrap();
        let mut address = tcp.local_addr().unwrap();
        assert_eq!(holders(address, SocketType::STREAM), Ok(vec![socket_cookie(&tcp).unwrap()]));
        assert_eq!(
            holders(udp.local_addr().unwrap(), SocketType::DGRAM),
            Ok(vec![socket_cookie(&udp).unwrap()])
        );
        address.set_ip([127, 0, 0, 2].into());
        assert_eq!(holders(address, SocketType::STREAM), Ok(vec![]));
    }
}
