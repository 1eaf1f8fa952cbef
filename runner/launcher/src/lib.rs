//! Key intake, the one owner of every child, and the pipeline from a task to a bundle.

mod budget;
mod children;
mod owner;
mod pipeline;
mod recorder;
mod secrets;
pub mod settings;
pub mod text;

pub use budget::Purse;
pub use children::scanner::serve_scans;
pub use owner::{Abort, Owner};
pub use pipeline::{InBatch, MAX_PROMPT_BYTES, Request, Task, check_settings, retest, run};
pub use recorder::Observer;
pub use secrets::{KEY_VARIABLE, Secrets};
pub use settings::{Approval, CONFIG_FILE, Settings, expand_home};
