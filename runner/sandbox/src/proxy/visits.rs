//! Reports each host once, and no more of them than a person could read.

use std::{collections::HashSet, sync::Mutex};

use super::{destination::Destination, route::Refusal};

/// Of hosts used and of hosts refused, each: a flood of refusals cannot hide a use.
pub(super) const MAX_VISITS: usize = 200;

#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub struct Visit {
    pub host: String,
    pub port: u16,
    /// Why the host was not reached, and which setting changes that.
    pub refused: Option<String>,
}

/// Empty once the proxy has stopped.
pub(super) struct Visits(Mutex<Option<Log>>);

struct Log {
    report: Box<dyn Fn(Visit) + Send>,
    used: HashSet<Visit>,
    refused: HashSet<Visit>,
}

impl Visits {
    pub fn new(report: Box<dyn Fn(Visit) + Send>) -> Self {
        Self(Mutex::new(Some(Log { report, used: HashSet::new(), refused: HashSet::new() })))
    }

    /// Whether the visit is on record. A host whose use is not must not be used.
    pub fn record(&self, destination: &Destination, refusal: Option<&Refusal>) -> bool {
        let Some(log) = &mut *self.0.lock().unwrap() else { return false };
        let visit = Visit {
            host: destination.host.to_string(),
            port: destination.port,
            refused: refusal.map(Refusal::to_string),
        };
        let seen = if refusal.is_some() { &mut log.refused } else { &mut log.used };
        if seen.len() < MAX_VISITS && seen.insert(visit.clone()) {
            (log.report)(visit);
            return true;
        }
        seen.contains(&visit)
    }

    pub fn close(&self) {
        self.0.lock().unwrap().take();
    }
}
