//! One module for each command.

mod apply;
mod batch;
mod demo;
mod doctor;
mod exec;
mod generate;
mod github;
mod init;
mod run;
mod scan_secrets;
mod show;
mod tool;
mod verify;
mod verify_release;

use std::process::ExitCode;

use patchlock_protocol::Failure;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Run a task in a sandbox and publish a scanned patch
    Run(Box<run::Args>),
    /// Print a bundle's outcome, cost, checks and diff
    Show(Box<show::Args>),
    /// Check a bundle's digests, signatures and patch, offline
    Verify(Box<verify::Args>),
    /// Apply a bundle's patch to a checkout
    Apply(Box<apply::Args>),
    /// Look for credentials in files, folders, diffs or standard input
    ScanSecrets(Box<scan_secrets::Args>),
    /// Run tasks over many repositories on one budget
    Batch(Box<batch::Args>),
    /// Write a configuration and workflows for a repository
    Init(Box<init::Args>),
    /// Show which sandbox this machine gives, and prove that it holds
    Doctor(Box<doctor::Args>),
    /// Watch a fix go from red to green, and a leak be withheld
    Demo(Box<demo::Args>),
    /// The steps of the GitHub Action
    Github(Box<github::Args>),
    /// Check a release binary's Sigstore provenance, offline
    VerifyRelease(Box<verify_release::Args>),
    /// Print shell completions, the man page or a JSON Schema
    Generate(Box<generate::Args>),
    /// The agent child, which `run` starts
    #[command(hide = true)]
    Exec(Box<exec::Args>),
    /// A file tool of the built-in agent, inside the sandbox
    #[command(hide = true)]
    Tool(Box<tool::Args>),
}

impl Command {
    pub fn run(self) -> Result<ExitCode, Failure> {
        match self {
            Self::Run(args) => run::run(*args),
            Self::Show(args) => show::run(*args),
            Self::Verify(args) => verify::run(*args),
            Self::Apply(args) => apply::run(*args),
            Self::ScanSecrets(args) => scan_secrets::run(*args),
            Self::Batch(args) => batch::run(*args),
            Self::Init(args) => init::run(*args),
            Self::Doctor(args) => doctor::run(*args),
            Self::Demo(args) => demo::run(*args),
            Self::Github(args) => github::run(*args),
            Self::VerifyRelease(args) => verify_release::run(*args),
            Self::Generate(args) => generate::run(*args),
            Self::Exec(args) => exec::run(*args),
            Self::Tool(args) => tool::run(*args),
        }
    }
}
