//! Cuts input into overlapping windows, so that no credential is lost at a boundary.

use std::{borrow::Cow, mem, ops::Range};

/// How much of the input each window answers for.
const OWN: usize = 256 << 10;
/// What a window sees before that: the name of a value, in any encoding.
const LEAD: usize = 4 << 10;
/// What it sees after: the rest of a credential, in any encoding.
const TAIL: usize = 16 << 10;

pub struct Window {
    pub bytes: Vec<u8>,
    /// A hit belongs to the window in whose own part it starts.
    pub own: Range<usize>,
    pub last: bool,
}

impl Window {
    /// The bytes with a diff's line markers blanked, so that text runs on from line to line.
    pub fn without_markers(&self) -> Cow<'_, [u8]> {
        let Some((first, rest)) = self.bytes.split_first() else { return Cow::default() };
        let unmarked = self.bytes.iter().zip(rest).map(|(&previous, &byte)| {
            let marker = (previous == b'\n') & ((byte == b'+') | (byte == b'-'));
            // Both markers are a space plus their low four bits. A branch would not be vectorised.
            byte - u8::from(marker) * (byte & 0x0f)
        });
        [*first].into_iter().chain(unmarked).collect()
    }
}

#[derive(Default)]
pub struct Splitter {
    pub pending: Vec<u8>,
    /// How much of `pending` the last window answered for.
    lead: usize,
}

impl Splitter {
    /// How many more bytes make a whole window.
    pub fn wanted(&self) -> usize {
        self.lead + OWN + TAIL - self.pending.len()
    }

    /// Takes a window off the front. If bytes are still wanted, it is the last one.
    pub fn cut(&mut self) -> Window {
        let (start, last) = (self.lead, self.wanted() > 0);
        let bytes = mem::take(&mut self.pending);
        if last {
            return Window { own: start..bytes.len(), bytes, last };
        }
        // A diff's headers are read from whole lines.
        let middle = start + OWN / 2;
        let line_end = memchr::memrchr(b'\n', &bytes[middle..start + OWN]);
        let end = line_end.map_or(start + OWN, |newline| middle + newline + 1);
        self.lead = LEAD;
        self.pending.reserve_exact(LEAD + OWN + TAIL);
        self.pending.extend_from_slice(&bytes[end - LEAD..]);
        Window { bytes, own: start..end, last }
    }
}
