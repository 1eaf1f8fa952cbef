//! Flags that several commands share.

use patchlock_launcher::{Secrets, Settings};
use patchlock_protocol::Failure;

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Output {
    /// For people
    #[default]
    Text,
    /// The result, as one JSON object
    Json,
    /// Each event and then the result, a JSON object a line
    Jsonl,
}

#[derive(clap::Args)]
pub struct OutputFlag {
    /// What to print on standard output
    #[arg(
        id = "output",
        long,
        value_enum,
        default_value_t,
        ignore_case = true,
        value_name = "FORMAT"
    )]
    pub format: Output,
}

#[derive(clap::Args)]
pub struct RunFlags {
    /// Read the key from standard input, in place of PATCHLOCK_API_KEY
    #[arg(long)]
    pub key_stdin: bool,
    #[command(flatten)]
    pub settings: Settings,
}

impl RunFlags {
    pub fn take_secrets(&self) -> Result<Secrets, Failure> {
        Secrets::take(self.key_stdin)
    }
}
