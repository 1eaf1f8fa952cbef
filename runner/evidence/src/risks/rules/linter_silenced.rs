//! A linter or a type checker is told to look away.

use crate::{
    risks::{
        Risk, RiskKind,
        balance::{Balance, Fact},
        code::Code,
        code_change::CodeChange,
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

pub fn find(files: &[CodeChange]) -> Vec<Risk> {
    let gained = Balance::total(files.iter().map(|file| &file.directives)).gained;
    let risks = gained.iter().map(|directive| {
        directive.gain(RiskKind::LinterSilenced, format!("`{}` silences a linter", directive.key))
    });
    risks.collect()
}

pub fn directives<'a>(code: &Code<'a>) -> Vec<Fact<'a, &'a str>> {
    let mut directives = Vec::new();
    for at in 0..code.words.len() {
        if let (Rust, ["#", "[", name @ ("allow" | "expect"), "(", ..])
        | (Rust, ["#", "!", "[", name @ ("allow" | "expect"), "(", ..])
        | (Java, ["@", name @ ("SuppressWarnings" | "SuppressFBWarnings"), ..]) =
            (code.language, &code.words[at..])
        {
            directives.push(code.fact(*name, at));
        }
    }
    for (line, comment) in code.comments() {
        // Python's tools also read a directive that follows another comment on its line.
        let mut parts = comment.split('#').map(|part| part.trim_start_matches(['/', '*', ' ']));
        let directive = parts.find_map(|part| DIRECTIVES.iter().find(|it| starts(part, it)));
        directives.extend(directive.map(|directive| code.source.fact(*directive, line)));
    }
    directives
}

fn starts(comment: &str, directive: &str) -> bool {
    comment.strip_prefix(directive).is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
}
