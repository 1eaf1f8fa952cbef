//! A file as the model sees it, and the way back to its real bytes.
//!
//! The model sees UTF-8 with `\n` endings, no byte order mark, and a placeholder for each secret.
//! Saving keeps the bytes of every line that it left alone, and translates the others back.

use std::{
    iter::Peekable,
    ops::Range,
    slice,
    time::{Duration, Instant},
};

use bstr::ByteSlice;
use similar::{Algorithm, DiffTag};

pub const BYTE_ORDER_MARK: &str = "\u{feff}";
const UNKNOWN: char = char::REPLACEMENT_CHARACTER;
/// After this, the diff gets coarser: more lines are translated, and fewer copied.
const DIFF_TIME: Duration = Duration::from_millis(500);

/// Where a secret is in the file's bytes, and its placeholder.
type Secret = (Range<usize>, String);

#[derive(Default)]
pub struct Document {
    bytes: Vec<u8>,
    secrets: Vec<Secret>,
    text: String,
    lines: Vec<Line>,
    is_utf8: bool,
}

/// A secret of several lines is part of one `Line`, so numbers can skip.
struct Line {
    number: usize,
    bytes: Range<usize>,
    text: Range<usize>,
}

impl Document {
    pub fn new(bytes: Vec<u8>, secrets: Vec<Secret>) -> Self {
        let (mut text, mut lines) = (String::with_capacity(bytes.len()), Vec::new());
        let mut secrets_ahead = secrets.iter().peekable();
        let (mut start, mut number) = (mark_length(&bytes), 1);
        while start < bytes.len() {
            let text_start = text.len();
            let end = show_line(&bytes, start, &mut secrets_ahead, &mut text);
            lines.push(Line { number, bytes: start..end, text: text_start..text.len() });
            number += memchr::memchr_iter(b'\n', &bytes[start..end]).count();
            start = end;
        }
        Self { is_utf8: bytes.is_utf8(), bytes, secrets, text, lines }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Each line with its ending, and its number in the real file.
    pub fn lines(&self) -> impl Iterator<Item = (usize, &str)> + Clone {
        self.lines.iter().map(|line| (line.number, &self.text[line.text.clone()]))
    }

    pub fn line_number_at(&self, text_offset: usize) -> usize {
        self.lines[self.lines.partition_point(|line| line.text.end <= text_offset)].number
    }

    /// The bytes of the file that the model would see as `text`. The error is for the model.
    pub fn saved_as(&self, text: &str) -> Result<Vec<u8>, String> {
        let mut saved = self.bytes[..mark_length(&self.bytes)].to_vec();
        let text = if saved.is_empty() { text } else { text.trim_start_matches(BYTE_ORDER_MARK) };
        let old: Vec<_> = self.lines().map(|(_, line)| line).collect();
        let new: Vec<_> = text.split_inclusive('\n').collect();
        let deadline = Some(Instant::now() + DIFF_TIME);
        for change in similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, deadline)
        {
            let (kind, old_lines, new_lines) = change.as_tag_tuple();
            let old_bytes = self.bytes_of(old_lines.clone());
            if kind == DiffTag::Equal {
                saved.extend(old_bytes);
                continue;
            }
            let mut block = new[new_lines].concat();
            if self.has_crlf_near(old_lines.start) {
                block = block.replace("\r\n", "\n").replace('\n', "\r\n");
            }
            saved.extend(self.with_secrets(&self.encoded(&block, old_bytes)?)?);
        }
        Ok(saved)
    }

    fn bytes_of(&self, lines: Range<usize>) -> &[u8] {
        if lines.is_empty() {
            return &[];
        }
        &self.bytes[self.lines[lines.start].bytes.start..self.lines[lines.end - 1].bytes.end]
    }

    /// Asks the line itself or, if it is the last and has no ending, the one before.
    fn has_crlf_near(&self, index: usize) -> bool {
        let lines = &self.lines[..self.lines.len().min(index + 1)];
        let mut upwards = lines.iter().rev().map(|line| &self.bytes[line.bytes.clone()]);
        upwards.find(|line| line.ends_with(b"\n")).is_some_and(|line| line.ends_with(b"\r\n"))
    }

    /// Puts back, in order, the bytes of the replaced lines that were not UTF-8.
    fn encoded(&self, block: &str, replaced: &[u8]) -> Result<Vec<u8>, String> {
        if self.is_utf8 || self.bytes.is_empty() || block.is_ascii() {
            return Ok(block.into());
        }
        let characters = replaced.char_indices();
        let unknown: Vec<_> = characters.filter(|&(_, _, shown)| shown == UNKNOWN).collect();
        let count = block.matches(UNKNOWN).count();
        let is_foreign = |c: char| !c.is_ascii() && c != UNKNOWN && !self.text.contains(c);
        if (count > 0 && count != unknown.len()) || block.contains(is_foreign) {
            return Err(format!(
                "Nothing was changed: the file is not UTF-8. Keep each {UNKNOWN} of the lines \
                 that you change and add only ASCII, or use `shell` with iconv."
            ));
        }
        let mut pieces = block.split(UNKNOWN);
        let mut bytes = Vec::from(pieces.next().unwrap_or_default());
        for (piece, (start, end, _)) in pieces.zip(unknown) {
            bytes.extend([&replaced[start..end], piece.as_bytes()].concat());
        }
        Ok(bytes)
    }

