//! What a patch really gains and loses, once all that stayed or only moved is taken away.

use std::{collections::HashMap, hash::Hash};

use super::{
    Risk, RiskKind,
    source::{Change, Source},
};

/// Something that a rule saw in a file. Two facts with one key are the same thing.
#[derive(Clone)]
pub struct Fact<'a, K, D = ()> {
    pub key: K,
    pub path: &'a str,
    pub line: Option<u64>,
    /// Whether the patch adds or removes that line.
    pub touched: bool,
    /// Whatever else the rule wants to know of it.
    pub data: D,
}

pub struct Balance<'a, K, D = ()> {
    pub lost: Vec<Fact<'a, K, D>>,
    pub gained: Vec<Fact<'a, K, D>>,
}

impl<'a, K, D> Fact<'a, K, D> {
    pub fn with<E>(self, data: E) -> Fact<'a, K, E> {
        Fact { key: self.key, path: self.path, line: self.line, touched: self.touched, data }
    }

    /// The risk of having gained this.
    pub fn gain(&self, kind: RiskKind, detail: impl Into<String>) -> Risk {
        Risk::new(kind, self.path, self.line, detail)
    }

    /// The risk of having lost this.
    pub fn loss(&self, kind: RiskKind, detail: impl Into<String>) -> Risk {
        Risk { old_line: self.line, ..Risk::new(kind, self.path, None, detail) }
    }
}

impl<'a, K: Clone + Eq + Hash, D: Clone> Balance<'a, K, D> {
    /// Between the facts of a file's old version and those of its new one.
    pub fn of_file([mut old, mut new]: [Vec<Fact<'a, K, D>>; 2]) -> Self {
        // Of equal facts, those on untouched lines are the ones that stayed.
        old.sort_by_key(|fact| fact.touched);
        new.sort_by_key(|fact| fact.touched);
        Self::between(&old, &new)
    }

    /// Takes away what moved from one file to another.
    pub fn total<'b>(files: impl IntoIterator<Item = &'b Self>) -> Self
    where
        Self: 'b,
    {
        let (mut lost, mut gained) = (Vec::new(), Vec::new());
        for file in files {
            lost.extend_from_slice(&file.lost);
            gained.extend_from_slice(&file.gained);
        }
        Self::between(&lost, &gained)
    }

    /// Of what `facts` sees in each version of each file.
    pub fn of(changes: &[Change<'a>], facts: impl Fn(&Source<'a>) -> Vec<Fact<'a, K, D>>) -> Self {
        let of_file = |change: &Change<'a>| Self::of_file([facts(&change.old), facts(&change.new)]);
        Self::total(&changes.iter().map(of_file).collect::<Vec<_>>())
    }

    fn between(old: &[Fact<'a, K, D>], new: &[Fact<'a, K, D>]) -> Self {
        Self { lost: Self::surplus(old, new), gained: Self::surplus(new, old) }
    }

    /// What is left of `these` once each of `those` has taken away its first equal.
    fn surplus(these: &[Fact<'a, K, D>], those: &[Fact<'a, K, D>]) -> Vec<Fact<'a, K, D>> {
        let mut equals: HashMap<&K, usize> = HashMap::new();
        for fact in those {
            *equals.entry(&fact.key).or_default() += 1;
        }
        let mut surplus = Vec::new();
        for fact in these {
            match equals.get_mut(&fact.key) {
                Some(left @ 1..) => *left -= 1,
                _ => surplus.push(fact.clone()),
            }
        }
        surplus
    }
}
