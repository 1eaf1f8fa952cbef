//! Runs every detector over a buffer, and again over all that can be decoded from it.

use crate::{
    Limit, Scanner,
    decode::{escapes, runs::Runs},
    detect::{
        self,
        formats::{Edges, Formats},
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
    let mut search = Search { scanner, allowance: EFFORT * (text.len() + 4096), depth: 0 };
    search.layer(text, Edges::Checked).map(hit::resolve)
}

struct Search<'s> {
    scanner: &'s Scanner,
    allowance: usize,
    depth: u32,
}

impl<'s> Search<'s> {
    fn layer(&mut self, text: &[u8], edges: Edges) -> Result<Vec<Hit<'s>>, Limit> {
        let mut hits = Vec::new();
        self.scanner.known.find(text, &mut hits);
        self.scanner.custom.iter().for_each(|rule| rule.find(text, &mut hits));
        detect::at_keywords(text, &mut hits);

        let (mut formats, mut runs) = (Formats::new(text, edges), Runs::new(text));
        for word in sieve::runs(text, sieve::is_word) {
            formats.find(word.clone(), &mut hits);
            if !randomness::has_noise(&text[word.clone()]) {
                continue;
            }
            detect::context::in_word(text, word.clone(), &mut hits);
            runs.decode(word, &mut |decoded, origin| {
                let edges =
                    if decoded.len() < PAYLOAD_BYTES { Edges::Ignored } else { Edges::Checked };
                for mut hit in self.deeper(decoded, edges)? {
                    hit.span = origin(hit.span);
                    hits.push(hit);
                }
                Ok(())
            })?;
        }

        for region in escapes::regions(text) {
            for mut hit in self.deeper(region.bytes(), edges)? {
                if let Some(span) = region.origin(hit.span.clone()) {
                    hit.span = span;
                    hits.push(hit);
                }
            }
        }
        Ok(hits)
    }

    fn deeper(&mut self, decoded: &[u8], edges: Edges) -> Result<Vec<Hit<'s>>, Limit> {
        let allowance = self.allowance.checked_sub(decoded.len());
        self.allowance = allowance.filter(|_| self.depth < MAX_DEPTH).ok_or(Limit::Nesting)?;
        self.depth += 1;
        let hits = self.layer(decoded, edges);
        self.depth -= 1;
        hits
    }
}
