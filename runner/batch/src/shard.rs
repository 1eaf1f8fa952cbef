//! A stable partition of a batch, for parallel jobs that share nothing.

use std::{fmt, str::FromStr};

use patchlock_evidence::Digest;
use patchlock_protocol::Micros;
use serde::{Deserialize, Serialize};

#[derive(
    Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd, Deserialize, Serialize, schemars::JsonSchema,
)]
pub struct Shard {
    /// From 1.
    pub index: u16,
    pub of: u16,
}

impl Shard {
    pub const WHOLE: Self = Self { index: 1, of: 1 };

    /// Depends on nothing but the pair, so that adding a repository moves no other.
    pub(crate) fn holds(self, task: &str, repo: &str) -> bool {
        let start = format!("{:.16}", Digest::of(format!("{task}\n{repo}")));
        let number = u64::from_str_radix(&start, 16).expect("a digest is hexadecimal");
        number % u64::from(self.of) + 1 == u64::from(self.index)
    }

    /// Equal shares stay within the budget even if shards see different lists of repositories.
    pub(crate) fn share(self, budget: Micros) -> Micros {
        Micros(budget.0 / u64::from(self.of))
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.split_once('/')
            .and_then(|(index, of)| Some(Self { index: index.parse().ok()?, of: of.parse().ok()? }))
            .filter(|shard| (1..=shard.of).contains(&shard.index))
            .ok_or("expected I/N with I from 1 to N, such as 2/8")
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.of)
    }
}

#[cfg(test)]
mod tests {
    use super::Shard;

    #[test]
    fn every_pair_is_in_exactly_one_shard_and_shards_are_even() {
        let mut sizes = [0; 7];
        for repo in (0..7000).map(|number| format!("acme/repo-{number}")) {
            let holds = |&index: &u16| Shard { index, of: 7 }.holds("task", &repo);
            let [index] = (1..=7).filter(holds).collect::<Vec<_>>()[..] else { panic!("{repo}") };
            sizes[usize::from(index - 1)] += 1;
        }
        assert!(sizes.iter().all(|size| (900..1100).contains(size)), "{sizes:?}");
    }
}
