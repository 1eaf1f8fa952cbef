//! Address rules run on an injected resolver and open no connection. The rest uses loopback.

use std::{
    io::{BufReader, Read, Write},
    net::{IpAddr, SocketAddr, TcpStream},
    sync::mpsc::{self, Receiver},
};

use hyper_util::client::proxy::matcher::Matcher;

use super::{
    message::{Request, read_head},
    route::{Refusal, Route},
    *,
};

const PUBLIC: &str = "203.0.113.7";

/// Every name resolves to `addresses`, or fails if there are none.
fn router(hosts: &[&str], addresses: &[&str]) -> Router {
    let hosts: Vec<String> = hosts.iter().map(|&host| host.into()).collect();
    let addresses: Vec<IpAddr> = addresses.iter().map(|text| text.parse().unwrap()).collect();
    let found = move |_: &str| match addresses.is_empty() {
        true => Err(io::ErrorKind::NotFound.into()),
        false => Ok(addresses.clone()),
    };
    let rules = Rules::new(&hosts).unwrap().with_public(["packages.test"]);
    Router { rules, resolver: Box::new(found), upstream: Matcher::builder().build_lossy() }
}

fn connect(target: &str) -> String {
    format!("CONNECT {target} HTTP/1.1\r\n\r\n")
}

fn route(router: &Router, target: &str) -> Result<Route, Refusal> {
    router.route(&Request::parse(connect(target).as_bytes()).expect(target))
}

#[test]
fn names_match_whole_labels_and_stated_ports() {
    let router = router(&["Named.test", " port.test:8443 ", "*.wild.test"], &[PUBLIC]);
    for target in [
        "named.test:22",
        "NAMED.test.:443",
        "port.test:8443",
        "a.b.wild.test:443",
        "packages.test:80",
    ] {
        route(&router, target).expect(target);
    }
    let refused = "a.named.test:443 unnamed.test:443 named.test.other:443 port.test:443 wild.test:443 \
                   notwild.test:443 a.wild.test:22 packages.test:22 203.0.113.7:443";
    for target in refused.split(' ') {
        assert!(matches!(route(&router, target), Err(Refusal::NotAllowed(_))), "{target}");
    }
}

#[test]
fn a_refused_name_is_never_looked_up() {
    let router =
        Router { resolver: Box::new(|name| panic!("looked up {name}")), ..router(&[], &[]) };
    assert!(matches!(route(&router, "data.other.test:443"), Err(Refusal::NotAllowed(_))));
}

#[test]
fn inner_addresses_need_that_very_host_named() {
    let inner = "127.0.0.1 127.8.8.8 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.169.254 \
                 100.100.100.200 168.63.129.16 192.0.0.192 198.18.0.1 224.0.0.1 255.255.255.255 \
                 :: ::1 fe80::1 fd00:ec2::254 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a9fe:a9fe \
                 2002:7f00:1:: 2001::1";
    for address in inner.split(' ') {
        let router = router(&["named.test", "*"], &[PUBLIC, address]);
        for target in ["packages.test:443", "any.test:443"] {
            assert!(matches!(route(&router, target), Err(Refusal::NotPublic(_))), "{address}");
        }
        assert_eq!(route(&router, "named.test:443").unwrap().addresses.len(), 2);
    }
    for address in [PUBLIC, "2001:db8::7", "64:ff9b::cb00:7107"] {
        let checked = SocketAddr::new(address.parse().unwrap(), 443);
        assert_eq!(
            route(&router(&[], &[address]), "packages.test:443").unwrap().addresses,
            [checked]
        );
    }
}

#[test]
fn an_address_in_disguise_is_still_an_address() {
    for target in
        ["2130706433:80", "0x7f.1:80", "0177.0.0.1:80", "127.1:80", "[::ffff:127.0.0.1]:80"]
    {
        assert!(matches!(route(&router(&["*"], &[PUBLIC]), target), Err(Refusal::NotAllowed(_))));
    }
}

