//! The launcher and `exec` exchange these as JSON lines, after one line that holds the key.
//!
//! `Job` is answered by `Ready`; each `Work` by `Done`. `Failed` can replace either answer and is
//! the last message. The end of its input tells `exec` to exit.

use serde::{Deserialize, Serialize};

use crate::{Event, Failure, Job, Micros};

#[derive(Debug, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ToAgent {
    Job(Box<Job>),
    /// A sandbox is running. `feedback` says what was wrong with the last attempt; the processes
    /// and temporary files of that attempt are gone, and its edits are in place.
    Work {
        feedback: Option<String>,
    },
    Granted {
        id: u64,
        amount: Micros,
    },
    Refused {
        id: u64,
        limit: Limit,
    },
}

#[derive(Debug, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FromAgent {
    /// The job is valid, and nothing has been spent.
    Ready,
    Event(Event),
    /// One entry of the whole, redacted conversation.
    Transcript(serde_json::Value),
    /// Asks leave to send one request, a retry included. The grant lies between `least` and `most`,
    /// and may wait for other requests to settle. One that is never settled is charged in full.
    Reserve {
        id: u64,
        least: Micros,
        most: Micros,
    },
    Settle {
        id: u64,
        cost: Micros,
    },
    Done {
        answer: String,
    },
    Failed(Failure),
}

/// Why a request may not be sent.
#[derive(Clone, Copy, Debug, Deserialize, Serialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    #[error(
        "the budget of {budget} has {left} left, and the next request could cost {needed}; \
         raise --budget-usd"
    )]
    Budget { budget: Micros, left: Micros, needed: Micros },
    #[error("the cap of {cap} requests is reached; raise --max-requests")]
    Requests { cap: u32 },
}
