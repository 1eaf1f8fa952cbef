//! Pages and files that follow from the code.

use std::{fmt::Write, fs, process::Command};

use clap::Args;
use patchlock_launcher::Settings;
use patchlock_testkit::{Run, patchlock, project_root};
use serde_json::Value;

use crate::{between, pages, read};

fn generated(args: &[&str]) -> String {
    patchlock!("/nonexistent").arg("generate").args(args).run().exits(0).stdout
}

#[track_caller]
fn keep_current(path: &str, text: &str) {
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(project_root().join(path), text).unwrap();
    }
    assert!(read(path) == text, "{path} is out of date; run the tests with UPDATE_DOCS=1");
}

#[test]
fn the_schemas_are_current() {
    for name in ["config", "batch", "summary"] {
        keep_current(&format!("docs/schemas/{name}.schema.json"), &generated(&["schema", name]));
    }
}

#[test]
fn the_table_of_settings_is_current() {
    let page = read("docs/configuration.md");
    let mut text = page[..page.find("-->").unwrap() + 3].to_owned();
    text += "\n\n| Key | Flag's value | Meaning |\n|---|---|---|\n";
    let flags = Settings::augment_args(clap::Command::new("run"));
    let schema: Value = serde_json::from_str(&generated(&["schema", "config"])).unwrap();
    for (key, property) in schema["properties"].as_object().unwrap() {
        let value = match flags.get_arguments().find(|flag| flag.get_long() == Some(key)) {
            None => "(file only)".to_owned(),
            Some(flag) if flag.get_possible_values().is_empty() => {
                format!("`{}`", flag.get_value_names().unwrap()[0])
            }
            Some(flag) => {
                let choices = flag.get_possible_values();
                choices.iter().map(|c| format!("`{}`", c.get_name())).collect::<Vec<_>>().join(", ")
            }
        };
        writeln!(text, "| `{key}` | {value} | {} |", property["description"].as_str().unwrap())
            .unwrap();
    }
    keep_current("docs/configuration.md", &text);
}

#[test]
fn completions_and_the_man_page_cover_every_command() {
    let completions = generated(&["completions", "bash"]);
    let ask =
        "COMP_WORDS=(patchlock batch --retry); COMP_CWORD=2; _patchlock patchlock --retry batch";
    let script = format!("{completions}\n{ask}; echo \"${{COMPREPLY[@]}}\"");
    assert_eq!(Command::new("bash").run_with_input(script).exits(0).stdout, "--retry-failed\n");

    let manual = generated(&["man"]);
    for part in ["PATCHLOCK RUN", "PATCHLOCK BATCH PUBLISH", r"\-\-budget\-usd"] {
        assert!(manual.contains(part), "{part}");
    }
}

#[test]
fn each_commands_help_begins_with_its_summary() {
    let help = |words: &[&str]| patchlock!("/nonexistent").args(words).run().exits(0).stdout;
    let overview = help(&["--help"]);
    let listed = between(&overview, "Commands:\n", "\n  help ").next().unwrap();
    for (command, summary) in listed.lines().map(|line| line.trim().split_once(' ').unwrap()) {
        assert_eq!(help(&[command, "--help"]).lines().next(), Some(summary.trim()));
    }
}

#[test]
fn links_lead_somewhere_and_the_readme_lists_every_page() {
    let readme = read("README.md");
    for (path, text) in pages() {
        for target in between(&text, "](", ")").filter(|target| !target.contains("://")) {
            let file = path.with_file_name(target.split('#').next().unwrap());
            assert!(file.exists(), "{} links to {target}", path.display());
        }
        let name = path.strip_prefix(project_root()).unwrap().to_str().unwrap();
        assert!(name == "README.md" || readme.contains(&format!("]({name})")), "{name}");
    }
}

#[test]
fn each_claim_of_security_names_tests_that_exist() {
    let mut grep = Command::new("grep");
    grep.args(["-rhoE", "--include=*.rs", "--exclude-dir=target", r"fn [a-z0-9_]+"]);
    let functions = grep.arg(project_root()).run().exits(0).stdout;
    let security = read("SECURITY.md");
    let rows =
        security.lines().filter(|line| line.starts_with("| ") && !line.starts_with("| Claim"));
    for row in rows {
        let proofs: Vec<_> =
            row.rsplit('|').nth(1).unwrap().split('`').skip(1).step_by(2).collect();
        assert!(!proofs.is_empty(), "no test is named in {row}");
        for test in proofs {
            assert!(functions.contains(&format!("fn {test}\n")), "there is no test {test}");
        }
    }
}