#[test]
fn whatever_can_be_read_in_two_ways_is_rejected() {
    let hosts = [
        "a\0.b.test",
        "a%00.b.test",
        "a@b.test",
        "a#.b.test",
        "a\\.b.test",
        "a..test",
        "ä.test",
        "",
    ];
    for host in hosts.into_iter().chain(["b.test:1", "[::1%lo]", &"a.".repeat(200)]) {
        assert!(Request::parse(connect(&format!("{host}:443")).as_bytes()).is_none(), "{host}");
        let plain = format!("GET http://{host}:80/ HTTP/1.1\r\n\r\n");
        assert!(Request::parse(plain.as_bytes()).is_none(), "{host}");
    }
    let framed =
        |lines| Request::parse(format!("PUT http://a.test HTTP/1.1\r\n{lines}\r\n\r\n").as_bytes());
    assert!(framed("Content-Length: 1").is_some());
    assert!(framed("Content-Length: 1\r\nTransfer-Encoding: chunked").is_none());
    assert!(framed("Content-Length: 1\r\nContent-Length: 2").is_none());
    for rule in ["https://a.test", "a.test/path", "*a.test", "a.*.test", "a.test:0", ""] {
        assert!(Rules::new(&[rule.into()]).unwrap_err().to_string().contains("is not a host"));
    }
}

#[test]
fn a_parsed_name_parses_to_itself() {
    let mut random = fastrand::Rng::with_seed(4);
    let pieces =
        ["a", "B", "0", "0x", "1", ".", ".", "-", "xn--", ":", "[", "]", "::", "%", "@", "80"];
    let texts =
        (0..20_000).map(|_| (0..random.usize(1..7)).map(|_| pieces[random.usize(..16)]).collect());
    let hosts = texts.filter_map(|text: String| Some(destination::parse_authority(&text)?.0));
    let again = hosts.inspect(|host| {
        assert_eq!(destination::parse_authority(&host.to_string()), Some((host.clone(), None)));
    });
    assert!(again.count() > 1000);
}

#[test]
fn the_hosts_own_proxy_is_used_but_for_no_proxy_and_loopback() {
    let behind = |addresses| {
        let upstream = Matcher::builder().all("http://me:word@192.0.2.1:3128").no("inner.test");
        Router {
            upstream: upstream.build_lossy(),
            ..router(&["inner.test", "local.test"], addresses)
        }
    };
    let first = |addresses, target| {
        route(&behind(addresses), target).map(|route| route.addresses[0].to_string())
    };
    assert_eq!(first(&[], "packages.test:443").unwrap(), "192.0.2.1:3128");
    assert_eq!(first(&["10.0.0.1"], "inner.test:443").unwrap(), "10.0.0.1:443");
    assert_eq!(first(&["127.0.0.1"], "local.test:443").unwrap(), "127.0.0.1:443");
    assert!(matches!(first(&["10.0.0.1"], "packages.test:443"), Err(Refusal::NotPublic(_))));
}

fn listen() -> (TcpListener, u16) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    (listener, port)
}

fn start(router: Router) -> (Proxy, Receiver<Visit>) {
    let (report, visits) = mpsc::channel();
    let report = Visits::new(Box::new(move |visit| report.send(visit).unwrap()));
    (Proxy::start(listen().0, router, report).unwrap(), visits)
}

fn send(proxy: &Proxy, text: &str) -> TcpStream {
    let mut client = TcpStream::connect(("127.0.0.1", proxy.port)).unwrap();
    client.write_all(text.as_bytes()).unwrap();
    client
}

fn head(socket: &TcpStream) -> String {
    String::from_utf8(read_head(&mut BufReader::with_capacity(1, socket)).unwrap()).unwrap()
}

fn rest(socket: &TcpStream) -> String {
    io::read_to_string(socket).unwrap()
}

#[test]
fn a_tunnel_carries_both_ways_and_is_cut_by_a_stop() {
    let (listener, port) = listen();
    let (proxy, visits) = start(router(&["named.test"], &["127.0.0.1"]));
    let client = send(&proxy, &(connect(&format!("named.test:{port}")) + "early\n\n"));
    let mut server = listener.accept().unwrap().0;
    assert!(head(&client).starts_with("HTTP/1.1 200 "));
    assert_eq!(head(&server), "early\n\n");
    server.write_all(b"reply\n\n").unwrap();
    assert_eq!(head(&client), "reply\n\n");
    drop(proxy);
    assert_eq!((rest(&client), rest(&server)), Default::default());
    assert_eq!(Vec::from_iter(visits), [Visit { host: "named.test".into(), port, refused: None }]);
}

