use std::fs;

use patchlock_testkit::{Repo, Run, tool};
use serde_json::json;

use crate::{scan, token};

fn leaky() -> Repo {
    let weak = format!("password = \"{}2024\"", "summer");
    Repo::with(&[("a file#1", &format!("{}\n{weak}\n", token(1)))])
}

#[test]
fn no_report_holds_a_value() {
    for format in ["text", "json", "sarif"] {
        let report = scan(&leaky(), &["--format", format]).run().exits(10);
        let report =
            report.says("generic-password").never_says(&token(1)[4..12]).never_says("summer");
        scan(&leaky(), &["-"]).run_with_input(report.stdout).exits(0);
    }
}

#[test]
fn json_has_the_documented_fields() {
    let repo = leaky();
    let report = scan(&repo, &["--format", "json"]).run().json();
    let first = &report["findings"][0];
    let expected = json!({
        "rule": "github-personal-token", "path": "a file#1", "line": 1,
        "fingerprint": first["fingerprint"].as_str().unwrap(), "level": "block",
    });
    assert_eq!(*first, expected);
    assert_eq!(report["findings"][1]["level"], "advise");

    let accepted = ["--accept-secret", first["fingerprint"].as_str().unwrap()];
    scan(&repo, &accepted).run().exits(0).says("Nothing blocks; 1 to look at");
}

#[test]
fn a_files_name_stays_text_on_a_terminal() {
    let repo = Repo::with(&[("::error::\x1b[2J\nx", &token(1))]);
    assert!(
        scan(&repo, &[]).run().exits(10).stdout.starts_with("\\::error::\\u{1b}[2J\\nx:1: block")
    );
}

#[test]
fn the_rules_can_be_listed() {
    let repo = Repo::with(&[]);
    scan(&repo, &["--list-rules"]).run().exits(0).says("meta-llm-key").says("private-key");
    let listing = scan(&repo, &["--list-rules", "--format", "json"]).run().json();
    assert!(listing["rules"].as_array().unwrap().len() > 500 && listing["catalogue"].is_string());
}

#[test]
#[ignore = "needs the SARIF schema"]
fn sarif_validates_against_its_schema() {
    let schema =
        serde_json::from_slice(&fs::read(tool("scan-formats").join("sarif.json")).unwrap());
    let schema =
        jsonschema::options().should_validate_formats(true).build(&schema.unwrap()).unwrap();
    let repo = leaky();
    let log = |args: &[&str]| scan(&repo, args).args(["--format", "sarif"]).run().json();
    for args in [&["."][..], &[repo.path().to_str().unwrap()], &["--range", "HEAD"], &["--staged"]]
    {
        schema.validate(&log(args)).unwrap();
    }
    let mut log = log(&[]);
    let result = &mut log["runs"][0]["results"][0];
    assert_eq!(
        result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
        "a%20file%231"
    );
    result["level"] = json!("block");
    assert!(!schema.is_valid(&log));
}
