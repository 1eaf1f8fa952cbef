//! Credentials that carry a mark: the rules of `catalogue/marked.toml`.

use std::ops::Range;

use crate::{
    catalogue::{self, Format, Step, walk},
    decode::runs::is_base64,
    hit::{Evidence, Hit},
    randomness, sieve,
};

/// Whether a credential with a short mark must stand apart from its neighbours.
#[derive(Clone, Copy, PartialEq)]
pub enum Edges {
    Checked,
    Ignored,
}

pub struct Formats<'t> {
    text: &'t [u8],
    edges: Edges,
}

impl<'t> Formats<'t> {
    pub fn new(text: &'t [u8], edges: Edges) -> Self {
        Self { text, edges }
    }

    pub fn find(&self, word: Range<usize>, hits: &mut Vec<Hit<'_>>) {
        let mut last: Option<(&str, usize)> = None;
        catalogue::for_each_mark(&self.text[word.clone()], |format, at| {
            let at = word.start + at;
            let repeat = last.is_some_and(|(id, end)| id == format.id && at < end);
            if !repeat && let Some(span) = self.credential(format, at) {
                last = Some((format.id, span.end));
                let evidence = Evidence::Format { mark_length: format.mark.len() };
                hits.push(Hit::new(format.id, format.level, evidence, self.text, span));
            }
        });
    }

    fn credential(&self, format: &Format, at: usize) -> Option<Range<usize>> {
        let (text, body) = (self.text, at + format.mark.len());
        let least = |steps: &[Step]| steps.iter().map(|step| usize::from(step.min)).sum::<usize>();
        let (least_before, least_after) = (least(format.before), least(format.after));
        // No credential repeats its mark, and following each of a row of marks would be slow.
        let opening = sieve::after(text, body, least_after.min(32) + format.mark.len() - 1);
        if format.mark.len() >= 4
            && opening
                .windows(format.mark.len())
                .any(|bytes| bytes[0] == format.mark[0] && bytes == format.mark)
        {
            return None;
        }
        let start = at - walk(format.before, text[..at].iter().rev())?;
        let needs_room = self.edges == Edges::Checked && !is_unmistakable(format);
        if needs_room && continues_leftwards(text, start) {
            return None;
        }
        let end = body + walk(format.after, text[body..].iter())?;
        if format.crc32 && has_checksum(&text[body..end]) {
            return (!randomness::is_documented(&text[start..end])).then_some(start..end);
        }
        if needs_room && continues_rightwards(text, end) {
            return None;
        }

        // Only as much is judged as the format requires, so nothing appended can excuse it.
        let required = &text[at - least_before..body + least_after];
        let random = if least_before > least_after {
            sieve::before(text, at, least_before.min(64))
        } else {
            &text[body..end.min(body + least_after + sieve::LONG)]
        };
        let made_up = randomness::is_placeholder(required)
            || randomness::is_documented(&text[start..end])
            || randomness::is_filler(random)
            || randomness::is_wordy(random);
        (!made_up).then_some(start..end)
    }
}

/// Whether the mark is too long to turn up by chance, in a name or in encoded data.
fn is_unmistakable(format: &Format) -> bool {
    let punctuated = format.mark.iter().any(|byte| !byte.is_ascii_alphanumeric());
    format.crc32 || format.mark.len() >= if punctuated { 5 } else { 7 }
}

fn continues_leftwards(text: &[u8], start: usize) -> bool {
    match text[..start] {
        [.., b'\\', b'n' | b'r' | b't'] => false,
        [.., last] if last.is_ascii_alphanumeric() => true,
        [.., b'+' | b'/' | b'-' | b'_'] => {
            let lead = sieve::before(text, start, 24);
            let name =
                lead.len() > 1 && lead.ends_with(b"-") && lead[lead.len() - 2].is_ascii_lowercase();
            let blob = lead.len() == 24
                && lead.iter().all(|&byte| is_base64(byte))
                && !randomness::is_wordy(lead);
            name || blob
        }
        _ => false,
    }
}

fn continues_rightwards(text: &[u8], end: usize) -> bool {
    match text[end..] {
        [b'+' | b'/', ..] => {
            sieve::leading(sieve::after(text, end, 24), is_base64) == 24
                && !randomness::is_wordy(sieve::after(text, end, 24))
        }
        [next, ..] => next.is_ascii_alphanumeric(),
        [] => false,
    }
}

/// GitHub's and npm's tokens end in six base 62 digits: the CRC-32 of the rest of the body.
fn has_checksum(body: &[u8]) -> bool {
    let (random, digits) = body.split_at(body.len() - 6);
    let value = |digit: u8| match digit {
        b'0'..=b'9' => digit - b'0',
        b'A'..=b'Z' => digit - b'A' + 10,
        _ => digit - b'a' + 36,
    };
    digits.iter().fold(0, |sum, &digit| sum * 62 + u64::from(value(digit)))
        == u64::from(crc32fast::hash(random))
}
