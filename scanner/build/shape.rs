//! Turns a rule's regular expression into runs of alphabets that match without backtracking.

use regex_syntax::hir::{Class, Hir, HirKind};

/// What `+` and `{n,}` stand for.
const LONGEST_RUN: u32 = 2048;

/// One bit for each byte value.
pub type Alphabet = [u64; 4];

#[derive(Clone, Copy)]
pub struct Step {
    pub alphabet: Alphabet,
    pub min: u32,
    pub max: u32,
}

impl Step {
    fn one_of(bytes: impl IntoIterator<Item = u8>) -> Self {
        let mut alphabet = Alphabet::default();
        bytes.into_iter().for_each(|byte| alphabet[usize::from(byte / 64)] |= 1 << (byte % 64));
        Self { alphabet, min: 1, max: 1 }
    }

    fn bytes(&self) -> Vec<u8> {
        (0..=255)
            .filter(|byte| self.alphabet[usize::from(byte / 64)] >> (byte % 64) & 1 == 1)
            .collect()
    }

    fn is_literal(&self) -> bool {
        self.min == 1 && self.max == 1 && self.bytes().len() == 1
    }

    /// Whether this run could swallow the start of `next`.
    fn swallows(&self, next: &Self) -> bool {
        self.min < self.max && self.alphabet.iter().zip(next.alphabet).any(|(a, b)| a & b != 0)
    }
}

#[derive(Clone, Default)]
pub struct Shape(pub Vec<Step>);

impl Shape {
    /// One shape for each way through the pattern's alternatives.
    pub fn parse(id: &str, pattern: &str) -> Vec<Self> {
        let mut parser = regex_syntax::ParserBuilder::new().unicode(false).build();
        let shapes = expand(&parser.parse(pattern).unwrap_or_else(|error| panic!("{id}: {error}")));
        for shape in &shapes {
            let (before, _, after) = shape.split_at_mark();
            let ambiguous = before.windows(2).any(|pair| pair[1].swallows(&pair[0]))
                || after.windows(2).any(|pair| pair[0].swallows(&pair[1]));
            assert!(!ambiguous, "{id}: a run of varying length overlaps what follows it");
        }
        shapes
    }

    /// The longest literal, and the steps on either side of it.
    pub fn split_at_mark(&self) -> (&[Step], Vec<u8>, &[Step]) {
        let length = |start: usize| self.0[start..].iter().take_while(|s| s.is_literal()).count();
        let start = (0..self.0.len()).rev().max_by_key(|&start| length(start)).unwrap();
        let (before, rest) = self.0.split_at(start);
        let (mark, after) = rest.split_at(length(start));
        (before, mark.iter().flat_map(Step::bytes).collect(), after)
    }
}

fn expand(hir: &Hir) -> Vec<Shape> {
    match hir.kind() {
        HirKind::Empty => vec![Shape::default()],
        HirKind::Literal(text) => vec![Shape(text.0.iter().map(|&b| Step::one_of([b])).collect())],
        // A few characters are alternatives, which keeps the mark of `gh[ou]_` whole.
        HirKind::Class(class) => match members(class) {
            few if few.len() <= 6 => few.iter().map(|&b| Shape(vec![Step::one_of([b])])).collect(),
            many => vec![Shape(vec![Step::one_of(many)])],
        },
        HirKind::Capture(group) => expand(&group.sub),
        HirKind::Alternation(choices) => choices.iter().flat_map(expand).collect(),
        HirKind::Concat(parts) => {
            parts.iter().map(expand).fold(vec![Shape::default()], |heads, tails| {
                let joined =
                    |head: &Shape, tail: &Shape| Shape([&head.0[..], &tail.0[..]].concat());
                heads
                    .iter()
                    .flat_map(|head| tails.iter().map(move |tail| joined(head, tail)))
                    .collect()
            })
        }
        HirKind::Repetition(repeat) => {
            let (min, max) = (repeat.min, repeat.max.unwrap_or(LONGEST_RUN));
            let bytes = match repeat.sub.kind() {
                HirKind::Class(class) => members(class),
                HirKind::Literal(text) if text.0.len() == 1 => text.0.to_vec(),
                _ if max == 1 => return [expand(&repeat.sub), vec![Shape::default()]].concat(),
                _ => panic!("{hir}: only an alphabet can be repeated"),
            };
            vec![Shape(vec![Step { min, max, ..Step::one_of(bytes) }])]
        }
        HirKind::Look(_) => panic!("the scanner checks boundaries itself"),
    }
}

fn members(class: &Class) -> Vec<u8> {
    let class = match class {
        Class::Bytes(class) => class.clone(),
        Class::Unicode(class) => class.to_byte_class().expect("patterns are ASCII"),
    };
    class.iter().flat_map(|range| range.start()..=range.end()).collect()
}

/// Every value of the four bytes that the prefilter looks for, and their offset in the mark.
pub fn grams(id: &str, mark: &[u8], after: &[Step]) -> (usize, Vec<u32>) {
    let offset = mark.len().saturating_sub(4);
    let mut grams = vec![mark[offset..].to_vec()];
    let following = after.iter().flat_map(|step| vec![step.bytes(); step.min as usize]);
    for choices in following.take(4 - grams[0].len()) {
        let longer =
            grams.iter().flat_map(|gram| choices.iter().map(|&b| [gram, &[b][..]].concat()));
        grams = longer.collect();
    }
    assert!(grams.len() <= 256 && grams[0].len() == 4, "{id}: too few fixed characters");
    (offset, grams.into_iter().map(|gram| u32::from_le_bytes(gram.try_into().unwrap())).collect())
}
