//! The only code that talks to a model: wire protocols, the key, prices and the budget.
//!
//! The built-in agent holds a [`Conversation`]; an outside agent calls a [`Server`]. Both end in
//! `exchange`, which sends nothing that was not reserved for.
#![forbid(unsafe_code)]

mod conversation;
mod endpoint;
mod error;
mod exchange;
mod fault;
mod frames;
mod gateway;
mod ledger;
mod model;
mod prompt;
mod rates;
mod redact;
mod request;
mod reservation;
mod retry;
mod server;
mod wire;

pub use conversation::{Conversation, Reply, Stop, ToolCall, ToolResult, ToolSpec, Turn};
pub use error::Error;
pub use fault::causes;
pub use gateway::{Gateway, check};
pub use ledger::{Grant, Ledger};
pub use redact::redact_json;
pub use server::Server;
