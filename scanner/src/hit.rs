//! A detector's match in a buffer, before it has a path and a line.

use std::ops::Range;

use sha2::{Digest, Sha256};

use crate::{Level, randomness};

pub const FINGERPRINT_BYTES: usize = 16;

pub struct Hit<'s> {
    pub rule: &'s str,
    pub level: Level,
    pub evidence: Evidence,
    pub span: Range<usize>,
    /// It has no mark, yet is unlike what people make up for tests and manuals.
    pub convincing: bool,
    /// `None` for a value that someone could guess and check against its digest.
    digest: Option<[u8; 32]>,
}

/// Where hits overlap, the one with the strongest evidence names the finding.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
pub enum Evidence {
    Suspicion,
    Name,
    Vendor,
    Syntax,
    PublicFormat,
    Format { mark_length: usize },
    KeyBlock,
    Custom,
    Known,
}

impl<'s> Hit<'s> {
    pub fn new(
        rule: &'s str,
        level: Level,
        evidence: Evidence,
        text: &[u8],
        span: Range<usize>,
    ) -> Self {
        let value = &text[span.clone()];
        let digest = (evidence != Evidence::Known && randomness::is_unguessable(value))
            .then(|| Sha256::digest(value).into());
        let evidence = match (level, evidence) {
            (Level::Block, _) => evidence,
            (Level::Advise, Evidence::Format { .. }) => Evidence::PublicFormat,
            (Level::Advise, _) => Evidence::Suspicion,
        };
        Self { rule, level, evidence, span, convincing: false, digest }
    }

    pub fn moved(self, to: impl Fn(Range<usize>) -> Option<Range<usize>>) -> Option<Self> {
        Some(Self { span: to(self.span)?, ..self })
    }

    /// For a value that a person chose, however strong it looks.
    pub fn guessable(self) -> Self {
        Self { digest: None, ..self }
    }

    pub fn convincing(self, convincing: bool) -> Self {
        Self { convincing, ..self }
    }

    /// A public id excuses the same text, but not a longer secret that holds it.
    fn outranks(&self, other: &Self) -> bool {
        let holds = |outer: &Self, inner: &Self| {
            outer.level > inner.level && outer.span.len() > inner.span.len() + 4
        };
        holds(self, other) || (self.evidence > other.evidence && !holds(other, self))
    }

    /// Names a strong value wherever it is. A guessable one is named by its rule and file alone.
    pub fn fingerprint(&self, path: &str) -> String {
        let hasher = Sha256::new_with_prefix("patchlock fingerprint\0");
        let hasher = match self.digest {
            Some(digest) => hasher.chain_update(digest),
            None => hasher.chain_update(format!("{}\0{path}", self.rule)),
        };
        hex::encode(&hasher.finalize()[..FINGERPRINT_BYTES])
    }
}

/// Sorts the hits and keeps one for each credential, wide enough to redact all that was matched.
pub fn resolve(mut hits: Vec<Hit<'_>>) -> Vec<Hit<'_>> {
    hits.sort_by_key(|hit| (hit.span.start, std::cmp::Reverse(hit.evidence)));
    let mut kept: Vec<(Hit, Range<usize>)> = Vec::new();
    for hit in hits {
        // Overlap is judged on what a hit itself matched: a long, vague one must not merge two
        // credentials, of which one might be accepted.
        match kept.last_mut().filter(|(last, _)| hit.span.start < last.span.end) {
            Some((last, cover)) => {
                if hit.level == Level::Block {
                    cover.end = cover.end.max(hit.span.end);
                }
                if hit.outranks(last) {
                    if last.level != hit.level {
                        *cover = hit.span.clone();
                    }
                    *last = hit;
                }
            }
            None => {
                let cover = hit.span.clone();
                kept.push((hit, cover));
            }
        }
    }
    kept.into_iter().map(|(hit, span)| Hit { span, ..hit }).collect()
}
