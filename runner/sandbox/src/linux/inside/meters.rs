//! Holds a sandbox to its limits without cgroups, which an ordinary user cannot count on having.
//!
//! Counting what a sandbox uses is slow. The whole host's use is quick to read, and shows when a
//! count is worth making.

use std::io;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rustix::process::{Resource, Rlimit};

use super::shared::Shared;
use super::usage::Usage;
use crate::Limits;

const TICK: Duration = Duration::from_millis(20);
/// Counts that the host's use does not call for take at most a hundredth of a core.
const PAUSE_PER_COUNT: u32 = 100;
const LEAST_PAUSE: Duration = Duration::from_millis(500);

pub struct Meter {
    usage: Usage,
    shared: Arc<Shared>,
    last: Mutex<Reading>,
}

struct Reading {
    used: u64,
    on_host: i64,
    next_due: Instant,
}

impl Meter {
    /// It then checks on a thread of its own, for as long as the init lives.
    pub fn start(usage: Usage, shared: Arc<Shared>) -> io::Result<Arc<Self>> {
        let next_due = Instant::now() + LEAST_PAUSE;
        let last = Mutex::new(Reading { used: 0, on_host: usage.on_host(), next_due });
        let meter = Arc::new(Self { usage, shared, last });
        let watched = Arc::clone(&meter);
        std::thread::Builder::new().spawn(move || {
            loop {
                std::thread::sleep(TICK);
                watched.check();
            }
        })?;
        Ok(meter)
    }

    /// Ends the sandbox if it is over the limit.
    pub fn check(&self) {
        let (usage, setup) = (&self.usage, &self.shared.setup);
        // Whoever holds the lock is checking already.
        let Ok(mut last) = self.last.try_lock() else { return };
        let (limit, on_host, start) = (usage.limit(setup.limits), usage.on_host(), Instant::now());
        let growth = on_host.wrapping_sub(last.on_host);
        if growth.max(0) as u64 <= (limit - last.used) / 2 && start < last.next_due {
            return;
        }
        let used = usage.inside(setup).unwrap_or(last.used.saturating_add_signed(growth));
        if used > limit {
            self.shared.refusals.limit_exceeded(self.complaint(limit));
        }
        let next_due = Instant::now() + LEAST_PAUSE.max(start.elapsed() * PAUSE_PER_COUNT);
        *last = Reading { used, on_host, next_due };
    }

    fn complaint(&self, limit: u64) -> String {
        let was_lowered = limit < self.usage.limit(self.shared.setup.wanted_limits);
        let amount = match self.usage {
            Usage::Processes => format!("{limit} processes and threads"),
            Usage::Memory => format!("{} MiB of memory", limit >> 20),
            Usage::Disk(_) => format!("{} MiB of disk", limit >> 20),
        };
        let advice = match self.usage {
            Usage::Processes => "--max-processes sets the limit",
            Usage::Memory if was_lowered => "that is nearly all that the host has",
            Usage::Memory => "--max-memory sets the limit",
            Usage::Disk(_) if was_lowered => {
                "the disk is nearly full: free some space, or point TMPDIR at a larger one"
            }
            Usage::Disk(_) => "--max-disk sets the limit",
        };
        format!("the sandbox was stopped for using more than {amount}; {advice}")
    }
}

/// What the kernel enforces between two counts. `RLIMIT_NPROC` counts all the user's processes,
/// and does not bind root. A core limit of one byte keeps dumps from the host's crash handler.
pub fn backstops(limits: Limits) -> Vec<(Resource, Rlimit)> {
    let processes = 2 * u64::from(limits.processes) + u64::from(rustix::system::sysinfo().procs);
    let lower = |(resource, limit): (Resource, u64)| {
        let Rlimit { current, maximum } = rustix::process::getrlimit(resource);
        let maximum = limit.min(maximum.unwrap_or(limit));
        let current = current.filter(|_| resource != Resource::Core).unwrap_or(limit).min(maximum);
        (resource, Rlimit { current: Some(current), maximum: Some(maximum) })
    };
    let file_bytes = limits.disk_bytes.saturating_mul(2);
    let wanted =
        [(Resource::Nproc, processes + 1024), (Resource::Fsize, file_bytes), (Resource::Core, 1)];
    wanted.map(lower).into()
}
