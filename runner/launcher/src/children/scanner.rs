//! Both ends of the pipe to the `scan-secrets` child.
//!
//! The launcher sends the key, a line of [`Catalogue`], then for each patch a line with its length
//! and its bytes. The child answers each patch with one line.

use std::{
    io::{self, Read, Write},
    process::Command,
    sync::mpsc,
    thread,
    time::Duration,
};

use patchlock_proposal::Inspector;
use patchlock_protocol::{ApiKey, Failure};
use patchlock_scanner::{CustomRule, Finding, Options, Scanner};
use serde::{Deserialize, Serialize};
use signal_hook::consts::SIGKILL;

use super::{KeyHolder, receive, send, this_program};
use crate::owner::{Abort, Watch};

const MAX_LINE_BYTES: u64 = 8 << 20;
/// A hundred times what the largest patch needs.
const PATIENCE: Duration = Duration::from_secs(20);

/// What a run adds to the built-in rules, apart from the key.
#[derive(Default, Deserialize, Serialize)]
pub(crate) struct Catalogue {
    /// Credentials of MCP servers.
    pub known: Vec<String>,
    pub rules: Vec<CustomRule>,
    pub accepted: Vec<String>,
}

impl Catalogue {
    pub fn scanner(&self, key: Option<&ApiKey>) -> Result<Scanner, Failure> {
        let others = self.known.iter().map(String::as_str);
        let known = key.map(ApiKey::expose).into_iter().chain(others).collect();
        Scanner::new(Options { known, rules: self.rules.clone(), accepted: self.accepted.clone() })
            .map_err(Failure::usage)
    }
}

type Answer = Result<Vec<Finding>, String>;

pub(crate) struct ScannerChild {
    holder: KeyHolder,
    patience: Duration,
    failed: bool,
}

impl ScannerChild {
    pub fn start(key: Option<&ApiKey>, extra: &Catalogue, watch: &Watch) -> Result<Self, Abort> {
        let command = this_program(&["scan-secrets", "--key-stdin", "--serve"], &[]);
        Self::start_as(command, key, extra, watch)
    }

    fn start_as(
        command: Command,
        key: Option<&ApiKey>,
        extra: &Catalogue,
        watch: &Watch,
    ) -> Result<Self, Abort> {
        let mut holder = KeyHolder::start(command, key, watch)?;
        // A child that is already dead is noticed at the first patch.
        send(&mut holder.input, extra).ok();
        Ok(Self { holder, patience: PATIENCE, failed: false })
    }

    /// After a failure no patch can pass, so a repair would be money wasted.
    pub fn has_failed(&self) -> bool {
        self.failed
    }

    fn exchange(&mut self, patch: &[u8]) -> io::Result<Answer> {
        let kill = self.holder.signaller();
        let KeyHolder { input, output, .. } = &mut self.holder;
        thread::scope(|scope| {
            let (answered, answer) = mpsc::channel();
            scope.spawn(move || {
                let sent = send(input, &patch.len()).and_then(|()| input.write_all(patch));
                answered.send(sent.and_then(|()| receive(output, MAX_LINE_BYTES))).ok();
            });
            answer.recv_timeout(self.patience).unwrap_or_else(|_| {
                kill(SIGKILL);
                Err(io::Error::other("it did not answer in time"))
            })
        })
    }
}

impl Inspector for ScannerChild {
    fn inspect(&mut self, patch: &[u8]) -> Answer {
        self.exchange(patch).unwrap_or_else(|error| {
            self.failed = true;
            Err(format!("{error} ({})", self.holder.end()))
        })
    }
}

/// The child's end.
pub fn serve_scans() -> Result<(), Failure> {
    let key = ApiKey::receive().map_err(Failure::usage)?;
    let (mut input, mut output) = (io::stdin().lock(), io::stdout().lock());
    let extra: Catalogue = receive(&mut input, MAX_LINE_BYTES).map_err(Failure::usage)?;
    let scanner = extra.scanner(key.as_ref())?;
    while let Ok(length) = receive::<usize>(&mut input, MAX_LINE_BYTES) {
        let mut patch = vec![0; length];
        input.read_exact(&mut patch).map_err(Failure::usage)?;
        let answer: Answer = scanner.scan_patch(&patch).map_err(|error| error.to_string());
        send(&mut output, &answer).map_err(Failure::usage)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Owner;

    /// What the gate hears from a child that reads its input and then runs `script`.
    fn answer_of(script: &str, patience: Duration) -> Answer {
        let mut command = Command::new("bash");
        command.args(["-c", &format!("read key; read extra; read length; read patch; {script}")]);
        let watch = Owner::default().watch(Duration::from_secs(600));
        let mut child =
            ScannerChild::start_as(command, None, &Catalogue::default(), &watch).unwrap();
        child.patience = patience;
        child.inspect(b"+line\n")
    }

    #[test]
    fn only_a_whole_answer_counts_as_a_scan() {
        assert!(answer_of(r#"echo '{"Ok":[]}'"#, PATIENCE).unwrap().is_empty());
        for (script, fault) in [
            ("exit 0", "it ended without an answer"),
            (r#"printf '{"Ok":[]}'"#, "it ended without an answer"),
            ("echo clean", "its answer was not understood"),
            ("exec cat /dev/zero", "its answer was too long"),
        ] {
            let error = answer_of(script, PATIENCE).unwrap_err();
            assert!(error.starts_with(fault), "{script}: {error}");
        }
        let error = answer_of("exec sleep 600", Duration::from_millis(50)).unwrap_err();
        assert!(error.starts_with("it did not answer in time"), "{error}");
    }
}
