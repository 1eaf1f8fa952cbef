//! Replaces blocking findings with placeholders, in text and in streams.

use std::{
    borrow::Cow,
    io::{self, Write},
    ops::Range,
};

use bstr::{ByteSlice, ByteVec};

use crate::{
    Level, Scanner,
    detect::custom::{MAX_ID_BYTES, is_id_byte},
    search::search,
    sieve,
    window::{Splitter, Window},
};

// A placeholder is `OPEN`, eight hex digits, a space, the rule and `CLOSE`.
const OPEN: &str = "\u{27e6}redacted ";
const CLOSE: &str = "\u{27e7}";
const TAG_DIGITS: usize = 8;

fn placeholder(fingerprint: &str, rule: &str) -> String {
    format!("{OPEN}{} {rule}{CLOSE}", &fingerprint[..TAG_DIGITS])
}

/// Where `bytes` holds redaction placeholders.
pub fn placeholders(bytes: &[u8]) -> impl Iterator<Item = Range<usize>> {
    bytes.find_iter(OPEN).filter_map(|start| {
        let (tag, rest) = bytes[start + OPEN.len()..].split_at_checked(TAG_DIGITS)?;
        let rest = rest.strip_prefix(b" ").filter(|_| tag.iter().all(u8::is_ascii_hexdigit))?;
        let rule = sieve::leading(sieve::after(rest, 0, MAX_ID_BYTES), is_id_byte);
        let rest = rest[rule..].strip_prefix(CLOSE.as_bytes())?;
        Some(start..bytes.len() - rest.len())
    })
}

/// Turns successive windows into what to replace, in positions from the start of the input.
#[derive(Default)]
struct Planner {
    splitter: Splitter,
    /// Where the next window's own part starts.
    position: usize,
    /// Where the last replacement ended.
    covered: usize,
}

impl Planner {
    /// Takes bytes off `input` until it is empty or a window is whole, and says whether one is.
    fn fill(&mut self, input: &mut &[u8]) -> bool {
        let (taken, rest) = input.split_at(self.splitter.wanted().min(input.len()));
        self.splitter.pending.extend_from_slice(taken);
        *input = rest;
        self.splitter.wanted() == 0
    }

    fn plan(&mut self, scanner: &Scanner, window: &Window) -> Vec<(Range<usize>, String)> {
        let Window { bytes, own, .. } = window;
        let text =
            if crate::locate::is_diff(bytes) { window.without_markers() } else { bytes.into() };
        let spans = match search(scanner, &text) {
            Ok(hits) => {
                let hits = hits
                    .into_iter()
                    .filter(|hit| hit.level == Level::Block && own.contains(&hit.span.start));
                let hits = hits.map(|hit| (hit.fingerprint(""), hit));
                let hits = hits.filter(|(fingerprint, hit)| !scanner.accepts(hit, fingerprint));
                hits.map(|(fingerprint, hit)| (hit.span, placeholder(&fingerprint, hit.rule)))
                    .collect()
            }
            Err(_) => {
                vec![(own.start..bytes.len(), placeholder(&"0".repeat(TAG_DIGITS), "unscannable"))]
            }
        };
        let mut plan = Vec::new();
        for (span, placeholder) in spans {
            let [start, end] = [span.start, span.end].map(|at| self.position + at - own.start);
            if end > self.covered {
                plan.push((start.max(self.covered)..end, placeholder));
                self.covered = end;
            }
        }
        self.position += own.len();
        plan
    }
}

impl Scanner {
    /// What [`Self::redact`] replaces, and with what: in order, and without overlap.
    pub fn redactions(&self, mut bytes: &[u8]) -> Vec<(Range<usize>, String)> {
        let (mut planner, mut plan) = (Planner::default(), Vec::new());
        loop {
            planner.fill(&mut bytes);
            let window = planner.splitter.cut();
            plan.extend(planner.plan(self, &window));
            if window.last {
                return plan;
            }
        }
    }

    /// What cannot be scanned is replaced too.
    pub fn redact<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        let plan = self.redactions(bytes);
        if plan.is_empty() {
            return bytes.into();
        }
        let (mut redacted, mut copied) = (Vec::with_capacity(bytes.len()), 0);
        for (span, placeholder) in plan {
            redacted.push_str(&bytes[copied..span.start]);
            redacted.push_str(placeholder);
            copied = span.end;
        }
        redacted.push_str(&bytes[copied..]);
        redacted.into()
    }

    pub fn redact_text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        match self.redact(text.as_bytes()) {
            Cow::Borrowed(_) => text.into(),
            Cow::Owned(bytes) => bytes.into_string_lossy().into(),
        }
    }

    pub fn redactor<W: Write>(&self, sink: W) -> Redactor<'_, W> {
        Redactor { scanner: self, planner: Planner::default(), sink }
    }
}

/// Redacts what is written through it, however the writes are cut.
///
/// It holds back up to a window of text, which only [`Self::finish`] releases.
pub struct Redactor<'s, W> {
    scanner: &'s Scanner,
    planner: Planner,
    sink: W,
}

impl<W: Write> Redactor<'_, W> {
    pub fn finish(mut self) -> io::Result<W> {
        self.release()?;
        self.sink.flush()?;
        Ok(self.sink)
    }

    fn release(&mut self) -> io::Result<()> {
        let window = self.planner.splitter.cut();
        let (own, start) = (&window.bytes[window.own.clone()], self.planner.position);
        let mut copied = self.planner.covered.saturating_sub(start);
        for (span, placeholder) in self.planner.plan(self.scanner, &window) {
            self.sink.write_all(own.get(copied..span.start - start).unwrap_or_default())?;
            self.sink.write_all(placeholder.as_bytes())?;
            copied = span.end - start;
        }
        self.sink.write_all(own.get(copied..).unwrap_or_default())
    }
}

impl<W: Write> Write for Redactor<'_, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut rest = bytes;
        while self.planner.fill(&mut rest) {
            self.release()?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.sink.flush()
    }
}
