//! The gateway as an outside agent sees it: the provider's API on loopback, for a token that is
//! good here alone. The agent is hostile, so nothing that it sends is passed on as it came.

mod admission;
mod body;
mod holdback;
mod policy;
mod relay;

use std::{
    convert::Infallible,
    io, mem,
    pin::pin,
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use futures_util::TryStreamExt;
use http::StatusCode;
use http_body_util::{BodyExt, Limited};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use patchlock_protocol::{Event, Failure};
use tokio::{
    net::{TcpListener, TcpStream},
    sync::{Notify, Semaphore},
    task::JoinSet,
};

use self::{
    admission::{Admission, Refusal},
    relay::Response,
};
use crate::{Error, Gateway, exchange::Exchange, request::Request};

const MAX_CONNECTIONS: usize = 256;
/// Requests whose bodies are in memory at once.
const MAX_PENDING: usize = 16;
const MAX_BODY_BYTES: usize = 16 << 20;
const READ_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_NOTICES: usize = 10;

pub struct Server(Arc<State>);

struct State {
    gateway: Arc<Gateway>,
    admission: Admission,
    pending: Semaphore,
    /// For the next request's body. The page faults of fresh memory cost as much as parsing it.
    spare_buffer: Mutex<Vec<u8>>,
    record: Mutex<Record>,
    halted: Notify,
}

#[derive(Default)]
struct Record {
    /// Ends the run. No request is admitted after it.
    fatal: Option<Failure>,
    /// How the latest request failed, if it did.
    latest: Option<Failure>,
    notices: Vec<String>,
}

impl Server {
    /// With `substitute_model`, a request for another model is served by the gateway's own.
    pub fn new(gateway: Arc<Gateway>, substitute_model: bool) -> Result<Self, Failure> {
        Ok(Self(Arc::new(State {
            admission: Admission::new(Arc::clone(&gateway), substitute_model)?,
            gateway,
            pending: Semaphore::new(MAX_PENDING),
            spare_buffer: Mutex::default(),
            record: Mutex::default(),
            halted: Notify::new(),
        })))
    }

    pub fn token(&self) -> &str {
        self.0.admission.token()
    }

    /// How the latest request failed, if it did: the likely reason for an agent that gave up.
    pub fn latest_failure(&self) -> Option<Failure> {
        self.0.record().latest.clone()
    }

    /// Serves until `agent` is done or the run has to end. Every request is settled by then.
    pub async fn serve<T>(
        &self,
        listener: std::net::TcpListener,
        agent: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let cannot_listen =
            |error: io::Error| Failure::internal(format!("the gateway cannot listen: {error}"));
        listener.set_nonblocking(true).map_err(cannot_listen)?;
        let listener = TcpListener::from_std(listener).map_err(cannot_listen)?;
        let mut agent = pin!(agent);
        let mut connections = JoinSet::new();
        let done = loop {
            let has_room = connections.len() < MAX_CONNECTIONS;
            tokio::select! {
                done = &mut agent => break done,
                () = self.0.halted.notified() => break Err(Failure::internal("the gateway halted")),
                Some(_) = connections.join_next() => {}
                accepted = listener.accept(), if has_room => match accepted {
                    Ok((stream, _)) => {
                        connections.spawn(Arc::clone(&self.0).converse(stream));
                    }
                    Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
                    Err(error) => break Err(cannot_listen(error)),
                },
            }
        };
        connections.shutdown().await;
        self.0.record().fatal.clone().map_or(done, Err)
    }
}

impl State {
    async fn converse(self: Arc<Self>, stream: TcpStream) {
        stream.set_nodelay(true).ok();
        let service = service_fn(|request| {
            let state = Arc::clone(&self);
            async move { Ok::<_, Infallible>(state.answer(request).await) }
        });
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(READ_TIMEOUT);
        // Events that are ready together leave in one write.
        http.writev(false);
        // A connection that the agent breaks is the agent's loss.
        http.serve_connection(TokioIo::new(stream), service).await.ok();
    }

    async fn answer(self: Arc<Self>, incoming: http::Request<Incoming>) -> Response {
        let (head, body) = incoming.into_parts();
        let route = match self.admission.route(&head) {
            Ok(route) => route,
            // Not worth a notice: agents probe for optional routes, and do well without them.
            Err(refusal) => return relay::error(refusal.status, &refusal.why),
        };
        let _pending = self.pending.acquire().await;
        let buffer = mem::take(&mut *self.spare_buffer.lock().expect("no holder panics"));
        let request = read(body, buffer).await.and_then(|body| {
            let request = self.admission.request(route, &head.headers, &body);
            *self.spare_buffer.lock().expect("no holder panics") = body;
            request
        });
        match request {
            Ok(request) => Arc::clone(&self).forward(request).await,
            Err(refusal) => self.refuse(&refusal),
        }
    }

    async fn forward(self: Arc<Self>, request: Request) -> Response {
        if let Some(fatal) = &self.record().fatal {
            return relay::error(StatusCode::BAD_REQUEST, &fatal.message);
        }
        match Exchange::begin(&self.gateway, request).await {
            Ok(exchange) => relay::reply(self, exchange).await,
            Err(fault) => relay::fault(&self, fault),
        }
    }

    fn refuse(&self, refusal: &Refusal) -> Response {
        let why = self.gateway.redactor.summary(&refusal.why);
        let text = format!("the gateway refused a request of the agent: {why}");
        let mut record = self.record();
        if record.notices.len() < MAX_NOTICES && !record.notices.contains(&text) {
            record.notices.push(text.clone());
            self.gateway.ledger.event(Event::Notice { text: text.clone() });
        }
        record.latest = Some(Failure::denied(text));
        relay::error(refusal.status, &why)
    }

    /// Notes how a request ended.
    fn note(&self, error: Option<Error>) {
        let is_fatal = error.as_ref().is_some_and(Error::is_fatal);
        let mut record = self.record();
        record.latest = error.map(Failure::from);
        if is_fatal && record.fatal.is_none() {
            record.fatal = record.latest.clone();
            self.halted.notify_one();
        }
    }

    fn record(&self) -> MutexGuard<'_, Record> {
        self.record.lock().expect("no holder panics")
    }
}

async fn read(body: Incoming, mut buffer: Vec<u8>) -> Result<Vec<u8>, Refusal> {
    buffer.clear();
    let chunks = Limited::new(body, MAX_BODY_BYTES).into_data_stream();
    let reading = chunks.map_ok(|chunk| buffer.extend_from_slice(&chunk)).try_collect();
    match tokio::time::timeout(READ_TIMEOUT, reading).await {
        Ok(Ok(())) => Ok(buffer),
        Ok(Err(error)) if error.is::<http_body_util::LengthLimitError>() => Err(Refusal {
            status: StatusCode::PAYLOAD_TOO_LARGE,
            why: format!("it is larger than {} MiB", MAX_BODY_BYTES >> 20),
        }),
        _ => Err("its body did not arrive".to_owned().into()),
    }
}
