//! Reads a patch that may be hostile.
//!
//! The grammar is strict, so that no patch means one thing here and another to `git apply`: both
//! names of a section are the same, each header has one place, and nothing stands between sections.

use bstr::{BString, ByteSlice};

use super::{FilePatch, Hunk, Line, LineKind, quoted};
use crate::Mode;

/// Says where and what, but quotes nothing: the bytes have not been scanned.
#[derive(Debug, Eq, PartialEq, thiserror::Error)]
#[error("the patch is not one that Patchlock writes: expected {expected} on line {line}")]
pub struct Malformed {
    pub line: u64,
    pub expected: &'static str,
}

pub fn parse(patch: &[u8]) -> Result<Vec<FilePatch<'_>>, Malformed> {
    let mut reader = Reader { rest: patch, line: 0 };
    let mut files = Vec::new();
    while !reader.rest.is_empty() {
        files.push(reader.section()?);
    }
    Ok(files)
}

struct Reader<'a> {
    rest: &'a [u8],
    /// The number of the last line taken.
    line: u64,
}

impl<'a> Reader<'a> {
    /// The rest of the next line, if it starts with `prefix`.
    fn take(&mut self, prefix: &str) -> Option<&'a [u8]> {
        let rest = self.rest.strip_prefix(prefix.as_bytes())?;
        let end = rest.find_byte(b'\n')?;
        (self.rest, self.line) = (&rest[end + 1..], self.line + 1);
        Some(&rest[..end])
    }

    fn require(&mut self, prefix: &str, expected: &'static str) -> Result<&'a [u8], Malformed> {
        self.take(prefix).ok_or(Malformed { line: self.line + 1, expected })
    }

    fn expected(&self, expected: &'static str) -> Malformed {
        Malformed { line: self.line, expected }
    }

    fn section(&mut self) -> Result<FilePatch<'a>, Malformed> {
        let names = self.require("diff --git ", "`diff --git`")?;
        let path = path_named_twice(names).ok_or(self.expected("the same path twice"))?;
        let (old_mode, new_mode) = self.modes()?;
        let mut hunks = Vec::new();
        if let Some(old_name) = self.take("--- ") {
            self.check_name(old_name, old_mode.map(|_| ("a/", &path)))?;
            let new_name = self.require("+++ ", "`+++`")?;
            self.check_name(new_name, new_mode.map(|_| ("b/", &path)))?;
            while hunks.is_empty() || self.rest.starts_with(b"@@") {
                hunks.push(self.hunk()?);
            }
        } else if old_mode == new_mode {
            return Err(Malformed { line: self.line + 1, expected: "`---`" });
        }
        Ok(FilePatch { path, old_mode, new_mode, hunks })
    }

    fn modes(&mut self) -> Result<(Option<Mode>, Option<Mode>), Malformed> {
        let stated = if let Some(new) = self.take("new file mode ") {
            Some((None, Some(self.mode(new)?)))
        } else if let Some(old) = self.take("deleted file mode ") {
            Some((Some(self.mode(old)?), None))
        } else if let Some(old) = self.take("old mode ") {
            let old = self.mode(old)?;
            let new = self.require("new mode ", "`new mode`")?;
            let new = self.mode(new)?;
            if old == new || !old.is_like(new) {
                return Err(self.expected("a change of the executable bit"));
            }
            Some((Some(old), Some(new)))
        } else {
            None
        };
        let index = self.take("index ");
        let (ids, kept) = match index.and_then(|index| index.split_once_str(" ")) {
            Some((ids, mode)) => (Some(ids), Some(self.mode(mode)?)),
            None => (index, None),
        };
        match (stated, kept) {
            _ if !ids.is_none_or(are_two_ids) => Err(self.expected("two object ids")),
            (Some(modes), None) => Ok(modes),
            (None, Some(mode)) => Ok((Some(mode), Some(mode))),
            _ => Err(self.expected("the file's mode, once")),
        }
    }

    fn mode(&self, octal: &[u8]) -> Result<Mode, Malformed> {
        [Mode::File, Mode::Executable, Mode::Link, Mode::Submodule]
            .into_iter()
            .find(|mode| mode.octal().as_bytes() == octal)
            .ok_or(self.expected("a mode that git records"))
    }

    fn check_name(&self, name: &[u8], side: Option<(&str, &BString)>) -> Result<(), Malformed> {
        let agrees = match side {
            None => name == b"/dev/null",
            Some((prefix, path)) => {
                unquoted(name.strip_suffix(b"\t").unwrap_or(name), prefix).as_ref() == Some(path)
            }
        };
        agrees.then_some(()).ok_or(self.expected("the section's own path"))
    }

    fn hunk(&mut self) -> Result<Hunk<'a>, Malformed> {
        let header = self.require("@@ -", "`@@`")?;
        let [(old_start, old_count), (new_start, new_count)] =
            spans(header).ok_or(self.expected("a hunk's line numbers"))?;
        let mut old = old_start..old_start + old_count;
        let mut new = new_start..new_start + new_count;
        let mut lines = Vec::new();
        while !(old.is_empty() && new.is_empty()) {
            let (kind, sign) = match self.rest.first() {
                Some(b'-') => (LineKind::Removed, "-"),
                Some(b'+') => (LineKind::Added, "+"),
                _ => (LineKind::Context, " "),
            };
            let text = self.require(sign, "a line of the hunk")?.as_bstr();
            let surplus = || self.expected("as many lines as the hunk announces");
            let old =
                (kind != LineKind::Added).then(|| old.next().ok_or_else(surplus)).transpose()?;
            let new =
                (kind != LineKind::Removed).then(|| new.next().ok_or_else(surplus)).transpose()?;
            let newline = match self.take("\\ No newline at end of file") {
                None => true,
                Some(b"") if !text.is_empty() => false,
                Some(_) => return Err(self.expected("a last line without a newline")),
            };
            lines.push(Line { kind, text, newline, old, new });
        }
        if lines.iter().all(|line| line.kind == LineKind::Context) {
            return Err(self.expected("a hunk that changes something"));
        }
        Ok(Hunk { old_start, old_count, new_start, new_count, lines })
    }
}

