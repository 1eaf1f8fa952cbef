//! The gateway as the built-in agent sees it: a conversation in, a reply out, retries included.

use std::{sync::Arc, time::Duration};

use patchlock_protocol::{ApiKey, Event, Failure, Limit, ModelChoice, Outcome, Provider, Wire};
use patchlock_scanner::Scanner;
use serde_json::Value;

use crate::{
    Conversation, Error, Ledger, Reply,
    endpoint::{BaseUrl, Endpoint},
    exchange::Exchange,
    fault::{Cause, Fault, Retry},
    model::Model,
    redact::Redactor,
    request::{Counts, Piece, Request},
    wire::{self, Dialect},
};

const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
/// A provider that asks for more is out of service, as far as one run is concerned.
pub(crate) const LONGEST_WAIT: Duration = Duration::from_secs(600);

#[derive(Clone)]
pub struct Gateway(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub model: Model,
    pub wire: Wire,
    pub dialect: &'static dyn Dialect,
    pub origin: Option<Provider>,
    pub endpoint: Endpoint,
    pub redactor: Redactor,
    pub ledger: Arc<dyn Ledger>,
    pub counts: Counts,
}

/// Whether the choice names a usable address and a model with a price.
pub fn check(choice: &ModelChoice) -> Result<(), Failure> {
    Model::choose(choice, BaseUrl::of(choice)?.owner()).map(drop)
}

impl Gateway {
    /// Checks the choice and the key. Sends nothing.
    pub fn new(
        choice: &ModelChoice,
        key: Option<ApiKey>,
        scanner: Arc<Scanner>,
        ledger: Arc<dyn Ledger>,
    ) -> Result<Self, Failure> {
        let base = BaseUrl::of(choice)?;
        let origin = base.owner();
        let model = Model::choose(choice, origin)?;
        let key = key.ok_or_else(|| missing_key(origin))?;
        let wire = choice.wire.unwrap_or(choice.provider.wire());
        Ok(Self(Arc::new(Shared {
            model,
            wire,
            dialect: wire::dialect(wire),
            origin,
            endpoint: Endpoint::new(base, wire, &key)?,
            redactor: Redactor::new(scanner, key),
            ledger,
            counts: Counts::default(),
        })))
    }

    pub fn model(&self) -> &str {
        &self.0.model.id
    }

    pub fn wire(&self) -> Wire {
        self.0.wire
    }

    /// The room for input: the context window less the output cap.
    pub fn context_tokens(&self) -> u64 {
        self.0.model.context - self.0.model.output_cap
    }

    pub async fn complete(&self, conversation: &Conversation) -> Result<Reply, Error> {
        let request = self.encode(conversation);
        let mut wasted_on = None;
        let mut attempts = 0;
        loop {
            let Fault { error, retry, response } = match self.attempt(&request).await {
                Ok(reply) => return Ok(reply),
                Err(fault) => fault,
            };
            attempts += 1;
            let Some((retry, wait)) = retry.and_then(|retry| Some((retry, wait(retry, attempts)?)))
            else {
                // A failed reply is charged in full: it, not the budget, is then the cause.
                let out_of_money = matches!(error, Error::Limit(Limit::Budget { .. }));
                return Err(wasted_on.filter(|_| out_of_money).unwrap_or(error));
            };
            self.announce_retry(&error, retry.cause, wait);
            // An HTTP error costs nothing.
            if response.is_none() {
                wasted_on = Some(error);
            }
            tokio::time::sleep(wait).await;
        }
    }

    pub(crate) fn announce_retry(&self, error: &Error, cause: Cause, wait: Duration) {
        self.0.ledger.event(Event::Retry {
            reason: error.cause(),
            wait_ms: wait.as_millis() as u64,
            rate_limited: cause == Cause::RateLimit,
        });
    }

    async fn attempt(&self, request: &Request) -> Result<Reply, Fault> {
        let mut exchange = Exchange::begin(self, request).await?;
        while exchange.next().await.is_some() {}
        exchange.finish()
    }

    fn encode(&self, conversation: &Conversation) -> Request {
        let Shared { dialect, redactor, origin, .. } = &*self.0;
        let piece = |mut value: Value| {
            redactor.redact(&mut value);
            Piece::new(&value, 0)
        };
        let opening = conversation.opening.get_or_init(|| {
            let opening = dialect.opening(conversation.system(), conversation.tools(), *origin);
            Request {
                fixed: opening
                    .fixed
                    .into_iter()
                    .map(|(name, value)| (name, piece(value)))
                    .collect(),
                history: opening.history.into_iter().map(piece).collect(),
                settings: opening.settings,
                stream: true,
                ..Request::default()
            }
        });
        let mut request = opening.clone();
        let mut previous = None;
        for entry in &conversation.entries {
            let encode = || dialect.items(&entry.turn, previous).into_iter().map(piece).collect();
            request.history.extend_from_slice(entry.encoded.get_or_init(encode));
            previous = Some(&entry.turn);
        }
        request
    }
}

/// `None` when it is time to give up.
fn wait(retry: Retry, attempts: u32) -> Option<Duration> {
    let most_attempts = match retry.cause {
        // Long enough for a limit by the minute to pass.
        Cause::RateLimit => 9,
        Cause::Server => 6,
        // Each of these may cost a whole reservation.
        Cause::Transport => 3,
    };
    // The jitter keeps the runs of a batch from coming back together.
    let backoff = (FIRST_WAIT * 2_u32.pow(attempts - 1)).min(LONGEST_BACKOFF);
    let wait = retry.after.unwrap_or_else(|| backoff.mul_f64(1.0 - fastrand::f64() / 4.0));
    (attempts < most_attempts && wait <= LONGEST_WAIT).then_some(wait)
}

fn missing_key(origin: Option<Provider>) -> Failure {
    let advice = match origin {
        Some(provider) => format!(
            "set PATCHLOCK_API_KEY (or {}) to your {} key, or pass --key-stdin. \
             --provider chooses another provider, and `patchlock demo` needs no key",
            provider.key_variable(),
            provider.name(),
        ),
        None => "set PATCHLOCK_API_KEY or pass --key-stdin. For a server that checks no key, \
                 use PATCHLOCK_API_KEY=none"
            .to_owned(),
    };
    Failure::new(Outcome::Authentication, format!("no API key: {advice}"))
}
