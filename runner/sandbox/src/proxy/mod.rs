//! The one way out of a sandbox: an HTTP proxy that reaches allowed hosts and reports each.

mod connections;
mod destination;
mod message;
mod relay;
mod route;
mod rules;
#[cfg(test)]
mod tests;
mod variables;
mod visits;

use std::{
    ffi::OsString,
    io,
    net::TcpListener,
    sync::Arc,
    thread::{self, JoinHandle},
    time::Duration,
};

use connections::Connections;
use route::Router;
pub use rules::{InvalidHost, Rules};
pub use visits::Visit;
use visits::Visits;

/// The pause after a failed `accept`, as when descriptors have run out.
const ACCEPT_PAUSE: Duration = Duration::from_millis(20);

/// Dropping it cuts every connection; nothing is reported after that.
pub struct Proxy {
    shared: Arc<Shared>,
    port: u16,
    acceptor: Option<JoinHandle<()>>,
}

struct Shared {
    listener: TcpListener,
    router: Router,
    visits: Visits,
    connections: Arc<Connections>,
}

impl Proxy {
    /// Each host used or refused is reported once, before its client gets an answer.
    pub fn serve(
        listener: TcpListener,
        rules: Rules,
        report: impl Fn(Visit) + Send + 'static,
    ) -> io::Result<Self> {
        Self::start(listener, Router::on_this_host(rules), Visits::new(Box::new(report)))
    }

    fn start(listener: TcpListener, router: Router, visits: Visits) -> io::Result<Self> {
        listener.set_nonblocking(false)?;
        let port = listener.local_addr()?.port();
        let shared = Arc::new(Shared { listener, router, visits, connections: Arc::default() });
        let accepting = Arc::clone(&shared);
        let acceptor =
            thread::Builder::new().name("proxy".into()).spawn(move || accept(&accepting))?;
        Ok(Self { shared, port, acceptor: Some(acceptor) })
    }

    /// What to set on top of the `planned` variables, so that programs use this proxy.
    pub fn variables(&self, planned: &[(OsString, OsString)]) -> Vec<(OsString, OsString)> {
        variables::for_clients(&self.shared.router.rules, self.port, planned)
    }
}

fn accept(shared: &Arc<Shared>) {
    while let Some(slot) = shared.connections.admit() {
        match shared.listener.accept() {
            Ok((client, _)) => {
                let shared = Arc::clone(shared);
                // A client that cannot be served sees its connection close.
                thread::Builder::new().spawn(move || relay::serve(&shared, &slot, client)).ok();
            }
            // The listener was shut down.
            Err(error) if error.kind() == io::ErrorKind::InvalidInput => return,
            Err(_) => thread::sleep(ACCEPT_PAUSE),
        }
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.shared.visits.close();
        self.shared.connections.close();
        rustix::net::shutdown(&self.shared.listener, rustix::net::Shutdown::Both).ok();
        self.acceptor.take().map(JoinHandle::join);
    }
}
