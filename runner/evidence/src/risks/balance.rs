//! What a patch really gains and loses, once all that stayed or only moved is taken away.

use std::{collections::HashMap, hash::Hash};

use super::source::{Change, Source};

/// Something that a rule saw in a file. Two facts with one key are the same thing.
pub struct Fact<K, D = ()> {
    pub key: K,
    pub line: Option<u64>,
    /// Whatever else the rule wants to know of it.
    pub data: D,
}

pub type Found<'a, K, D> = Vec<(&'a Source<'a>, Fact<K, D>)>;

pub struct Balance<'a, K, D> {
    pub lost: Found<'a, K, D>,
    pub gained: Found<'a, K, D>,
}

impl<K> Fact<K> {
    pub fn new(key: K, line: impl Into<Option<u64>>) -> Self {
        Self { key, line: line.into(), data: () }
    }
}

pub fn balance<'a, K: Eq + Hash, D>(
    changes: &'a [Change<'a>],
    facts: impl Fn(&'a Source<'a>) -> Vec<Fact<K, D>>,
) -> Balance<'a, K, D> {
    let found = |source: &'a Source<'a>| {
        let mut found: Found<K, D> = facts(source).into_iter().map(|fact| (source, fact)).collect();
        // Of equal facts, those on untouched lines are the ones that stayed.
        found.sort_by_key(|(_, fact)| fact.line.is_some_and(|line| source.is_changed(line)));
        found
    };
    let (mut lost, mut gained) = (Vec::new(), Vec::new());
    for change in changes {
        let within_file = cancel(found(&change.old), found(&change.new));
        lost.extend(within_file.lost);
        gained.extend(within_file.gained);
    }
    cancel(lost, gained)
}

fn cancel<'a, K: Eq + Hash, D>(old: Found<'a, K, D>, new: Found<'a, K, D>) -> Balance<'a, K, D> {
    if old.is_empty() || new.is_empty() {
        return Balance { lost: old, gained: new };
    }
    let (lost, gained) = (unmatched(&old, &new), unmatched(&new, &old));
    let keep = |found: Found<'a, K, D>, unmatched: Vec<bool>| {
        found.into_iter().zip(unmatched).filter_map(|(fact, keep)| keep.then_some(fact)).collect()
    };
    Balance { lost: keep(old, lost), gained: keep(new, gained) }
}

/// For each of `these`, whether `those` have run out of its equals.
fn unmatched<K: Eq + Hash, D>(these: &Found<K, D>, those: &Found<K, D>) -> Vec<bool> {
    let mut equals: HashMap<&K, isize> = HashMap::with_capacity(those.len());
    for (_, fact) in those {
        *equals.entry(&fact.key).or_default() += 1;
    }
    let taken = these.iter().map(|(_, fact)| {
        let left = equals.entry(&fact.key).or_default();
        *left -= 1;
        *left < 0
    });
    taken.collect()
}
