//! Applies a section to the file it was made from: exactly, with no search and no fuzz.

use bstr::ByteSlice;

use super::{FilePatch, LineKind};
use crate::Side;

/// The section was made from another file, or git could place it elsewhere.
pub(crate) struct Misfit;

impl FilePatch<'_> {
    /// The bytes that this makes of `old`. `None` is a file that does not exist.
    pub(crate) fn apply_to(&self, old: Option<&Side>) -> Result<Vec<u8>, Misfit> {
        require(self.old_mode == old.map(|old| old.mode))?;
        let old = old.map_or(&[][..], |old| &old.bytes);
        let mut rest = old.lines_with_terminator().peekable();
        let added: usize = self.added().map(|line| line.text.len() + 1).sum();
        let mut new = NewFile { bytes: Vec::with_capacity(old.len() + added), lines: 0 };
        let mut read = 0;
        for hunk in &self.hunks {
            let lines_before = |start: u64, count| start - u64::from(count > 0);
            let unchanged = lines_before(hunk.old_start, hunk.old_count).checked_sub(read);
            for _ in 0..unchanged.ok_or(Misfit)? {
                new.push(rest.next().ok_or(Misfit)?, b"")?;
            }
            read = lines_before(hunk.old_start, hunk.old_count) + hunk.old_count;
            require(lines_before(hunk.new_start, hunk.new_count) == new.lines)?;
            // Git pins a hunk to the file's start if it says line 1, and to its end if no context follows.
            require(hunk.old_count > 0 || hunk.old_start == 0)?;
            for line in &hunk.lines {
                let ending: &[u8] = if line.newline { b"\n" } else { b"" };
                if line.kind != LineKind::Added {
                    let old_text = rest.next().and_then(|old| old.strip_suffix(ending));
                    require(old_text == Some(line.text))?;
                }
                if line.kind != LineKind::Removed {
                    new.push(line.text, ending)?;
                }
            }
            let ends_in_context =
                hunk.lines.last().is_some_and(|last| last.kind == LineKind::Context);
            require(ends_in_context || rest.peek().is_none())?;
        }
        rest.try_for_each(|line| new.push(line, b""))?;
        require(self.new_mode.is_some() || new.bytes.is_empty())?;
        Ok(new.bytes)
    }
}

struct NewFile {
    bytes: Vec<u8>,
    lines: u64,
}

impl NewFile {
    /// Nothing may follow a line without a newline: two harmless halves would join unscanned.
    fn push(&mut self, text: &[u8], ending: &[u8]) -> Result<(), Misfit> {
        require(self.bytes.last().is_none_or(|&last| last == b'\n'))?;
        self.bytes.extend(text);
        self.bytes.extend(ending);
        self.lines += 1;
        Ok(())
    }
}

fn require(holds: bool) -> Result<(), Misfit> {
    holds.then_some(()).ok_or(Misfit)
}
