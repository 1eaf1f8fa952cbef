use std::{
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
};

use patchlock_scripted_model::Turn;
use patchlock_testkit::Repo;
use serde_json::json;

use crate::scene::{Scene, edit, has, has_no, read, write};

fn apply(repo: &Repo) {
    repo.git(&["apply", "--index", repo.out().join("proposal.patch").to_str().unwrap()]);
}

#[test]
fn the_agent_finds_reads_and_changes_files_in_both_tiers() {
    let repo = Repo::with(&[
        (".gitignore", "target\n"),
        ("src/deep/lib.rs", "one\nlet answer = 41;\nthree\n"),
        ("notes.md", "the answer\n"),
    ]);
    repo.write("target/built.rs", "answer");
    for tier in ["full", "basic"] {
        let turns = [
            Turn::call("list", json!({})),
            Turn::call("list", json!({"path": "", "glob": ""})),
            Turn::call("list", json!({"glob": "*.rs"})),
            Turn::call("search", json!({"pattern": "(?i)ANSWER"})),
            Turn::call("search", json!({"pattern": "answer", "path": "src", "glob": "*.md"})),
            Turn::call("read", json!({"path": "src/deep/lib.rs", "offset": 2, "limit": 1})),
            edit("src/deep/lib.rs", "41", "42"),
            write("new/folder/file", "new\n"),
        ];
        let played = Scene::new(&repo, turns).args(&["--sandbox", tier]).exits(0);
        let expected = [
            ".gitignore\nnotes.md\nsrc/\nsrc/deep/\n",
            ".gitignore\nnotes.md\nsrc/\nsrc/deep/\n",
            "src/deep/lib.rs\n",
            "notes.md:1:the answer\nsrc/deep/lib.rs:2:let answer = 41;\n",
            "[no matches]",
            "2\tlet answer = 41;\n[3 lines in all; go on with offset 3]",
            "Edited src/deep/lib.rs at line 2.",
            "Wrote new/folder/file.",
        ];
        assert_eq!(played.results(), expected);
        has(&repo.patch().unwrap(), "+let answer = 42;");
        has(&repo.patch().unwrap(), "+++ b/new/folder/file");
        has(&repo.read("src/deep/lib.rs"), "41");
    }
}

#[test]
fn a_file_keeps_its_endings_mark_encoding_and_mode() {
    let repo = Repo::with(&[("windows", "\u{feff}a\r\nb\r\n"), ("whole", "\u{feff}a\r\n")]);
    repo.write("latin1", b"caf\xe9 = 1\nna\xefve\n");
    repo.write("run.sh", "exit 1\n");
    fs::set_permissions(repo.path().join("run.sh"), Permissions::from_mode(0o755)).unwrap();
    repo.commit();
    let turns = [
        edit("windows", "a\nb", "x\ny\nz"),
        write("whole", "a\nb\n"),
        edit("latin1", "= 1", "= 2"),
        write("run.sh", "exit 0\n"),
    ];
    Scene::new(&repo, turns).exits(0);
    apply(&repo);
    assert_eq!(repo.read("windows"), "\u{feff}x\r\ny\r\nz\r\n");
    assert_eq!(repo.read("whole"), "\u{feff}a\r\nb\r\n");
    assert_eq!(fs::read(repo.path().join("latin1")).unwrap(), b"caf\xe9 = 2\nna\xefve\n");
    has(&repo.git(&["ls-files", "--stage", "run.sh"]), "100755");
}

#[test]
fn a_bad_call_is_explained_and_the_run_goes_on() {
    let repo = Repo::with(&[("a", "x = 1\nx = 2\n"), ("binary", "\0"), ("d/e", "")]);
    let cases = [
        (read("absent"), "Cannot read absent: No such file"),
        (read("d"), "use `list`"),
        (read("binary"), "it is binary"),
        (read("d/e"), "[empty]"),
        (Turn::shell("mkfifo $TMPDIR/pipe && ln -s $TMPDIR/pipe link"), "[no output]"),
        (read("link"), "it is not a file"),
        (write("link", "x"), "it is not a file"),
        (Turn::shell("rm link"), "[no output]"),
        (Turn::call("read", json!({"path": "a", "offset": 9})), "only 2 lines"),
        (edit("a", "x =", "y ="), "2 times, at lines 1, 2"),
        (Turn::call("search", json!({"pattern": "("})), "unclosed group"),
        (Turn::call("read", json!({"file": "a"})), "unknown field `file`, expected one of `path`"),
        (Turn::call("read", json!(["a"])), "not a JSON object"),
        (Turn::call("grep", json!({})), "You have: shell, read, write, edit, search, list."),
        (Turn::shell("echo \0"), "has a NUL"),
    ];
    let (turns, advice): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
    let played = Scene::new(&repo, turns).exits(0);
    assert_eq!(played.results().len(), advice.len());
    played.results().iter().zip(advice).for_each(|(result, advice)| has(result, advice));
    assert_eq!(repo.result()["outcome"], "no_change");
}

#[test]
fn long_files_lines_and_searches_come_in_bounded_pages() {
    let long: String = (1..=50_000).map(|number| format!("line {number}\n")).collect();
    let wide = format!("{0}needle{0}", "é ".repeat(100_000));
    let repo = Repo::with(&[("long", &long), ("wide", &wide)]);
    let search = |pattern| Turn::call("search", json!({"pattern": pattern}));
    let turns = [read("long"), read("wide"), search("line"), search("needle")];
    let played = Scene::new(&repo, turns).exits(0);
    let advice = ["50000 lines in all; go on", "more bytes]", "narrow the search", "é needleé"];
    for (result, advice) in played.results().iter().zip(advice) {
        has(result, advice);
        assert!(result.len() <= 32 * 1024);
    }
}

#[test]
fn file_tools_are_confined_like_the_shell() {
    let repo = Repo::with(&[("a", "")]);
    let outside = repo.beside("elsewhere/private.txt");
    repo.write(&outside, "not for the agent");
    let (folder, path) = (outside.parent().unwrap().to_str().unwrap(), outside.to_str().unwrap());
    let allowed = Scene::new(&repo, [read(path)]).args(&["--allow-read", folder]).exits(0);
    has(allowed.results()[0], "not for the agent");

    let played = Scene::new(&repo, [read(path), write(path, "changed")]).exits(0);
    has(played.results()[0], "Cannot read");
    has_no(played.results()[0], "not for the agent");
    assert_eq!(repo.read(&outside), "not for the agent");
}

#[test]
fn a_killed_file_server_is_replaced() {
    let repo = Repo::with(&[("a", "text\n")]);
    let kill = "for p in /proc/[0-9]*; do if tr '\\0' ' ' <$p/cmdline | grep -q ' tool $'; then \
        kill -9 ${p#/proc/}; while [ -e $p ]; do sleep 0.01; done; echo killed; fi; done 2>/dev/null";
    let turns = [read("a"), Turn::shell(kill), read("a")];
    let played = Scene::new(&repo, turns).args(&["--sandbox=full"]).exits(0);
    assert_eq!(played.results(), ["1\ttext\n", "killed\n", "1\ttext\n"]);
}
