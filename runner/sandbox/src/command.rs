use std::os::fd::OwnedFd;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Program {
    /// A script for `bash -c`.
    Shell(String),
    /// A program on the sandbox's `PATH`, and its arguments.
    Argv(Vec<String>),
    /// Arguments for this very binary.
    Own(Vec<String>),
}

/// A program to start at the root of the view, in a session of its own.
#[derive(Debug)]
pub struct Command {
    pub program: Program,
    /// Added to the sandbox's variables.
    pub env: Vec<(String, String)>,
    /// `None` is empty input.
    pub stdin: Option<OwnedFd>,
    pub stdout: OwnedFd,
    pub stderr: OwnedFd,
    /// Gives it a home folder of its own, and keeps that, its environment and its memory from
    /// every other command.
    pub apart: bool,
}

impl Command {
    pub fn new(program: Program, stdout: impl Into<OwnedFd>, stderr: impl Into<OwnedFd>) -> Self {
        let (stdout, stderr) = (stdout.into(), stderr.into());
        Self { program, env: Vec::new(), stdin: None, stdout, stderr, apart: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exit {
    /// As a shell reports it: 128 plus the signal's number for a command that was killed.
    pub code: i32,
}
