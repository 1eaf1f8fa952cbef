//! A linter or a type checker is told to look away.

use crate::{
    risks::{
        Risk, RiskKind,
        balance::{Fact, balance},
        source::{Change, Source},
    },
    syntax::Language::*,
};

/// A comment counts only if it starts with one of these, as the tools require.
const DIRECTIVES: &[&str] = &[
    "eslint-disable",
    "@ts-ignore",
    "@ts-nocheck",
    "@ts-expect-error",
    "biome-ignore",
    "oxlint-disable",
    "deno-lint-ignore",
    "noqa",
    "type: ignore",
    "type:ignore",
    "pylint: disable",
    "pyright: ignore",
    "mypy: ignore-errors",
    "ruff: noqa",
    "flake8: noqa",
    "nosec",
    "nosemgrep",
    "nolint",
    "lint:ignore",
    "lint:file-ignore",
    "NOPMD",
    "NOSONAR",
    "CHECKSTYLE:OFF",
];

pub fn find(changes: &[Change]) -> Vec<Risk> {
    let risks = balance(changes, directives).gained.into_iter().map(|(source, fact)| {
        let detail = format!("`{}` silences a linter", fact.key);
        Risk::new(RiskKind::LinterSilenced, source.path, fact.line, detail)
    });
    risks.collect()
}

fn directives<'a>(source: &Source<'a>) -> Vec<Fact<&'a str>> {
    let attributes = source.tails().filter_map(|(at, words)| match (source.language?, words) {
        (Rust, ["#", "[", name @ ("allow" | "expect"), "(", ..])
        | (Rust, ["#", "!", "[", name @ ("allow" | "expect"), "(", ..])
        | (Java, ["@", name @ ("SuppressWarnings" | "SuppressFBWarnings"), ..]) => {
            Some(Fact::new(*name, source.line_of(at)))
        }
        _ => None,
    });
    let comments = source.comments.iter().filter_map(|&(line, comment)| {
        // Python's tools also read a directive that follows another comment on its line.
        let mut parts = comment.split('#').map(|part| part.trim_start_matches(['/', '*', ' ']));
        let directive = parts.find_map(|part| DIRECTIVES.iter().find(|it| starts(part, it)))?;
        Some(Fact::new(*directive, line))
    });
    attributes.chain(comments).collect()
}

fn starts(comment: &str, directive: &str) -> bool {
    comment.strip_prefix(directive).is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
}
