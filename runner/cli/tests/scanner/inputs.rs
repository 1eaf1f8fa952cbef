use std::{fs, os::unix::fs::symlink};

use patchlock_testkit::{Repo, Run, project_root};

use crate::{fingerprint, places, scan, token};

#[test]
fn a_folder_is_scanned_with_its_hidden_files_and_without_its_ignored_ones() {
    let repo = Repo::with(&[(".gitignore", "build/\n"), ("clean.txt", "nothing\n")]);
    scan(&repo, &[]).run().exits(0).says("No credentials found");

    for path in [".env", "build/out.js", ".git/stray"] {
        repo.write(path, format!("\n{}\n", token(1)));
    }
    symlink(token(2), repo.path().join("link")).unwrap();
    assert_eq!(
        places(&scan(&repo, &[]).run().exits(10).never_says(&token(1))),
        [".env:2", "link:1"]
    );
    assert_eq!(places(&scan(&repo, &["build/out.js"]).run()), ["build/out.js:2"]);
    assert_eq!(scan(&repo, &["--no-ignore", "--count"]).run().exits(10).stdout, "3\n");
}

#[test]
fn it_needs_no_repository_and_heeds_no_ignore_file_outside_one() {
    let repo = Repo::with(&[("notes", &token(1))]);
    fs::write(repo.beside(".gitignore"), "*\n").unwrap();
    scan(&repo, &["."]).run().exits(10);
    fs::write(repo.home().join("notes"), token(1)).unwrap();
    assert_eq!(places(&scan(&repo, &["."]).current_dir(repo.home()).run().exits(10)), ["notes:1"]);
}

#[test]
fn a_diff_from_git_is_reported_by_its_own_files() {
    let repo = Repo::with(&[("naïve \"x\".txt", "a\nb\n")]);
    repo.write("naïve \"x\".txt", format!("a\nb\n{}\n", token(1)));
    let diff = repo.git(&["diff"]);
    fs::write(repo.beside("change.patch"), &diff).unwrap();
    for args in [&["-"][..], &[], &["../change.patch"]] {
        assert_eq!(
            places(&scan(&repo, args).run_with_input(&diff).exits(10)),
            ["naïve \"x\".txt:3"]
        );
    }
}

#[test]
fn the_first_line_can_be_a_key_to_look_for() {
    let (repo, key) = (Repo::with(&[]), "an-unremarkable-phrase");
    let text = String::from_iter(key.chars().rev());
    scan(&repo, &["-"]).run_with_input(&text).exits(0);
    scan(&repo, &["--key-stdin", "-"]).run_with_input(format!("{key}\nfine\n")).exits(0);
    let report = scan(&repo, &["--key-stdin", "-"]).run_with_input(format!("{key}\r\n{text}\n"));
    report.exits(10).says("-:1: block known-secret").never_says(key);
}

#[test]
fn what_cannot_be_scanned_is_never_clean() {
    let repo = Repo::with(&[]);
    scan(&repo, &["missing"]).run().exits(2).says("cannot read missing");
    scan(&repo, &[&token(1)]).run().exits(2).never_says(&token(1));
    scan(&repo, &["--range", "nowhere..HEAD"]).run().exits(2).says("has no commit");
    scan(&repo, &["-"])
        .run_with_input(format!("%{}41", "25".repeat(40)))
        .exits(2)
        .says("nested too deeply");
}

#[test]
fn rules_and_accepted_findings_come_from_the_committed_configuration() {
    let repo = Repo::with(&[("a", &token(1)), ("b", "badge 123456")]);
    let first = scan(&repo, &[]).run().exits(10);
    let rule = "secret-rules:\n  - {id: badge, pattern: 'badge \\d{6}'}";
    repo.write(".patchlock.yml", format!("accept-secret: ['{}']\n{rule}\n", fingerprint(&first)));
    assert_eq!(places(&scan(&repo, &[]).run()), ["a:1"]);
    assert_eq!(places(&scan(&repo, &["--config", ".patchlock.yml"]).run()), ["b:1"]);
    repo.commit();
    assert_eq!(places(&scan(&repo, &[]).run()), ["b:1"]);

    repo.write(".patchlock.yml", "secret-rules: [{id: broken, pattern: '('}]");
    repo.commit();
    scan(&repo, &[]).run().exits(2).says("broken");
}

#[test]
fn this_project_passes_its_own_scanner() {
    scan(&Repo::with(&[]), &[project_root().to_str().unwrap()]).run().exits(0);
}
