//! Reads HTTP messages, and writes a request again in a form that can be read in only one way.

use std::io::{self, BufRead, Read, Write};

use super::destination::{Destination, parse_authority};

const MAX_HEAD_BYTES: u64 = 64 << 10;
const MAX_HEADERS: usize = 128;
const MAX_CHUNK_LINE_BYTES: u64 = 256;

/// Headers that concern this hop or the framing, which the proxy writes itself.
const REWRITTEN: [&str; 8] = [
    "host",
    "connection",
    "keep-alive",
    "upgrade",
    "proxy-connection",
    "proxy-authorization",
    "content-length",
    "transfer-encoding",
];

pub(super) struct Request {
    pub destination: Destination,
    /// `None` for `CONNECT`.
    pub plain: Option<Plain>,
}

pub(super) struct Plain {
    method: String,
    path: String,
    headers: Vec<u8>,
    body: Body,
}

enum Body {
    Absent,
    Sized(u64),
    Chunked,
}

/// Reads up to and including the first empty line.
pub(super) fn read_head(source: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let (mut head, mut source) = (Vec::new(), source.take(MAX_HEAD_BYTES));
    while !(head.ends_with(b"\n\r\n") || head.ends_with(b"\n\n")) {
        if source.read_until(b'\n', &mut head)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    Ok(head)
}

pub(super) fn status(reply_head: &[u8]) -> io::Result<u16> {
    let code = reply_head.split(u8::is_ascii_whitespace).nth(1).unwrap_or_default();
    String::from_utf8_lossy(code).parse().map_err(io::Error::other)
}

/// A reply's head that tells the client to send no further request, whatever the server says.
pub(super) fn closing(reply_head: &[u8]) -> Vec<u8> {
    let is_kept = |line: &&[u8]| {
        let line = line.trim_ascii().to_ascii_lowercase();
        let about_reuse = ["connection:", "keep-alive:", "proxy-connection:"];
        !line.is_empty() && !about_reuse.iter().any(|name| line.starts_with(name.as_bytes()))
    };
    let kept = reply_head.split_inclusive(|&byte| byte == b'\n').filter(is_kept);
    kept.flatten().chain(b"Connection: close\r\n\r\n").copied().collect()
}

impl Request {
    pub fn parse(head: &[u8]) -> Option<Self> {
        let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut request = httparse::Request::new(&mut headers);
        request.parse(head).ok().filter(httparse::Status::is_complete)?;
        let (method, target) = (request.method?, request.path?);
        if method == "CONNECT" {
            let (host, port) = parse_authority(target)?;
            return Some(Self { destination: Destination { host, port: port? }, plain: None });
        }
        let rest = target.strip_prefix("http://")?;
        let (authority, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        let (host, port) = parse_authority(authority)?;
        let plain = Plain {
            method: method.to_owned(),
            path: format!("/{}", path.strip_prefix('/').unwrap_or(path)),
            headers: passed_on(request.headers),
            body: Body::announced_by(request.headers)?,
        };
        Some(Self {
            destination: Destination { host, port: port.unwrap_or(80) },
            plain: Some(plain),
        })
    }
}

fn passed_on(headers: &[httparse::Header]) -> Vec<u8> {
    headers
        .iter()
        .filter(|header| !REWRITTEN.iter().any(|name| header.name.eq_ignore_ascii_case(name)))
        .flat_map(|header| [header.name.as_bytes(), b": ", header.value, b"\r\n"].concat())
        .collect()
}

impl Plain {
    /// `credentials` is `Some` on the way to another proxy, and holds the header lines for it.
    pub fn head(&self, destination: &Destination, credentials: Option<&str>) -> Vec<u8> {
        let Self { method, path, .. } = self;
        let host = match destination.port {
            80 => destination.host.to_string(),
            _ => destination.to_string(),
        };
        let origin = credentials.map(|_| format!("http://{host}")).unwrap_or_default();
        let framing = match self.body {
            Body::Absent => String::new(),
            Body::Sized(length) => format!("Content-Length: {length}\r\n"),
            Body::Chunked => "Transfer-Encoding: chunked\r\n".to_owned(),
        };
        let own = format!(
            "{method} {origin}{path} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n{framing}{}",
            credentials.unwrap_or_default()
        );
        [own.as_bytes(), &self.headers, b"\r\n"].concat()
    }

    /// Passes on this request's body and nothing after it: the host's own proxy would take what
    /// follows for a second request, to a host that nobody checked.
    pub fn copy_body(&self, source: &mut impl BufRead, sink: &mut impl Write) -> io::Result<()> {
        match self.body {
            Body::Absent => Ok(()),
            Body::Sized(length) => copy_exactly(length, source, sink),
            Body::Chunked => loop {
                let Ok(httparse::Status::Complete((_, length))) =
                    httparse::parse_chunk_size(&chunk_line(source)?)
                else {
                    return Err(io::ErrorKind::InvalidData.into());
                };
                sink.write_all(format!("{length:x}\r\n").as_bytes())?;
                copy_exactly(length, source, sink)?;
                sink.write_all(b"\r\n")?;
                if length == 0 {
                    return Ok(());
                }
                chunk_line(source)?;
            },
        }
    }
}

impl Body {
    /// `None` if the headers can be read in two ways.
    fn announced_by(headers: &[httparse::Header]) -> Option<Self> {
        let mut body = Self::Absent;
        for header in headers {
            let value = || str::from_utf8(header.value).ok();
            let announced = match header.name.to_ascii_lowercase().as_str() {
                "content-length" => Self::Sized(value()?.parse().ok()?),
                "transfer-encoding" => {
                    value()?.eq_ignore_ascii_case("chunked").then_some(Self::Chunked)?
                }
                _ => continue,
            };
            body = matches!(body, Self::Absent).then_some(announced)?;
        }
        Some(body)
    }
}

fn chunk_line(source: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    source.take(MAX_CHUNK_LINE_BYTES).read_until(b'\n', &mut line)?;
    Ok(line)
}

fn copy_exactly(length: u64, source: &mut impl Read, sink: &mut impl Write) -> io::Result<()> {
    let copied = io::copy(&mut source.take(length), sink)?;
    if copied == length { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}
