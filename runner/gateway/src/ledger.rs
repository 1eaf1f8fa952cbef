//! Who says whether a request may be sent.

use futures_util::future::BoxFuture;
use patchlock_protocol::{Event, Limit, Micros};

/// Leave to send one request that costs at most `amount`.
#[derive(Clone, Copy, Debug)]
pub struct Grant {
    pub id: u64,
    pub amount: Micros,
}

pub trait Ledger: Send + Sync {
    /// Grants between `least` and `most`. A grant that is never settled is charged in full.
    fn reserve(&self, least: Micros, most: Micros) -> BoxFuture<'_, Result<Grant, Limit>>;

    fn settle(&self, id: u64, cost: Micros);

    fn event(&self, event: Event);
}
