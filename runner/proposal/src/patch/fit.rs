//! Applies a section to the file it was made from: exactly, with no search and no fuzz.

use bstr::ByteSlice;

use super::{FilePatch, LineKind};
use crate::Side;

/// The section was made from another file, or git could place it elsewhere.
pub(crate) struct Misfit;

impl FilePatch<'_> {
    /// What becomes of `old`. `None` is a file that does not exist.
    pub(crate) fn apply_to(&self, old: Option<&Side>) -> Result<Option<Side>, Misfit> {
        require(self.old_mode == old.map(|old| old.mode))?;
        let mut rest = old.map_or(&[][..], |old| &old.bytes).lines_with_terminator().peekable();
        let mut new = NewFile::default();
        let mut read = 0;
        for hunk in &self.hunks {
            let lines_before = |start: u64, count| start - u64::from(count > 0);
            let unchanged = lines_before(hunk.old_start, hunk.old_count).checked_sub(read);
            for _ in 0..unchanged.ok_or(Misfit)? {
                new.push(rest.next().ok_or(Misfit)?, false)?;
            }
            read = lines_before(hunk.old_start, hunk.old_count) + hunk.old_count;
            require(lines_before(hunk.new_start, hunk.new_count) == new.lines)?;
            // Git pins a hunk to the file's start if it says line 1, and to its end if no context follows.
            require(hunk.old_count > 0 || hunk.old_start == 0)?;
            for line in &hunk.lines {
                if line.kind != LineKind::Added {
                    let ending: &[u8] = if line.newline { b"\n" } else { b"" };
                    require(
                        rest.next().and_then(|old| old.strip_suffix(ending)) == Some(line.text),
                    )?;
                }
                if line.kind != LineKind::Removed {
                    new.push(line.text, line.newline)?;
                }
            }
            let ends_in_context =
                hunk.lines.last().is_some_and(|last| last.kind == LineKind::Context);
            require(ends_in_context || rest.peek().is_none())?;
        }
        rest.try_for_each(|line| new.push(line, false))?;
        require(self.new_mode.is_some() || new.bytes.is_empty())?;
        Ok(self.new_mode.map(|mode| Side { mode, bytes: new.bytes }))
    }
}

#[derive(Default)]
struct NewFile {
    bytes: Vec<u8>,
    lines: u64,
}

impl NewFile {
    /// Nothing may follow a line without a newline: two harmless halves would join unscanned.
    fn push(&mut self, text: &[u8], add_newline: bool) -> Result<(), Misfit> {
        require(self.bytes.last().is_none_or(|&last| last == b'\n'))?;
        self.bytes.extend(text);
        self.bytes.extend(add_newline.then_some(b'\n'));
        self.lines += 1;
        Ok(())
    }
}

fn require(holds: bool) -> Result<(), Misfit> {
    holds.then_some(()).ok_or(Misfit)
}
