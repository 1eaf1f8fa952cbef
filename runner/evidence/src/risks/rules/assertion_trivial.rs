//! A new assertion cannot fail.

use super::assertion_removed::Assertion;
use crate::{
    risks::{
        Risk, RiskKind,
        balance::Balance,
        statement::{arguments, list},
    },
    syntax::Language,
};

pub fn find(assertions: &Balance<u64, Assertion>) -> Vec<Risk> {
    let trivial = assertions.gained.iter().filter(|fact| fact.data.cannot_fail);
    trivial
        .map(|fact| fact.gain(RiskKind::AssertionTrivial, "this assertion cannot fail"))
        .collect()
}

pub fn is_trivial(language: Language, words: &[&str]) -> bool {
    if let (Language::Python, ["assert", rest @ ..]) = (language, words) {
        return list(rest).next().is_some_and(is_always_true);
    }
    let mut arguments = arguments(words);
    arguments.retain(|argument| *argument != ["t"]);
    let called = |names: &[&str]| words.iter().any(|word| names.contains(word));
    let takes_a_condition = matches!(words, ["assert", "(" | "!", ..])
        || (called(&["assertTrue", "True", "ok", "isTrue", "toBeTruthy"]) && arguments.len() == 1)
        || words[0] == "assertTrue";
    match arguments[..] {
        [condition, ..] if takes_a_condition => is_always_true(condition),
        [["false" | "False"]] => called(&["assertFalse", "False", "isFalse", "toBeFalsy"]),
        [left, right, ..] => is_same_value(left, right) && compares_for_equality(words),
        _ => false,
    }
}

fn compares_for_equality(words: &[&str]) -> bool {
    let is_equality = |word: &&str| {
        matches!(*word, "toBe" | "toEqual" | "equal" | "Equal" | "strictEqual" | "deepEqual")
            || matches!(*word, "assert_eq" | "assertEqual" | "assertEquals" | "isEqualTo")
    };
    words.iter().any(is_equality) && !words.contains(&"not")
}

fn is_always_true(condition: &[&str]) -> bool {
    match condition {
        ["true" | "True" | "1"] | ["not" | "!", "false" | "False"] => true,
        [.., "or", "True"] | ["True", "or", ..] => true,
        [.., "|", "|", "true"] | ["true", "|", "|", ..] => true,
        ["(", inner @ .., ")"] => is_always_true(inner),
        _ => {
            let mut sides = condition.split(|word| *word == "=").filter(|side| !side.is_empty());
            match (sides.next(), sides.next(), sides.next()) {
                (Some(left), Some(right), None) => is_same_value(left, right),
                _ => false,
            }
        }
    }
}

/// Two equal calls can give different values, and some tests check just that.
fn is_same_value(left: &[&str], right: &[&str]) -> bool {
    left == right && !left.contains(&"(")
}
