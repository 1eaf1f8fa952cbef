//! Scans one input of any size, on every core and in bounded memory.

use std::{
    io::{self, Read},
    num::NonZero,
    sync::{
        LazyLock, Mutex,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
};

use crate::{
    Error, Finding, Limit, Scanner,
    locate::{self, Change, Locator},
    sample,
    search::search,
    window::{Splitter, Window},
};

/// Reading is serial, so more threads than this only add memory.
const MAX_THREADS: usize = 12;

/// What to make of an input.
#[derive(Clone, Copy, PartialEq)]
pub enum Reading {
    /// Findings carry the input's own name and line.
    File,
    Diff,
    /// A diff, of which only headers and added lines are reported.
    Additions,
    DiffOrFile,
}

struct Scan<'a> {
    scanner: &'a Scanner,
    name: &'a str,
    reading: Reading,
    has_markers: bool,
    found: AtomicUsize,
}

struct Source<R> {
    /// `None` once it is exhausted, or the scan has failed.
    reader: Option<R>,
    splitter: Splitter,
}

pub fn threads() -> usize {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get));
    MAX_THREADS.min(*CORES)
}

impl Scanner {
    pub(crate) fn scan_input(
        &self,
        name: &str,
        reading: Reading,
        reader: impl Read + Send,
        size: usize,
    ) -> Result<Vec<Finding>, Error> {
        let mut source = Source { reader: Some(reader), splitter: Splitter::default() };
        // One byte more shows the end of the input without growing the buffer.
        source.splitter.pending.reserve_exact(source.splitter.wanted().min(size.saturating_add(1)));
        let first = source.next().map_err(|error| self.unreadable(name, error))?;
        let first = first.expect("even empty input has a window");

        let has_markers =
            matches!(reading, Reading::Diff | Reading::Additions) || locate::is_diff(&first.bytes);
        let scan = Scan { scanner: self, name, reading, has_markers, found: AtomicUsize::new(0) };
        let start = Locator::new(has_markers);
        if first.last {
            return scan.window(&first, start);
        }
        scan.in_parallel(first, source, start)
    }
}

impl<R: Read> Source<R> {
    fn next(&mut self) -> io::Result<Option<Window>> {
        let Some(mut reader) = self.reader.take() else { return Ok(None) };
        let wanted = self.splitter.wanted() as u64;
        reader.by_ref().take(wanted).read_to_end(&mut self.splitter.pending)?;
        let window = self.splitter.cut();
        self.reader = (!window.last).then_some(reader);
        Ok(Some(window))
    }
}

impl Scan<'_> {
    /// Threads take turns to read a window, and search their windows side by side.
    fn in_parallel(
        &self,
        first: Window,
        source: Source<impl Read + Send>,
        start: Locator,
    ) -> Result<Vec<Finding>, Error> {
        let shared = Mutex::new((Some(first), source, start));
        let lock = || shared.lock().expect("no thread panics");
        let take_window = || -> io::Result<Option<(Window, Locator)>> {
            let (first, source, locator) = &mut *lock();
            let window = if first.is_some() { first.take() } else { source.next()? };
            Ok(window.map(|window| {
                let start = locator.clone();
                locator.advance(&window.bytes[window.own.clone()]);
                (window, start)
            }))
        };
        let work = || {
            let unreadable = |error| self.scanner.unreadable(self.name, error);
            let mut findings = Vec::new();
            while let Some((window, start)) = take_window().map_err(unreadable)? {
                let stop_reading = |_: &Error| lock().1.reader = None;
                findings.extend(self.window(&window, start).inspect_err(stop_reading)?);
            }
            Ok(findings)
        };
        thread::scope(|scope| {
            // If the system has no thread to spare, this one does the work.
            let spawn = |_| thread::Builder::new().spawn_scoped(scope, work).ok();
            let helpers = Vec::from_iter((1..threads()).map_while(spawn));
            let mut findings = work()?;
            for helper in helpers {
                findings.extend(helper.join().expect("no thread panics")?);
            }
            Ok(findings)
        })
    }

    /// `locator` stands at the start of the window's own part.
    fn window(&self, window: &Window, mut locator: Locator) -> Result<Vec<Finding>, Error> {
        let Self { scanner, .. } = self;
        let over = |limit| Error::Limit { path: scanner.redact_text(self.name).into(), limit };
        let text = if self.has_markers { window.without_markers() } else { (&window.bytes).into() };
        let hits = search(scanner, &text).map_err(over)?;

        let own = &window.bytes[..window.own.end];
        let (mut findings, mut passed) = (Vec::new(), window.own.start);
        let (mut path, mut redacted_path) = (String::new(), String::new());
        for hit in hits.iter().filter(|hit| window.own.contains(&hit.span.start)) {
            if hit.span.start >= passed {
                let line_end = memchr::memchr(b'\n', &own[hit.span.start..]);
                let line_end = line_end.map_or(own.len(), |at| hit.span.start + at + 1);
                locator.advance(&own[passed..line_end]);
                passed = line_end;
            }
            let change = locator.change();
            let (file, line) = match &change {
                Some(change) if self.reading != Reading::File => (change.path, change.line),
                _ => (self.name, locator.lines),
            };
            if file != path {
                (path, redacted_path) = (file.into(), scanner.redact_text(file).into());
            }
            let fingerprint = hit.fingerprint(&redacted_path);
            let old = change.as_ref().is_some_and(Change::is_old)
                && !adds_to(&window.bytes[hit.span.clone()]);
            if !(scanner.accepts(hit, &fingerprint) || old && self.reading == Reading::Additions) {
                let removed = old
                    && self.reading != Reading::File
                    && change.as_ref().is_some_and(Change::is_removed);
                let level =
                    change.map_or(hit.level, |change| sample::level_in(change.path, hit, old));
                findings.push(Finding {
                    rule: hit.rule.into(),
                    path: redacted_path.clone(),
                    line,
                    fingerprint,
                    level,
                    removed,
                });
            }
        }
        if self.found.fetch_add(findings.len(), Ordering::Relaxed) + findings.len()
            > Limit::MAX_FINDINGS
        {
            return Err(over(Limit::Findings));
        }
        Ok(findings)
    }
}

/// Whether a credential that starts on an old line goes on over an added one.
fn adds_to(span: &[u8]) -> bool {
    memchr::memmem::find(span, b"\n+").is_some()
}
