//! Writes changes as a patch. The same changes always give the same bytes.

use std::ops::Range;

use bstr::{ByteSlice, ByteVec};
use gix::diff::blob::{Algorithm, Diff, InternedInput};

use super::quoted;
use crate::{FileChange, Side, parallel};

const CONTEXT: usize = 3;
/// How many equal lines the search sees on each side, to place a hunk where it reads best.
const MARGIN: usize = 100;
/// Finding a short diff takes up to the power 1.5 of the lines between the first and the last
/// difference. Beyond this many, that stretch is replaced as a whole.
const MAX_SEARCHED_LINES: usize = 1 << 20;

pub fn write(files: &[FileChange]) -> Vec<u8> {
    parallel::map(files, sections).concat()
}

/// A file that becomes a link, or the reverse, is deleted and then added.
fn sections(FileChange { path, old, new }: &FileChange) -> Vec<u8> {
    match (old.as_ref(), new.as_ref()) {
        (Some(old), Some(new)) if !old.mode.is_like(new.mode) => {
            [section(path, Some(old), None), section(path, None, Some(new))].concat()
        }
        (old, new) => section(path, old, new),
    }
}

fn section(path: &[u8], old: Option<&Side>, new: Option<&Side>) -> Vec<u8> {
    let (a, b) = (quoted("a/", path), quoted("b/", path));
    let mut out = [b"diff --git ", &a[..], b" ", &b[..], b"\n"].concat();
    out.push_str(modes_and_ids(old, new));
    let [before, after] = [old, new].map(|side| side.map_or(&[][..], |side| &side.bytes));
    if before == after {
        return out;
    }
    // The tab tells where a name with spaces ends.
    let ending = if path.contains(&b' ') { "\t\n" } else { "\n" };
    for (marker, side, name) in [("--- ", old, a), ("+++ ", new, b)] {
        out.push_str(marker);
        match side {
            Some(_) => out.push_str([&name, ending.as_bytes()].concat()),
            None => out.push_str("/dev/null\n"),
        }
    }
    let [before, after] = [before, after].map(|text| Vec::from_iter(text.lines_with_terminator()));
    write_hunks(&mut out, &before, &after);
    out
}

fn modes_and_ids(old: Option<&Side>, new: Option<&Side>) -> String {
    let none = |side: &Side| side.id.kind().null();
    match (old, new) {
        (None, Some(new)) => {
            format!("new file mode {}\nindex {}..{}\n", new.mode.octal(), none(new), new.id)
        }
        (Some(old), None) => {
            format!("deleted file mode {}\nindex {}..{}\n", old.mode.octal(), old.id, none(old))
        }
        (Some(old), Some(new)) if old.mode == new.mode => {
            format!("index {}..{} {}\n", old.id, new.id, old.mode.octal())
        }
        (Some(old), Some(new)) => {
            let modes = format!("old mode {}\nnew mode {}\n", old.mode.octal(), new.mode.octal());
            if old.id == new.id { modes } else { format!("{modes}index {}..{}\n", old.id, new.id) }
        }
        (None, None) => unreachable!("a change has a side"),
    }
}

/// Lines of the old file, and the lines of the new one that replace them.
struct Difference {
    old: Range<usize>,
    new: Range<usize>,
}

fn write_hunks(out: &mut Vec<u8>, before: &[&[u8]], after: &[&[u8]]) {
    let share_context = |a: &Difference, b: &Difference| b.old.start - a.old.end <= 2 * CONTEXT;
    for hunk in differences(before, after).chunk_by(share_context) {
        let (first, last) = (&hunk[0], &hunk[hunk.len() - 1]);
        let leading = CONTEXT.min(first.old.start);
        let trailing = CONTEXT.min(before.len() - last.old.end);
        let old = first.old.start - leading..last.old.end + trailing;
        let new = first.new.start - leading..last.new.end + trailing;
        out.push_str(format!("@@ -{} +{} @@\n", span(&old), span(&new)));
        let mut written = old.start;
        for difference in hunk {
            write_lines(out, b' ', &before[written..difference.old.start]);
            write_lines(out, b'-', &before[difference.old.clone()]);
            write_lines(out, b'+', &after[difference.new.clone()]);
            written = difference.old.end;
        }
        write_lines(out, b' ', &before[written..old.end]);
    }
}

fn write_lines(out: &mut Vec<u8>, sign: u8, lines: &[&[u8]]) {
    for line in lines {
        out.push(sign);
        out.push_str(line);
        if !line.ends_with(b"\n") {
            out.push_str("\n\\ No newline at end of file\n");
        }
    }
}

fn span(lines: &Range<usize>) -> String {
    match lines.len() {
        0 => format!("{},0", lines.start),
        1 => format!("{}", lines.end),
        count => format!("{},{count}", lines.start + 1),
    }
}

fn differences(before: &[&[u8]], after: &[&[u8]]) -> Vec<Difference> {
    let head = before.iter().zip(after).take_while(|(a, b)| a == b).count();
    let backwards = before[head..].iter().rev().zip(after[head..].iter().rev());
    let tail = backwards.take_while(|(a, b)| a == b).count();
    let (old, new) = (head..before.len() - tail, head..after.len() - tail);
    if old.len() + new.len() > MAX_SEARCHED_LINES {
        return vec![Difference { old, new }];
    }

    let (start, beyond) = (head.saturating_sub(MARGIN), tail.min(MARGIN));
    let mut input = InternedInput::default();
    input.reserve((old.end + beyond - start) as u32, (new.end + beyond - start) as u32);
    input.update_before(before[start..old.end + beyond].iter().copied());
    input.update_after(after[start..new.end + beyond].iter().copied());
    let mut diff = Diff::compute(Algorithm::Myers, &input);
    diff.postprocess_lines(&input);
    let in_file = |lines: Range<u32>| start + lines.start as usize..start + lines.end as usize;
    diff.hunks()
        .map(|hunk| Difference { old: in_file(hunk.before), new: in_file(hunk.after) })
        .collect()
}
