//! Spreads a long list over the cores, and keeps a short one on the calling thread.

use rayon::prelude::*;

/// Fewer files than this do not pay for starting the pool or for a hand-over, least of all in a
/// batch, where other runs may be keeping it busy.
const ITEMS_PER_THREAD: usize = 16;

/// Maps `items`, and keeps their order.
pub fn map<'a, Item: Sync, Out: Send>(
    items: &'a [Item],
    work: impl Fn(&'a Item) -> Out + Send + Sync,
) -> Vec<Out> {
    map_with(items, || (), |(), item| work(item))
}

/// As [`map`], for work that needs a state of its own on each thread.
pub(crate) fn map_with<'a, Item: Sync, State, Out: Send>(
    items: &'a [Item],
    new_state: impl Fn() -> State + Send + Sync,
    work: impl Fn(&mut State, &'a Item) -> Out + Send + Sync,
) -> Vec<Out> {
    if items.len() < 2 * ITEMS_PER_THREAD {
        let mut state = new_state();
        return items.iter().map(|item| work(&mut state, item)).collect();
    }
    items.par_iter().with_min_len(ITEMS_PER_THREAD).map_init(new_state, work).collect()
}
