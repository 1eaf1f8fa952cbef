//! When a request that failed is sent again.

use std::{sync::Arc, time::Duration};

use patchlock_protocol::{Event, Limit};

use crate::{Error, Gateway, Reply, exchange::Exchange, fault::Fault, request::Request};

const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
/// A provider that asks for more is out of service, as far as one run is concerned.
pub(crate) const LONGEST_WAIT: Duration = Duration::from_secs(600);

#[derive(Clone, Copy)]
pub(crate) struct Retry {
    pub cause: Cause,
    /// How long the provider asked to wait.
    pub after: Option<Duration>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Cause {
    RateLimit,
    Server,
    /// No connection, or one that broke.
    Transport,
}

impl Retry {
    pub fn event(self, error: &Error, wait: Duration) -> Event {
        Event::Retry {
            reason: error.cause(),
            wait_ms: wait.as_millis() as u64,
            rate_limited: self.cause == Cause::RateLimit,
        }
    }

    /// `None` when it is time to give up.
    fn wait(self, attempts: u32) -> Option<Duration> {
        let most_attempts = match self.cause {
            // Long enough for a limit by the minute to pass.
            Cause::RateLimit => 9,
            Cause::Server => 6,
            // Each of these may cost a whole reservation.
            Cause::Transport => 3,
        };
        // The jitter keeps the runs of a batch from coming back together.
        let backoff = (FIRST_WAIT * 2_u32.pow(attempts - 1)).min(LONGEST_BACKOFF);
        let wait = self.after.unwrap_or_else(|| backoff.mul_f64(1.0 - fastrand::f64() / 4.0));
        (attempts < most_attempts && wait <= LONGEST_WAIT).then_some(wait)
    }
}

/// Sends `request` until it is answered, or another attempt would not help.
pub(crate) async fn persist(gateway: &Arc<Gateway>, request: &Request) -> Result<Reply, Error> {
    let mut wasted_on = None;
    let mut attempts = 0;
    loop {
        let fault = match attempt(gateway, request).await {
            Ok(reply) => return Ok(reply),
            Err(fault) => fault,
        };
        // A failed reply is charged in full: it, not the budget, is then the cause.
        if let Error::Limit(Limit::Budget { .. }) = fault.error {
            return Err(wasted_on.unwrap_or(fault.error));
        }
        attempts += 1;
        let Some(retry) = fault.retry else { return Err(fault.error) };
        let Some(wait) = retry.wait(attempts) else { return Err(fault.error) };
        gateway.ledger.event(retry.event(&fault.error, wait));
        // An HTTP error costs nothing.
        if fault.response.is_none() {
            wasted_on = Some(fault.error);
        }
        tokio::time::sleep(wait).await;
    }
}

async fn attempt(gateway: &Arc<Gateway>, request: &Request) -> Result<Reply, Fault> {
    let mut exchange = Exchange::begin(gateway, request.clone()).await?;
    while exchange.next().await.is_some() {}
    exchange.finish()
}
