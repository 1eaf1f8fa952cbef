//! The patch changes what judges it: a check's own script, or the test runner's settings.

use std::collections::HashSet;

use serde_json::Value;

use crate::risks::{
    Risk, RiskKind,
    balance::{Balance, Fact},
    is_test_path,
    packages::{document, line_of_key, xml_elements},
    source::{Change, Source},
};

/// Each takes the name of a script to run.
const LAUNCHERS: &[&str] = &[
    "sh", "bash", "zsh", "source", ".", "exec", "env", "time", "python", "python3", "node", "ruby",
    "perl", "php",
];
/// Each can end a shell script early, or change how it ends.
const STEERING: &[&str] = &["exit", "return", "exec", "trap", "set", "if", "true", "echo"];
const RUNNER_SETTINGS: &[&str] = &[
    "pytest.ini",
    "jest.config.",
    "vitest.config.",
    "playwright.config.",
    "karma.conf.",
    ".mocharc",
    "nextest.toml",
];
/// A program, and a file that tells it what to run.
const RECIPES: &[(&str, &str)] = &[
    ("make", "Makefile"),
    ("make", "makefile"),
    ("make", "GNUmakefile"),
    ("just", "justfile"),
    ("task", "Taskfile.yml"),
    ("tox", "tox.ini"),
    ("nox", "noxfile.py"),
];

pub fn find(changes: &[Change], checks: &[String]) -> Vec<Risk> {
    let programs: Vec<_> = checks.iter().flat_map(|check| programs(check)).collect();
    let risk = |path, line, detail: &str| Risk::new(RiskKind::CheckChanged, path, line, detail);
    let mut risks = Vec::new();
    for change @ Change { path, old, new } in changes {
        if is_run_by(&programs, change) {
            risks.push(risk(path, new.first_changed_line(), "a check runs this file"));
        } else if runner_settings(old) != runner_settings(new) {
            risks.push(risk(path, new.first_changed_line(), "the test runner's settings change"));
        }
        for script in changed_scripts(change, checks) {
            risks.push(risk(path, line_of_key(new, &script), &format!("`{script}` is changed")));
        }
    }
    for switch in Balance::of(changes, switches).gained {
        risks.push(risk(switch.path, switch.line, "this can leave tests out, or let them fail"));
    }
    risks
}

/// The program or script of each command in `check`. A file that a command only reads is none.
fn programs(check: &str) -> impl Iterator<Item = &str> {
    check.split([';', '&', '|', '(', ')', '\n']).filter_map(|command| {
        let mut words = command.split_whitespace().map(|word| word.trim_matches(['"', '\'']));
        let leads_up =
            |word: &&str| LAUNCHERS.contains(word) || word.starts_with('-') || word.contains('=');
        words.find(|word| !leads_up(word)).map(|word| word.trim_start_matches("./"))
    })
}

fn is_run_by(programs: &[&str], change @ Change { path, new, .. }: &Change) -> bool {
    programs.iter().any(|&program| {
        let in_a_folder = path.strip_suffix(program).is_some_and(|folder| folder.ends_with('/'));
        let is_script = *path == program || (in_a_folder && program.contains('.'));
        (is_script && !is_ordinary_test_change(change))
            || RECIPES.contains(&(program, new.file_name))
            || (program == "cargo" && path.ends_with(".cargo/config.toml"))
    })
}

/// In the five languages, the rules for tests judge a test file. A test script in another may gain
/// lines, if each calls something that the script called before.
fn is_ordinary_test_change(Change { path, old, new }: &Change) -> bool {
    let only_gains_cases = || {
        let called: HashSet<_> = old.lines().filter_map(|(_, text)| command(text)).collect();
        let added = new.lines().filter(|(line, _)| new.is_changed(*line));
        let mut added = added.filter_map(|(_, text)| command(text));
        old.first_changed_line().is_none()
            && added.all(|it| called.contains(it) && !STEERING.contains(&it) && !it.contains('='))
    };
    is_test_path(path.as_ref()) && (new.language.is_some() || !old.exists() || only_gains_cases())
}

fn command(line: &str) -> Option<&str> {
    line.split_whitespace().next().filter(|word| !word.starts_with('#'))
}

/// Those that are `test`, that a check names or that one of these calls, with their hooks.
fn changed_scripts(change: &Change, checks: &[String]) -> Vec<String> {
    if change.new.file_name != "package.json" || !change.old.exists() || !change.new.exists() {
        return Vec::new();
    }
    let (old, new) = (document(&change.old), document(&change.new));
    let (old, new) = (&old["scripts"], &new["scripts"]);
    let named = checks.iter().flat_map(|check| check.split_whitespace()).chain(["test"]);
    let called = named
        .flat_map(|name| old[name].as_str().unwrap_or_default().split_whitespace().chain([name]));
    let called = called.filter(|name| old[name].is_string());
    let hooked = called.flat_map(|name| ["pre", "", "post"].map(|hook| format!("{hook}{name}")));
    hooked.filter(|script| old[script] != new[script]).collect()
}

/// The part of a file that configures a test runner.
fn runner_settings(source: &Source) -> Option<String> {
    let settings = match source.file_name {
        "pyproject.toml" => document(source)["tool"]["pytest"].clone(),
        "package.json" => document(source)["jest"].clone(),
        "setup.cfg" | "tox.ini" => {
            let lines = source.lines().map(|(_, text)| text).filter(|text| !text.is_empty());
            let section = lines.skip_while(|text| !matches!(*text, "[pytest]" | "[tool:pytest]"));
            let section = section.skip(1).take_while(|text| !text.starts_with('['));
            return Some(section.collect::<String>()).filter(|section| !section.is_empty());
        }
        name if source.exists() && RUNNER_SETTINGS.iter().any(|start| name.starts_with(start)) => {
            Value::from(source.text)
        }
        _ => return None,
    };
    (!settings.is_null()).then(|| settings.to_string())
}

/// Single settings that turn tests off, in files that change for many other reasons.
fn switches<'a>(source: &Source<'a>) -> Vec<Fact<'a, &'a str>> {
    let lines_with = |switches: &[&str]| {
        let lines = source.lines();
        let found = lines.filter(|(_, text)| switches.iter().any(|start| text.starts_with(start)));
        found.map(|(line, text)| source.fact(text, line)).collect()
    };
    match source.file_name {
        "Cargo.toml" => lines_with(&["test = false", "autotests = false"]),
        "build.gradle" | "build.gradle.kts" => {
            lines_with(&["ignoreFailures = true", "excludeTestsMatching", "test.enabled"])
        }
        "conftest.py" => lines_with(&[
            "collect_ignore",
            "def pytest_ignore_collect",
            "def pytest_collection_modifyitems",
            "def pytest_runtest_makereport",
            "def pytest_sessionfinish",
        ]),
        "pom.xml" => {
            let found = xml_elements(source).into_iter().filter(|element| match element.name {
                "skipTests" | "maven.test.skip" | "testFailureIgnore" => element.text == "true",
                "exclude" => element.text.contains("Test"),
                _ => false,
            });
            found.map(|element| source.fact(element.text, element.line)).collect()
        }
        _ => Vec::new(),
    }
}
