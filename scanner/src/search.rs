//! Runs every detector over a buffer, and again over all that can be decoded from it.

use std::ops::Range;

use crate::{
    Limit, Scanner,
    decode::{escapes, pairs, runs::Runs},
    detect::{
        self,
        formats::{Edges, Formats},
        known::Finders,
    },
    hit::{self, Hit},
    randomness, sieve,
};

const MAX_DEPTH: u32 = 32;

/// Bytes that may be decoded for each byte of input. This is what keeps the time linear.
const EFFORT: usize = 32;

/// Decoded text shorter than this is taken to be a payload, with junk on either side.
const PAYLOAD_BYTES: usize = 256;

pub fn search<'s>(scanner: &'s Scanner, text: &[u8]) -> Result<Vec<Hit<'s>>, Limit> {
    let (known, allowance) = (scanner.known.finders(text.len()), EFFORT * (text.len() + 4096));
    let mut search = Search { scanner, known, allowance, depth: 0 };
    search.layer(text, Edges::Checked).map(hit::resolve)
}

struct Search<'s> {
    scanner: &'s Scanner,
    known: Finders<'s>,
    allowance: usize,
    depth: u32,
}

impl<'s> Search<'s> {
    fn layer(&mut self, text: &[u8], edges: Edges) -> Result<Vec<Hit<'s>>, Limit> {
        let mut hits = Vec::new();
        self.known.find(text, &mut hits);
        self.scanner.custom.iter().for_each(|rule| rule.find(text, &mut hits));
        detect::at_keywords(text, &mut hits);

        let (formats, mut runs) = (Formats::new(text, edges), Runs::new(text));
        for word in sieve::words(text) {
            formats.find(word.clone(), &mut hits);
            if !randomness::has_noise(&text[word.clone()]) {
                continue;
            }
            detect::context::in_word(text, word.clone(), &mut hits);
            runs.decode(word, &mut |decoded, origin| {
                let edges =
                    if decoded.len() < PAYLOAD_BYTES { Edges::Ignored } else { Edges::Checked };
                self.deeper(decoded, edges, &|span| Some(origin(span)), &mut hits)
            })?;
        }
        for region in escapes::regions(text) {
            self.deeper(region.bytes(), edges, &|span| region.origin(span), &mut hits)?;
        }
        for plain in pairs::decode(text) {
            self.deeper(&plain.bytes, edges, &|span| Some(plain.origin(span)), &mut hits)?;
        }
        Ok(hits)
    }

    /// Adds the hits in `decoded` to `hits`, each at its `origin`.
    fn deeper(
        &mut self,
        decoded: &[u8],
        edges: Edges,
        origin: &dyn Fn(Range<usize>) -> Option<Range<usize>>,
        hits: &mut Vec<Hit<'s>>,
    ) -> Result<(), Limit> {
        let allowance = self.allowance.checked_sub(decoded.len());
        self.allowance = allowance.filter(|_| self.depth < MAX_DEPTH).ok_or(Limit::Nesting)?;
        self.depth += 1;
        let found = self.layer(decoded, edges)?;
        self.depth -= 1;
        hits.extend(found.into_iter().filter_map(|hit| hit.moved(origin)));
        Ok(())
    }
}
