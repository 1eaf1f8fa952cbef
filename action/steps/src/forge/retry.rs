//! When a request may be sent, and sent again.

use std::{
    thread::sleep,
    time::{Duration, Instant},
};

use reqwest::{Method, StatusCode};
use serde_json::Value;

use super::{Error, Forge, transport::Reply};

/// GitHub asks a client that makes "a large number" of writes to leave this much between them.
const BETWEEN_WRITES: Duration = Duration::from_secs(1);
/// As many as one step of the action makes. The first minute stays within GitHub's 80.
const UNPACED_WRITES: u32 = 4;

#[derive(Default)]
pub struct Pace {
    writes: u32,
    last: Option<Instant>,
}

impl Pace {
    fn wait(&self, now: Instant) -> Duration {
        match self.last {
            Some(last) if self.writes >= UNPACED_WRITES => {
                BETWEEN_WRITES.saturating_sub(now - last)
            }
            _ => Duration::ZERO,
        }
    }

    fn wrote(&mut self, now: Instant) {
        self.writes += 1;
        self.last = Some(now);
    }
}

pub fn pauses() -> impl Iterator<Item = Duration> {
    [1, 2, 4].into_iter().map(Duration::from_secs)
}

impl Forge {
    /// A rate-limited request was not carried out, so it is always repeated. After any other fault
    /// a POST is not: see [`Forge::create`].
    pub(super) fn send(
        &self,
        method: &Method,
        url: &str,
        body: Option<&Value>,
    ) -> Result<Reply, Error> {
        let (mut pauses, mut waited) = (pauses(), Duration::ZERO);
        loop {
            let error = match self.send_in_turn(method, url, body) {
                Ok(reply) if reply.status.is_success() => return Ok(reply),
                Ok(reply) => match rate_limit(&reply, waited) {
                    Some(wait) if wait > self.patience - waited => {
                        return Err(Error::RateLimited { seconds: wait.as_secs() });
                    }
                    Some(wait) => {
                        eprintln!("waiting {} s for the API's rate limit", wait.as_secs());
                        sleep(wait);
                        waited += wait;
                        continue;
                    }
                    None => refusal(method, url, &reply),
                },
                Err(error) => error,
            };
            match pauses.next() {
                Some(pause) if method != Method::POST && error.may_pass() => sleep(pause),
                _ => return Err(error),
            }
        }
    }

    fn send_in_turn(
        &self,
        method: &Method,
        url: &str,
        body: Option<&Value>,
    ) -> Result<Reply, Error> {
        if method == Method::GET {
            return self.transport.exchange(method, url, body);
        }
        let mut pace = self.pace.lock().unwrap();
        sleep(pace.wait(Instant::now()));
        let reply = self.transport.exchange(method, url, body);
        pace.wrote(Instant::now());
        reply
    }
}

fn rate_limit(reply: &Reply, waited: Duration) -> Option<Duration> {
    if !matches!(reply.status, StatusCode::FORBIDDEN | StatusCode::TOO_MANY_REQUESTS) {
        return None;
    }
    let number = |header| reply.header(header)?.parse::<u64>().ok();
    let until_reset = || {
        let now = jiff::Timestamp::now().as_second().unsigned_abs();
        let spent = number("x-ratelimit-remaining")? == 0;
        spent.then_some(number("x-ratelimit-reset")?.saturating_sub(now))
    };
    let unannounced = || {
        let limited = reply.status == StatusCode::TOO_MANY_REQUESTS
            || reply.message().to_lowercase().contains("rate limit");
        limited.then_some(waited.as_secs() + 60)
    };
    let seconds = number("retry-after").or_else(until_reset).or_else(unannounced)?;
    Some(Duration::from_secs(seconds.max(1)))
}

fn refusal(method: &Method, url: &str, reply: &Reply) -> Error {
    let request = format!("{method} {}", url.split('?').next().unwrap_or(url));
    Error::Refused { request, status: reply.status, message: reply.message() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_writes_go_at_once_and_the_rest_a_second_apart() {
        let (mut pace, mut now) = (Pace::default(), Instant::now());
        let waits = [0; 7].map(|_| {
            let wait = pace.wait(now + Duration::from_millis(300));
            now += wait;
            pace.wrote(now);
            wait.as_millis()
        });
        assert_eq!(waits, [0, 0, 0, 0, 700, 700, 700]);
    }
}
