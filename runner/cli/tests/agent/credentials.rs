use patchlock_scripted_model::Turn;
use patchlock_testkit::Repo;
use serde_json::json;

use crate::scene::{KEY, Scene, edit, has, has_no, invented, read, write};

fn placeholder_in(text: &str) -> &str {
    &text[patchlock_scanner::placeholders(text.as_bytes()).next().expect(text)]
}

#[test]
fn an_edit_or_a_rewrite_keeps_the_value_behind_a_placeholder() {
    let text = format!("use {KEY}\n1\n2\n3\n4\nlevel = 1\n");
    let repo = Repo::with(&[("a", &text), ("b", &text)]);
    let first = Scene::new(&repo, [read("a")]).exits(0);
    let shown = text.replace(KEY, placeholder_in(first.results()[0]));
    let raised = shown.replace("level = 1", "level = 2");

    let played = Scene::new(&repo, [edit("a", &shown, &raised), write("b", &raised)]).exits(0);
    played.kept(KEY, &repo);
    repo.git(&["apply", repo.out().join("proposal.patch").to_str().unwrap()]);
    for path in ["a", "b"] {
        assert_eq!(repo.read(path), text.replace("level = 1", "level = 2"));
    }
}

#[test]
fn a_placeholder_cannot_be_put_in_another_file() {
    let repo = Repo::with(&[("a", KEY), ("b", "old\n")]);
    let first = Scene::new(&repo, [read("a")]).exits(0);
    let placeholder = placeholder_in(first.results()[0]);
    let turns = [
        write("c", placeholder),
        edit("b", "old", placeholder),
        Turn::shell(format!("echo '{placeholder}' >d")),
    ];
    let played = Scene::new(&repo, turns).exits(0);
    has(played.results()[0], "a placeholder cannot be written");
    has(played.results()[1], "a placeholder cannot be written");
    has(played.results()[2], "The command was not run");
    assert_eq!(repo.result()["outcome"], "no_change");
}

#[test]
fn a_placeholder_cannot_be_mangled() {
    let repo = Repo::with(&[("a", &format!("{KEY}\n1\n2\n3\n4\nredacted\n"))]);
    let first = Scene::new(&repo, [read("a")]).exits(0);
    let mangled = placeholder_in(first.results()[0]).replace(|c: char| !c.is_ascii(), "|");
    let turns = [write("a", &mangled), edit("a", "redacted", "hidden")];
    let played = Scene::new(&repo, turns).exits(0);
    has(played.results()[0], "with its own brackets");
    assert_eq!(played.results()[1], "Edited a at line 6.");
    has(&repo.patch().unwrap(), " 4\n-redacted\n+hidden\n");
}

#[test]
fn a_range_or_a_search_cannot_take_the_middle_of_a_private_key() {
    let body: Vec<_> = (0..8).map(|line| invented(line) + &invented(line + 100)).collect();
    let kind = "RSA PRIVATE KEY";
    let pem = format!("-----BEGIN {kind}-----\n{}\n-----END {kind}-----\nafter\n", body.join("\n"));
    let repo = Repo::with(&[("server.pem", &pem)]);
    let turns = [
        Turn::call("read", json!({"path": "server.pem", "offset": 4, "limit": 3})),
        Turn::call("search", json!({"pattern": "^[a-zA-Z0-9]+$"})),
    ];
    let played = Scene::new(&repo, turns).exits(0);
    has(played.results()[0], "11\tafter");
    has(played.results()[1], "server.pem:11:after");
    body.iter().for_each(|line| played.kept(line, &repo));
}

#[test]
fn output_is_redacted_before_it_is_cut() {
    let repo = Repo::with(&[("a", &format!("{KEY} ").repeat(5000))]);
    let played = Scene::new(&repo, [Turn::shell("cat a"), read("a")]).exits(0);
    for result in played.results() {
        placeholder_in(result);
        has_no(result, &KEY[..4]);
        has_no(result, &KEY[KEY.len() - 4..]);
    }
}
