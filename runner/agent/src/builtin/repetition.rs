//! Notices an agent that goes round in a circle.

use std::collections::VecDeque;

/// The longest circle that is noticed, in turns.
const MAX_PERIOD: usize = 4;
const WARN_AT_LAP: usize = 3;
const STOP_AT_LAP: usize = 8;

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Progressing,
    Repeating,
    Stuck,
}

/// Digests of the latest turns, the newest first.
#[derive(Default)]
pub struct Repetition(VecDeque<String>);

impl Repetition {
    /// `digest` covers results as well as calls, so polling something that changes is progress.
    pub fn observe(&mut self, digest: String) -> Verdict {
        self.0.push_front(digest);
        self.0.truncate(MAX_PERIOD * STOP_AT_LAP);
        match (1..=MAX_PERIOD).map(|period| self.laps(period)).max() {
            Some(STOP_AT_LAP..) => Verdict::Stuck,
            Some(WARN_AT_LAP..) => Verdict::Repeating,
            _ => Verdict::Progressing,
        }
    }

    fn laps(&self, period: usize) -> usize {
        let pairs = self.0.iter().zip(self.0.iter().skip(period));
        1 + pairs.take_while(|(turn, earlier)| turn == earlier).count() / period
    }
}

#[cfg(test)]
mod tests {
    use super::{Repetition, Verdict};

    fn after(turns: &str) -> Verdict {
        let mut repetition = Repetition::default();
        turns.chars().map(|turn| repetition.observe(turn.into())).fold(Verdict::Stuck, |_, v| v)
    }

    #[test]
    fn a_circle_of_up_to_four_turns_is_warned_of_and_then_stopped() {
        for circle in ["a", "ab", "abc", "abcd"] {
            assert_eq!(after(&circle.repeat(2)), Verdict::Progressing);
            assert_eq!(after(&circle.repeat(3)), Verdict::Repeating);
            assert_eq!(after(&circle.repeat(7)), Verdict::Repeating);
            assert_eq!(after(&circle.repeat(8)), Verdict::Stuck);
        }
    }

    #[test]
    fn the_same_test_run_between_different_edits_is_progress() {
        assert_eq!(after("t1t2t3t4t5t6t7t8t9t"), Verdict::Progressing);
    }
}