#[test]
fn a_plain_request_goes_to_the_checked_host_under_its_name() {
    let (listener, port) = listen();
    let (proxy, _visits) = start(router(&["named.test"], &["127.0.0.1"]));
    let client = send(
        &proxy,
        &format!(
            "POST http://named.test:{port}?q HTTP/1.1\r\nHost: other.test\r\nAccept: */*\r\n\
             Transfer-Encoding: chunked\r\n\r\n2;x\r\nab\r\n0\r\n\r\n"
        ),
    );
    let mut server = listener.accept().unwrap().0;
    let expected = format!(
        "POST /?q HTTP/1.1\r\nHost: named.test:{port}\r\nConnection: close\r\n\
         Transfer-Encoding: chunked\r\nAccept: */*\r\n\r\n2\r\nab\r\n0\r\n\r\n"
    );
    assert_eq!(head(&server) + &head(&server), expected);
    // Arrives while the reply is still open, as a stream of events must.
    let interim = "HTTP/1.1 100 Continue\r\n\r\n";
    write!(server, "{interim}HTTP/1.1 200 OK\r\nConnection: keep-alive\r\n\r\nevent\n\n").unwrap();
    assert_eq!(head(&client), interim);
    assert_eq!(head(&client), "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n");
    assert_eq!(head(&client), "event\n\n");
}

#[test]
fn a_second_request_never_reaches_the_hosts_own_proxy() {
    let (listener, port) = listen();
    let upstream = Matcher::builder().all(format!("http://me:word@127.0.0.1:{port}")).build_lossy();
    let (proxy, _visits) = start(Router { upstream, ..router(&[], &[]) });
    let requests = "PUT http://packages.test/a HTTP/1.1\r\nContent-Length: 2\r\n\r\nab\
                    GET http://other.test/ HTTP/1.1\r\n\r\n";
    drop(send(&proxy, requests));
    let expected = "PUT http://packages.test/a HTTP/1.1\r\nHost: packages.test\r\nConnection: close\r\n\
                    Content-Length: 2\r\nProxy-Authorization: Basic bWU6d29yZA==\r\n\r\nab";
    assert_eq!(rest(&listener.accept().unwrap().0), expected);

    for (reply, status) in [("200 OK", "200 "), ("407 Log in", "502 Patchlock: packages.test:443")]
    {
        let client = send(&proxy, &connect("packages.test:443"));
        let mut upstream = listener.accept().unwrap().0;
        assert!(head(&upstream).starts_with("CONNECT packages.test:443 HTTP/1.1\r\n"));
        write!(upstream, "HTTP/1.1 {reply}\r\n\r\n").unwrap();
        assert!(head(&client).starts_with(&format!("HTTP/1.1 {status}")));
    }
}

#[test]
fn refusals_name_the_setting_and_their_reports_are_bounded() {
    let (listener, port) = listen();
    let (proxy, visits) = start(router(&["named.test"], &["127.0.0.1"]));
    for number in (0..visits::MAX_VISITS + 5).chain([0]) {
        let answer = rest(&send(&proxy, &connect(&format!("h{number}.test:443"))));
        assert!(answer.starts_with("HTTP/1.1 403 "));
        assert!(answer.ends_with(&format!("--allow-host h{number}.test allows it\n")));
    }
    assert_eq!(
        visits.try_iter().filter(|visit| visit.refused.is_some()).count(),
        visits::MAX_VISITS
    );
    head(&send(&proxy, &connect(&format!("named.test:{port}"))));
    assert_eq!(visits.try_recv().unwrap().refused, None);
    drop(listener);
}

#[test]
fn an_endless_head_is_cut_off_and_a_crowd_waits_its_turn() {
    let (proxy, _visits) = start(router(&[], &[]));
    let mut endless = send(&proxy, "GET http://a.test/");
    io::copy(&mut io::repeat(b'a'), &mut endless).unwrap_err();

    let mut crowd: Vec<_> = (0..connections::MAX_CONNECTIONS).map(|_| send(&proxy, "")).collect();
    let mut late = send(&proxy, &connect("a.test:443"));
    late.set_read_timeout(Some(Duration::from_millis(100))).unwrap();
    assert_eq!(late.read(&mut [0]).unwrap_err().kind(), io::ErrorKind::WouldBlock);
    crowd.pop();
    late.set_read_timeout(None).unwrap();
    assert!(head(&late).starts_with("HTTP/1.1 403 "));
}
