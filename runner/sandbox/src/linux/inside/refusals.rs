//! Tells the user and the agent what was refused.

use std::collections::HashSet;
use std::sync::Mutex;

use rustix::process::Pid;

use super::advice::USE_TMPDIR;
use crate::Report;
use crate::linux::channel::Channel;
use crate::linux::wire::News;

/// A sandbox can be refused without end; this many of each list is enough to act on.
const MOST: usize = 64;
const MOST_FOR_A_COMMAND: usize = 6;
const LONGEST: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    what: String,
    advice: &'static str,
}

impl Refusal {
    pub fn new(what: String, advice: &'static str) -> Self {
        let printable = what.chars().map(|c| if c.is_control() { '?' } else { c });
        Self { what: printable.take(LONGEST).collect(), advice }
    }

    pub fn is_of_temporary_file(&self) -> bool {
        self.advice == USE_TMPDIR
    }
}

pub struct Refusals(Mutex<State>);

struct State {
    control: Channel,
    reported: HashSet<String>,
    /// By the session of the command that was refused.
    pending: Vec<(Pid, Refusal)>,
}

impl Refusals {
    pub fn new(control: Channel) -> Self {
        Self(Mutex::new(State { control, reported: HashSet::new(), pending: Vec::new() }))
    }

    /// Holds a refusal back until its command fails: healthy programs try many things in vain.
    pub fn note(&self, caller: Pid, refusal: Refusal) {
        let Ok(session) = rustix::process::getsid(Some(caller)) else { return };
        let (pending, entry) = (&mut self.0.lock().unwrap().pending, (session, refusal));
        if !pending.contains(&entry) {
            pending.drain(..pending.len().saturating_sub(MOST));
            pending.push(entry);
        }
    }

    /// The last refusals of a command that has ended.
    pub fn take(&self, command: Pid) -> Vec<Refusal> {
        let pending = &mut self.0.lock().unwrap().pending;
        let mut own: Vec<_> = pending.extract_if(.., |(session, _)| *session == command).collect();
        own.drain(own.len().saturating_sub(MOST_FOR_A_COMMAND)..)
            .map(|(_, refusal)| refusal)
            .collect()
    }

    /// Tells the user of those that are new, and gives the lines for a command's output.
    pub fn report(&self, refusals: &[Refusal]) -> String {
        let state = &mut *self.0.lock().unwrap();
        let mut lines = String::new();
        for Refusal { what, advice } in refusals.iter().take(MOST_FOR_A_COMMAND) {
            lines += &format!("patchlock: the sandbox refused {what}: {advice}\n");
            if state.reported.len() < MOST && state.reported.insert(what.clone()) {
                let report = Report::Refusal { what: what.clone(), advice: (*advice).into() };
                let _ = state.control.send(&News::Report(report), &[]);
            }
        }
        lines
    }

    /// Ends the init, and so the sandbox.
    pub fn limit_exceeded(&self, message: String) -> ! {
        let state = self.0.lock().unwrap();
        let _ = state.control.send(&News::Report(Report::LimitExceeded(message)), &[]);
        std::process::exit(0)
    }
}
