//! Spreads a long list over the cores, and keeps a short one on the calling thread.

use rayon::prelude::*;

/// Fewer files or folders than this do not pay for a hand-over, least of all in a batch, where
/// other runs may be keeping the pool busy.
const ITEMS_PER_THREAD: usize = 16;

pub fn in_parallel<Item: Sync>(items: &[Item]) -> impl IndexedParallelIterator<Item = &Item> {
    items.par_iter().with_min_len(ITEMS_PER_THREAD)
}
