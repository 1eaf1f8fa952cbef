//! The rules in `catalogue/`, as the build script compiled them.

mod gram;

use serde::Serialize;

use crate::{Level, sieve};

include!(concat!(env!("OUT_DIR"), "/catalogue.rs"));

/// A built-in rule, for listing.
#[derive(Debug, Serialize)]
pub struct Rule {
    pub id: &'static str,
    pub category: &'static str,
    /// The highest level that it reports.
    pub level: Level,
    /// `None` for a detector that reads syntax instead of matching a pattern.
    pub pattern: Option<&'static str>,
    /// Names of which one must come shortly before the value.
    pub near: &'static [&'static str],
}

impl Rule {
    pub(crate) const fn detector(id: &'static str) -> Self {
        Self { id, category: "detector", level: Level::Block, pattern: None, near: &[] }
    }
}

pub fn rules() -> impl Iterator<Item = &'static Rule> {
    RULES.iter().chain(crate::detect::RULES)
}

/// A run of `min` to `max` bytes of one alphabet.
pub struct Step {
    alphabet: u8,
    pub min: u16,
    max: u16,
}

impl Step {
    pub fn allows(&self, byte: u8) -> bool {
        ALPHABETS[usize::from(self.alphabet)][usize::from(byte / 64)] >> (byte % 64) & 1 == 1
    }
}

/// How many of `bytes` the steps take, if they all fit.
pub fn walk<'a>(steps: &[Step], bytes: impl Iterator<Item = &'a u8>) -> Option<usize> {
    let mut bytes = bytes.peekable();
    steps.iter().try_fold(0, |length, step| {
        let run = (0..step.max).map_while(|_| bytes.next_if(|&&byte| step.allows(byte))).count();
        (run >= step.min.into()).then_some(length + run)
    })
}

/// A credential that carries a fixed mark, usually a prefix.
pub struct Format {
    pub id: &'static str,
    pub level: Level,
    /// It ends in the base 62 CRC-32 of its body.
    pub crc32: bool,
    /// From the mark leftwards.
    pub before: &'static [Step],
    pub mark: &'static [u8],
    pub after: &'static [Step],
    gram_offset: u8,
}

/// Calls `visit` with each format whose mark is in `word`, and the mark's position.
pub fn for_each_mark(word: &[u8], mut visit: impl FnMut(&'static Format, usize)) {
    for (at, gram) in word.array_windows().map(|&gram| u32::from_le_bytes(gram)).enumerate() {
        let (slot, bits) = gram::slot(gram);
        if GRAM_FILTER[slot] & bits != bits {
            continue;
        }
        let first = GRAMS.partition_point(|&(listed, _)| listed < gram);
        for &(_, index) in GRAMS[first..].iter().take_while(|&&(listed, _)| listed == gram) {
            let format = &FORMATS[usize::from(index)];
            let start = at.checked_sub(format.gram_offset.into());
            if let Some(start) = start.filter(|&start| word[start..].starts_with(format.mark)) {
                visit(format, start);
            }
        }
    }
}

/// A service whose credentials have no mark, and are known by the name beside them.
pub struct Vendor {
    pub name: &'static str,
    shapes: &'static [(&'static str, &'static [Step])],
}

impl Vendor {
    /// The vendors whose name `letters`, all lower-case, begins with. The longest comes first.
    pub fn at_start_of(letters: &[u8]) -> impl Iterator<Item = &'static Self> {
        let alike = letters.first_chunk().map_or(0..0, |&[first, second]| {
            let initials = usize::from(first - b'a') * 26 + usize::from(second - b'a');
            VENDOR_STARTS[initials].into()..VENDOR_STARTS[initials + 1].into()
        });
        VENDORS[alike].iter().rev().filter(|vendor| sieve::starts_with(letters, vendor.name))
    }

    /// The rule for `value`, if it has the shape of one of this vendor's credentials.
    pub fn rule_for(&self, value: &[u8]) -> Option<&'static str> {
        let fits = |steps| walk(steps, value.iter()) == Some(value.len());
        self.shapes.iter().find(|(_, steps)| fits(steps)).map(|&(id, _)| id)
    }
}
