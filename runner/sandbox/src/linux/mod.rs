//! The Linux back end.
//!
//! `inside` is the code of the helper processes; the rest runs in the caller. They share only
//! the plain values in `wire`.

mod channel;
mod client;
mod complaints;
mod door;
mod files;
mod furnish;
mod helper;
mod host;
mod inside;
mod removal;
mod running;
mod scratch;
mod store;
#[allow(unsafe_code)]
mod sys;
mod view;
mod wire;

pub use client::{Child, Client};
pub use door::Door;
pub use inside::enter_if_helper;
pub use running::{Running, Signaller};
pub use scratch::Scratch;
pub use view::{View, probe};
