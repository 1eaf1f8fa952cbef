//! The built-in agent, its tools, and outside agents.
//!
//! [`serve_launcher`] is the `exec` child, which holds the key and never touches the repository.
//! [`serve_files`] is its counterpart inside the sandbox, which touches files and holds nothing.
#![forbid(unsafe_code)]

mod answer;
mod builtin;
mod link;
mod outside;
mod prompt;
mod reporter;
mod session;
mod tools;
mod untrusted;

pub use session::serve_launcher;
pub use tools::serve_files;
