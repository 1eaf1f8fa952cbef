//! Spreads a long list over the cores, and keeps a short one on the calling thread.

use std::{
    panic::resume_unwind,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    thread,
};

use crate::Error;

/// Fewer files or folders than this do not pay for a thread.
const ITEMS_PER_THREAD: usize = 16;
/// Beyond this, threads mostly wait for each other inside the file system.
const MAX_THREADS: usize = 8;

/// Maps `items` in order. The calling thread works with `tools`, and each other with `more_tools()`.
pub fn map<'a, Tools, Item: Sync, Out: Send>(
    items: &'a [Item],
    tools: &mut Tools,
    more_tools: impl Fn() -> Tools + Sync,
    work: impl Fn(&mut Tools, &'a Item) -> Result<Out, Error> + Sync,
) -> Result<Vec<Out>, Error> {
    let wanted = (items.len() / ITEMS_PER_THREAD).min(MAX_THREADS);
    if wanted < 2 {
        return items.iter().map(|item| work(tools, item)).collect();
    }
    let threads = thread::available_parallelism().map_or(1, |cores| cores.get().min(wanted));
    let next = AtomicUsize::new(0);
    let drain = |tools: &mut Tools| -> Vec<_> {
        std::iter::repeat_with(|| next.fetch_add(1, Relaxed))
            .map_while(|position| Some((position, work(tools, items.get(position)?))))
            .collect()
    };
    let mut done = thread::scope(|scope| {
        let others: Vec<_> =
            (1..threads).map(|_| scope.spawn(|| drain(&mut more_tools()))).collect();
        let mut done = drain(tools);
        for other in others {
            done.extend(other.join().unwrap_or_else(|panic| resume_unwind(panic)));
        }
        done
    });
    done.sort_by_key(|(position, _)| *position);
    done.into_iter().map(|(_, out)| out).collect()
}
