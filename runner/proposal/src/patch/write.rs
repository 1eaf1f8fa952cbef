//! Writes changes as a patch. The same changes always give the same bytes.

use std::ops::Range;

use bstr::{ByteSlice, ByteVec};
use gix::{
    ObjectId,
    diff::blob::{Algorithm, Diff, Hunk, InternedInput, Token, sources::byte_lines},
};

use super::quoted;
use crate::{FileChange, Side, store::Leaf};

const CONTEXT: u32 = 3;
/// Finding a short diff takes up to the power 1.5 of the lines between the first and the last
/// difference. Beyond this many, that stretch is replaced as a whole.
const MAX_SEARCHED_LINES: usize = 1 << 20;

/// `leaves` are the old and the new side's.
pub fn write(file: &FileChange, leaves: [Option<Leaf>; 2]) -> Vec<u8> {
    let mut out = Vec::new();
    let none = ObjectId::null(leaves[0].or(leaves[1]).expect("a change has a side").id.kind());
    let ids = leaves.map(|leaf| leaf.map_or(none, |leaf| leaf.id));
    match (file.old.as_ref(), file.new.as_ref()) {
        (Some(old), Some(new)) if !old.mode.is_like(new.mode) => {
            section(&mut out, &file.path, Some(old), None, [ids[0], none]);
            section(&mut out, &file.path, None, Some(new), [none, ids[1]]);
        }
        (old, new) => section(&mut out, &file.path, old, new, ids),
    }
    out
}

fn section(
    out: &mut Vec<u8>,
    path: &[u8],
    old: Option<&Side>,
    new: Option<&Side>,
    ids: [ObjectId; 2],
) {
    let (a, b) = (quoted("a/", path), quoted("b/", path));
    out.extend([b"diff --git ", &a[..], b" ", &b[..], b"\n"].concat());
    let (modes, kept_mode) =
        match (old.map(|old| old.mode.octal()), new.map(|new| new.mode.octal())) {
            (Some(old), Some(new)) if old == new => (String::new(), format!(" {old}")),
            (Some(old), Some(new)) => (format!("old mode {old}\nnew mode {new}\n"), String::new()),
            (Some(old), None) => (format!("deleted file mode {old}\n"), String::new()),
            (None, Some(new)) => (format!("new file mode {new}\n"), String::new()),
            (None, None) => unreachable!("a change has a side"),
        };
    out.push_str(modes);
    if ids[0] != ids[1] {
        out.push_str(format!("index {}..{}{kept_mode}\n", ids[0], ids[1]));
    }
    let [before, after] = [old, new].map(|side| side.map_or(&[][..], |side| &side.bytes));
    if before == after {
        return;
    }
    for (marker, side, name) in [("--- ", old, a), ("+++ ", new, b)] {
        out.push_str(marker);
        out.push_str(if side.is_some() { &name[..] } else { b"/dev/null" });
        // The tab tells where a name with spaces ends.
        out.push_str(if side.is_some() && path.contains(&b' ') { "\t\n" } else { "\n" });
    }
    hunks(out, before, after);
}

fn hunks(out: &mut Vec<u8>, before: &[u8], after: &[u8]) {
    let input = InternedInput::new(byte_lines(before), byte_lines(after));
    let lines = |sign: u8, tokens: &[Token], range: Range<u32>, out: &mut Vec<u8>| {
        for &token in &tokens[range.start as usize..range.end as usize] {
            let line = input.interner[token];
            out.push(sign);
            out.push_str(line);
            if !line.ends_with_str("\n") {
                out.push_str("\n\\ No newline at end of file\n");
            }
        }
    };
    let differences = differences(&input);
    for group in differences.chunk_by(|a, b| b.before.start - a.before.end <= 2 * CONTEXT) {
        let (first, last) = (&group[0], &group[group.len() - 1]);
        let leading = first.before.start.min(CONTEXT);
        let trailing = (input.before.len() as u32 - last.before.end).min(CONTEXT);
        let old = first.before.start - leading..last.before.end + trailing;
        let new = first.after.start - leading..last.after.end + trailing;
        out.push_str(format!("@@ -{} +{} @@\n", span(&old), span(&new)));
        let mut written = old.start;
        for difference in group {
            lines(b' ', &input.before, written..difference.before.start, out);
            lines(b'-', &input.before, difference.before.clone(), out);
            lines(b'+', &input.after, difference.after.clone(), out);
            written = difference.before.end;
        }
        lines(b' ', &input.before, written..old.end, out);
    }
}

fn differences(input: &InternedInput<&[u8]>) -> Vec<Hunk> {
    let (before, after) = (&input.before, &input.after);
    let same = |(a, b): &(&Token, &Token)| a == b;
    let head = before.iter().zip(after).take_while(same).count();
    let tail = before[head..].iter().rev().zip(after[head..].iter().rev()).take_while(same).count();
    if before.len() + after.len() - 2 * (head + tail) > MAX_SEARCHED_LINES {
        let stretch = |lines: &[Token]| head as u32..(lines.len() - tail) as u32;
        return vec![Hunk { before: stretch(before), after: stretch(after) }];
    }
    let mut diff = Diff::compute(Algorithm::Myers, input);
    diff.postprocess_lines(input);
    diff.hunks().collect()
}

fn span(lines: &Range<u32>) -> String {
    match lines.len() {
        0 => format!("{},0", lines.start),
        1 => format!("{}", lines.end),
        count => format!("{},{count}", lines.start + 1),
    }
}
