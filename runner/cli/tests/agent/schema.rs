use patchlock_scripted_model::Turn;
use patchlock_testkit::Repo;
use serde_json::{Value, json};

use crate::scene::{KEY, Played, Scene, has};

fn ask(repo: &Repo, schema: Value, answers: &[&str], code: i32) -> Played {
    repo.write("../schema.json", schema.to_string());
    let turns = answers.iter().map(|answer| Turn::say(*answer));
    Scene::new(repo, turns).args(&["--mode=ask", "--output-schema=../schema.json"]).exits(code)
}

#[test]
fn an_answer_is_repaired_until_it_satisfies_the_schema() {
    let repo = Repo::with(&[("a", "")]);
    let schema = json!({"type": "object", "properties": {"bug": {"type": "boolean"}}});
    let answers = ["Yes.", r#"{"bug": "yes"}"#, "```json\n{\"bug\": true}\n```"];
    let played = ask(&repo, schema.clone(), &answers, 0);
    let told = played.said_by("user");
    has(told[0], &schema.to_string());
    has(told[1], "it is not JSON");
    has(told[2], "at #/bug: value is not of type \"boolean\"");
    assert_eq!(repo.result()["message"], r#"{"bug":true}"#);
}

#[test]
fn an_answer_that_stays_invalid_fails_the_run() {
    let repo = Repo::with(&[("a", "")]);
    let played = ask(&repo, json!({"type": "object"}), &["[]"; 9], 4);
    assert_eq!(played.requests.len(), 5);
    played.finished.says("does not satisfy --output-schema");
}

#[test]
fn a_redacted_answer_is_still_json() {
    let repo = Repo::with(&[("a", "")]);
    ask(&repo, json!({"type": "array"}), &[&json!([KEY, 1]).to_string()], 0).kept(KEY, &repo);
    let answer: Value = serde_json::from_str(repo.result()["message"].as_str().unwrap()).unwrap();
    assert_eq!(answer[1], 1);
}

#[test]
fn a_bad_schema_is_refused_before_any_request() {
    let repo = Repo::with(&[("a", "")]);
    repo.write("../other.json", "{}");
    let other = format!("file://{}", repo.beside("other.json").display());
    for schema in [json!({"type": "text"}), json!({"$ref": other}), Value::Null] {
        let played = ask(&repo, schema, &[], 2);
        assert!(played.requests.is_empty());
        played.finished.says("--output-schema must be a JSON Schema");
    }
}
