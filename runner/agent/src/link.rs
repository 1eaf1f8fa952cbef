//! This child's end of the pipes to the launcher, which keeps the ledger.

use std::{
    collections::HashMap,
    io::{self, Write},
    os::fd::AsFd,
    sync::{
        Mutex,
        atomic::{AtomicU64, Ordering},
    },
};

use futures_util::future::BoxFuture;
use patchlock_gateway::{Grant, Ledger};
use patchlock_protocol::{Event, FromAgent, Limit, Micros, ToAgent};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    net::unix::pipe,
    sync::{mpsc, oneshot},
};

type Verdict = Result<Grant, Limit>;

#[derive(Default)]
pub struct Link {
    next_id: AtomicU64,
    waiting: Mutex<HashMap<u64, oneshot::Sender<Verdict>>>,
}

impl Link {
    /// Reads standard input to its end. Answers to reservations go to whoever waits for them, and
    /// every other message to `orders`.
    pub async fn listen(&self, orders: &mpsc::UnboundedSender<ToAgent>) -> io::Result<()> {
        let input = pipe::Receiver::from_owned_fd(io::stdin().as_fd().try_clone_to_owned()?)?;
        let mut lines = BufReader::new(input).lines();
        while let Some(line) = lines.next_line().await? {
            // Serde's own text could quote a credential from the job.
            let message = serde_json::from_str(&line).map_err(|_| io::ErrorKind::InvalidData)?;
            match message {
                ToAgent::Granted { id, amount } => self.answer(id, Ok(Grant { id, amount })),
                ToAgent::Refused { id, limit } => self.answer(id, Err(limit)),
                order => drop(orders.send(order)),
            }
        }
        Ok(())
    }

    pub fn send(&self, message: &FromAgent) {
        let mut line = serde_json::to_vec(message).expect("messages have only text keys");
        line.push(b'\n');
        // If the launcher is gone, the end of our input stops us.
        io::stdout().lock().write_all(&line).ok();
    }

    fn answer(&self, id: u64, verdict: Verdict) {
        let waiter = self.waiting.lock().expect("no holder panics").remove(&id);
        if let Some(Err(Ok(unwanted))) = waiter.map(|waiter| waiter.send(verdict)) {
            self.settle(unwanted.id, Micros::ZERO);
        }
    }
}

impl Ledger for Link {
    fn reserve(&self, least: Micros, most: Micros) -> BoxFuture<'_, Verdict> {
        Box::pin(async move {
            let id = self.next_id.fetch_add(1, Ordering::Relaxed);
            let (waiter, verdict) = oneshot::channel();
            self.waiting.lock().expect("no holder panics").insert(id, waiter);
            self.send(&FromAgent::Reserve { id, least, most });
            verdict.await.expect("a waiter leaves the map only to be answered")
        })
    }

    fn settle(&self, id: u64, cost: Micros) {
        self.send(&FromAgent::Settle { id, cost });
    }

    fn event(&self, event: Event) {
        self.send(&FromAgent::Event(event));
    }
}
