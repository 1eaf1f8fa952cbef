//! Follows input line by line, to say which file and line a position is in.

use std::sync::Arc;

use bstr::ByteSlice;
use gix_quote::ansi_c;

use crate::sieve;

/// The lines that git writes between a file's `diff --git` and its first hunk.
const OTHER_HEADERS: &[&str] = &[
    "index ",
    "old mode ",
    "new mode ",
    "new file ",
    "deleted file ",
    "rename ",
    "copy ",
    "similarity ",
    "dissimilarity ",
    "Binary files ",
];

/// Whether `start`, the beginning of some input, holds the beginning of a unified diff.
pub fn is_diff(start: &[u8]) -> bool {
    start.starts_with(b"diff --git ")
        || start.find_iter("\n+++ ").any(|at| {
            let next_line = start[at + 1..].lines().nth(1);
            next_line.and_then(Hunk::parse).is_some()
        })
}

#[derive(Clone)]
pub struct Locator {
    /// How many lines of the input have begun.
    pub lines: u64,
    in_line: bool,
    diff: Option<Diff>,
}

/// A line of one of a diff's files.
pub struct Change<'a> {
    pub path: &'a str,
    pub line: u64,
    marker: u8,
}

impl Change<'_> {
    /// Whether the line is context, or is being removed.
    pub fn is_old(&self) -> bool {
        self.marker != b'+'
    }

    pub fn is_removed(&self) -> bool {
        self.marker == b'-'
    }
}

#[derive(Clone, Default)]
struct Diff {
    path: Option<Arc<str>>,
    hunk: Hunk,
    /// The current line's number in its file, and its marker. `None` in a header.
    line: Option<(u64, u8)>,
}

/// For each side, the next line's number and how many lines are left.
#[derive(Clone, Default)]
struct Hunk {
    old: (u64, u64),
    new: (u64, u64),
}

impl Locator {
    pub fn new(is_diff: bool) -> Self {
        Self { lines: 0, in_line: false, diff: is_diff.then(Diff::default) }
    }

    /// Passes over `bytes`, which end at the end of a line unless that line is very long.
    pub fn advance(&mut self, bytes: &[u8]) {
        let Some((&last, body)) = bytes.split_last() else { return };
        let first = (!self.in_line).then_some(0);
        match &mut self.diff {
            None => {
                self.lines += (first.iter().len() + memchr::memchr_iter(b'\n', body).count()) as u64
            }
            Some(diff) => {
                let newlines = sieve::positions(body, |_, byte, _| byte == b'\n');
                first.into_iter().chain(newlines.map(|newline| newline + 1)).for_each(|start| {
                    self.lines += 1;
                    diff.enter_line(&bytes[start..]);
                });
            }
        }
        self.in_line = last != b'\n';
    }

    /// The line that the last byte passed over is in, unless that lies between a diff's files.
    pub fn change(&self) -> Option<Change<'_>> {
        let diff = self.diff.as_ref()?;
        let (line, marker) = diff.line.unwrap_or((1, b'+'));
        Some(Change { path: diff.path.as_ref()?, line: line.max(1), marker })
    }
}

impl Diff {
    /// `rest` starts with the line, and is not empty.
    fn enter_line(&mut self, rest: &[u8]) {
        let take = |(next, left): &mut (u64, u64)| {
            *left -= 1;
            std::mem::replace(next, next.saturating_add(1))
        };
        let Hunk { old, new } = &mut self.hunk;
        // Counting is what tells a removed line `-- a/b` from a header.
        self.line = match rest[0] {
            b'+' if new.1 > 0 => Some((take(new), b'+')),
            b'-' if old.1 > 0 => Some((take(old), b'-')),
            b' ' | b'\n' | b'\r' if old.1 > 0 && new.1 > 0 => {
                take(old);
                Some((take(new), b' '))
            }
            b'\\' => self.line,
            _ => self.enter_header(rest.lines().next().unwrap_or_default()),
        };
    }

    fn enter_header(&mut self, line: &[u8]) -> Option<(u64, u8)> {
        if let Some(hunk) = Hunk::parse(line) {
            self.hunk = hunk;
            // Git repeats a line from further up after the numbers.
            return Some((self.hunk.new.0, b' '));
        }
        self.hunk = Hunk::default();
        if let Some(names) = line.strip_prefix(b"diff --git ") {
            let second = names.rfind(" \"b/").or(names.rfind(" b/")).unwrap_or(names.len() / 2);
            self.path = Some(file_name(names[second..].trim_start()));
        } else if let Some(name) = line.strip_prefix(b"+++ ").or(line.strip_prefix(b"--- ")) {
            if !name.starts_with(b"/dev/null") {
                self.path = Some(file_name(name));
            }
        } else if !sieve::starts_with_any(line, OTHER_HEADERS) {
            self.path = None;
        }
        None
    }
}

impl Hunk {
    fn parse(line: &[u8]) -> Option<Self> {
        let (sides, _) = line.strip_prefix(b"@@ -")?.split_once_str(" @@")?;
        let (old, new) = sides.to_str().ok()?.split_once(" +")?;
        let side = |text: &str| {
            let (first, count) = text.split_once(',').unwrap_or((text, "1"));
            Some((first.parse().ok()?, count.parse().ok()?))
        };
        Some(Self { old: side(old)?, new: side(new)? })
    }
}

/// A header's name without its quoting, its date and its `a/` or `b/`.
fn file_name(field: &[u8]) -> Arc<str> {
    const LONGEST_PATH: usize = 4096;
    let field = field.split_str("\t").next().unwrap_or_default();
    // Cutting a name short could leave a part of a credential that is no longer recognised.
    let field = if field.len() > LONGEST_PATH { b"(overlong name)" } else { field };
    let name = ansi_c::undo(field.as_bstr()).map_or(field.as_bstr().into(), |(name, _)| name);
    name.strip_prefix(b"a/").or(name.strip_prefix(b"b/")).unwrap_or(&name).to_str_lossy().into()
}
