//! Finds and redacts credentials in bytes.
//!
//! Input is cut into overlapping windows, which threads search side by side. In a window, a sieve
//! picks out the long words, the detectors judge them, and whatever can be decoded is decoded and
//! searched again. Nothing in the input can switch any of this off.

#![forbid(unsafe_code)]

mod catalogue;
mod decode;
mod detect;
mod error;
mod finding;
mod hit;
mod locate;
mod randomness;
mod redact;
mod sample;
mod scanner;
mod search;
mod sieve;
mod stream;
mod tree;
mod window;

pub use catalogue::{CATALOGUE_VERSION, Rule, rules};
pub use detect::custom::CustomRule;
pub use error::{Error, Limit};
pub use finding::{Finding, Level};
pub use redact::{Redactor, placeholders};
pub use scanner::{Options, Scanner};
pub use tree::Ignored;