    fn with_secrets(&self, block: &[u8]) -> Result<Vec<u8>, String> {
        let (mut bytes, mut done) = (Vec::new(), 0);
        for place in patchlock_scanner::placeholders(block) {
            let placeholder = block[place.clone()].as_bstr();
            let mut values = (self.secrets.iter())
                .filter(|(_, shown)| shown.as_bytes() == placeholder)
                .map(|(secret, _)| &self.bytes[secret.clone()]);
            let Some(value) = values.next().filter(|first| values.all(|other| other == *first))
            else {
                return Err(format!(
                    "Nothing was changed: {placeholder} stands for no one value in this file, and \
                     a placeholder cannot be written. Leave the credential out."
                ));
            };
            bytes.extend([&block[done..place.start], value].concat());
            done = place.end;
        }
        bytes.extend(&block[done..]);
        // With other brackets it would be saved as text, in place of the value.
        let mut insides =
            self.secrets.iter().map(|(_, shown)| shown.trim_matches(|c: char| !c.is_ascii()));
        match insides.find(|inside| bytes.contains_str(inside)) {
            Some(inside) => {
                Err(format!("Nothing was changed: copy {inside:?} with its own brackets."))
            }
            None => Ok(bytes),
        }
    }
}

/// Adds the line at `start` to `text` as the model sees it, and says where it ends in `bytes`.
fn show_line(
    bytes: &[u8],
    start: usize,
    secrets: &mut Peekable<slice::Iter<Secret>>,
    text: &mut String,
) -> usize {
    let line_end = |from| bytes[from..].find_byte(b'\n').map_or(bytes.len(), |at| from + at + 1);
    let (mut done, mut end) = (start, line_end(start));
    while let Some((secret, placeholder)) = secrets.next_if(|(secret, _)| secret.start < end) {
        text.push_str(&bytes[done..secret.start.max(done)].to_str_lossy());
        text.push_str(placeholder);
        done = secret.end;
        if done >= end {
            end = line_end(done);
        }
    }
    text.push_str(&bytes[done..end].to_str_lossy());
    if text.ends_with("\r\n") {
        text.remove(text.len() - 2);
    }
    end
}

fn mark_length(bytes: &[u8]) -> usize {
    if bytes.starts_with(BYTE_ORDER_MARK.as_bytes()) { BYTE_ORDER_MARK.len() } else { 0 }
}

#[cfg(test)]
mod tests {
    use patchlock_scanner::Scanner;

    use super::*;

    /// Two invented tokens, each with a space on both sides.
    fn secrets() -> [String; 2] {
        let mut random = fastrand::Rng::with_seed(1);
        [(); 2].map(|()| {
            format!(" ghp_{} ", String::from_iter((0..36).map(|_| random.alphanumeric())))
        })
    }

    fn open(bytes: &[u8]) -> Document {
        Document::new(bytes.to_vec(), Scanner::default().redactions(bytes))
    }

    fn edited(bytes: &[u8], old: &str, new: &str) -> Result<bstr::BString, String> {
        let document = open(bytes);
        document.saved_as(&document.text().replace(old, new)).map(Into::into)
    }

    #[test]
    fn new_lines_end_like_their_neighbours() {
        assert_eq!(edited(b"a\r\nb", "b", "b\nc\n").unwrap(), "a\r\nb\r\nc\r\n");
        assert_eq!(edited(b"a\r\nb\nc\r\n", "b", "x\ny").unwrap(), "a\r\nx\ny\nc\r\n");
        assert_eq!(edited(b"a\r\n", "a", "x\r\ny").unwrap(), "x\r\ny\r\n");
    }

    #[test]
    fn what_another_encoding_could_not_hold_is_refused() {
        for (old, new) in [("caf", "thé caf"), ("caf", "\u{fffd}caf")] {
            assert!(edited(b"caf\xe9\n", old, new).unwrap_err().contains("not UTF-8"));
        }
    }

    #[test]
    fn secrets_follow_their_placeholders_when_lines_swap() {
        let [first, second] = secrets();
        let document = open(format!("a{first}\nb{second}\n").as_bytes());
        let lines: Vec<_> = document.lines().map(|(_, line)| line).collect();
        let saved = document.saved_as(&format!("x{}y{}", lines[1], lines[0])).unwrap();
        assert_eq!(saved.as_bstr(), format!("xb{second}\nya{first}\n"));
    }

    #[test]
    fn an_edit_changes_only_the_bytes_that_it_names() {
        let mut random = fastrand::Rng::with_seed(7);
        let [first, second] = secrets();
        let words: [&[u8]; 8] = [
            b"old",
            b" ",
            b"\xe9 ",
            b"\xe2\x82 ",
            "é\u{fffd}".as_bytes(),
            b"\r.",
            first.as_bytes(),
            second.as_bytes(),
        ];
        for _ in 0..500 {
            let mut file = Vec::from(random.choice(["", BYTE_ORDER_MARK]).unwrap());
            let ending = random.choice(["\n", "\r\n"]).unwrap();
            for line in 0..random.usize(1..8) {
                file.extend(format!("{}{line}", if line > 0 { ending } else { "" }).bytes());
                (0..random.usize(..5)).for_each(|_| file.extend(random.choice(words).unwrap()));
            }
            assert!(!open(&file).text().contains("ghp_"));
            assert_eq!(edited(&file, "old", "new").unwrap(), file.replace("old", "new").as_bstr());
        }
    }
}
