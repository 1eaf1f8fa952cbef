//! Serves one client: a tunnel, or a single plain request.

use std::{
    io::{self, BufRead, BufReader, Write},
    net::{Shutdown, SocketAddr, TcpStream},
    sync::Arc,
    thread,
    time::Duration,
};

use super::{
    Shared,
    connections::Slot,
    message::{Request, closing, read_head, status},
    route::Refusal,
};

const HEAD_TIMEOUT: Duration = Duration::from_secs(30);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const BUFFER_BYTES: usize = 64 << 10;

pub(super) fn serve(shared: &Shared, slot: &Slot, client: TcpStream) -> io::Result<()> {
    let client = slot.hold(client)?;
    let mut from_client = BufReader::with_capacity(BUFFER_BYTES, &*client);
    client.set_read_timeout(Some(HEAD_TIMEOUT))?;
    let Some(request) = Request::parse(&read_head(&mut from_client)?) else {
        return answer(&client, 400, "expected CONNECT HOST:PORT or a request for an http:// URL");
    };
    client.set_read_timeout(None)?;

    let server = match open(shared, slot, &request) {
        Ok(server) => server,
        Err(refusal) => {
            shared.visits.record(&request.destination, Some(&refusal));
            let text = format!("{} was not reached: {refusal}", request.destination);
            return answer(&client, refusal.status(), &text);
        }
    };
    if request.plain.is_none() {
        (&*client).write_all(b"HTTP/1.1 200 Connection established\r\n\r\n")?;
    }
    thread::scope(|scope| {
        thread::Builder::new().spawn_scoped(scope, || send(&request, from_client, &server))?;
        let received = receive(&request, BufReader::with_capacity(BUFFER_BYTES, &*server), &client);
        // Ends `send`, whichever socket it waits on.
        server.shutdown(Shutdown::Both).ok();
        client.shutdown(Shutdown::Both).and(received)
    })
}

/// A connection that is ready for the client's own bytes.
fn open(shared: &Shared, slot: &Slot, request: &Request) -> Result<Arc<TcpStream>, Refusal> {
    let destination = &request.destination;
    let route = shared.router.route(request)?;
    let server = slot.hold(connect(&route.addresses)?)?;
    if let (None, Some(credentials)) = (&request.plain, &route.credentials) {
        let head =
            format!("CONNECT {destination} HTTP/1.1\r\nHost: {destination}\r\n{credentials}\r\n");
        (&*server).write_all(head.as_bytes())?;
        await_tunnel(&server)?;
    }
    if !shared.visits.record(destination, None) {
        return Err(Refusal::TooManyHosts);
    }
    if let Some(plain) = &request.plain {
        (&*server).write_all(&plain.head(destination, route.credentials.as_deref()))?;
    }
    Ok(server)
}

fn connect(addresses: &[SocketAddr]) -> io::Result<TcpStream> {
    let mut outcome = Err(io::ErrorKind::AddrNotAvailable.into());
    for address in addresses {
        outcome = outcome.or_else(|_| TcpStream::connect_timeout(address, CONNECT_TIMEOUT));
    }
    outcome
}

fn await_tunnel(proxy: &TcpStream) -> Result<(), Refusal> {
    proxy.set_read_timeout(Some(HEAD_TIMEOUT))?;
    // A byte at a time, so that what the far side says first stays in the socket.
    let head = read_head(&mut BufReader::with_capacity(1, proxy))?;
    proxy.set_read_timeout(None)?;
    match status(&head)? {
        200..300 => Ok(()),
        status => Err(Refusal::ByUpstream(status)),
    }
}

fn send(
    request: &Request,
    mut from_client: impl BufRead,
    mut server: &TcpStream,
) -> io::Result<()> {
    let sent = match &request.plain {
        None => pump(from_client, server),
        Some(plain) => (plain.copy_body(&mut from_client, &mut server))
            .and_then(|()| pump(from_client, io::sink())),
    };
    server.shutdown(Shutdown::Write).and(sent)
}

fn receive(
    request: &Request,
    mut from_server: impl BufRead,
    mut client: &TcpStream,
) -> io::Result<()> {
    // Interim replies, such as "100 Continue", come before the one that counts.
    let mut expects_head = request.plain.is_some();
    while expects_head {
        let head = read_head(&mut from_server)?;
        expects_head = (100..200).contains(&status(&head)?);
        client.write_all(&if expects_head { head } else { closing(&head) })?;
    }
    pump(from_server, client)
}

fn pump(mut source: impl BufRead, mut sink: impl Write) -> io::Result<()> {
    io::copy(&mut source, &mut sink).map(drop)
}

/// The text is the status line's too: that is all that most clients show of a failed tunnel.
fn answer(mut client: &TcpStream, status: u16, text: &str) -> io::Result<()> {
    let text = format!("Patchlock: {text}");
    let response = format!(
        "HTTP/1.1 {status} {text}\r\nContent-Type: text/plain\r\nContent-Length: {}\r\n\
         Connection: close\r\n\r\n{text}\n",
        text.len() + 1
    );
    client.write_all(response.as_bytes())
}