fn are_two_ids(ids: &[u8]) -> bool {
    let is_id = |id: &[u8]| (4..=64).contains(&id.len()) && id.iter().all(u8::is_ascii_hexdigit);
    ids.split_once_str("..").is_some_and(|(old, new)| is_id(old) && is_id(new))
}

fn path_named_twice(names: &[u8]) -> Option<BString> {
    let (a, b) = names.split_at(names.len() / 2);
    let path = unquoted(a, "a/")?;
    (unquoted(b.strip_prefix(b" ")?, "b/")? == path).then_some(path)
}

/// A path has one spelling, so that no escape can hide a name from the scanner.
fn unquoted(name: &[u8], prefix: &str) -> Option<BString> {
    let (text, _) = gix::quote::ansi_c::undo(name.into()).ok()?;
    let path = text.strip_prefix(prefix.as_bytes())?;
    (quoted(prefix, path) == name && !path.contains(&0)).then(|| path.into())
}

/// The start and count of each side, out of `1,2 +1,3 @@`.
fn spans(header: &[u8]) -> Option<[(u64, u64); 2]> {
    let number = |digits: &[u8]| {
        digits.iter().all(u8::is_ascii_digit).then_some(())?;
        digits.to_str().ok()?.parse::<u32>().ok().map(u64::from)
    };
    let span = |span: &[u8]| {
        let (start, count) = span.split_once_str(",").unwrap_or((span, b"1"));
        Some((number(start)?, number(count)?)).filter(|&(start, count)| start > 0 || count == 0)
    };
    let (old, new) = header.split_once_str(" @@")?.0.split_once_str(" +")?;
    Some([span(old)?, span(new)?])
}
