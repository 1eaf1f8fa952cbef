//! A patch from disk is hostile. Whatever the reader accepts, real git reads in the same way.

use std::{fs, os::unix::fs::symlink};

use bstr::ByteSlice;
use fastrand::Rng;
use patchlock_proposal::{Changes, Inspector, patch};
use patchlock_scanner::Finding;
use patchlock_testkit::{Run, clean_command};

use super::*;

/// A repository, and a patch with every kind of section.
fn sample() -> (Repo, Vec<u8>) {
    let numbers: String = (1..=20).map(|number| format!("{}\n", number % 7)).collect();
    let repo = Repo::with(&[
        ("a.txt", &numbers),
        ("b c", "no newline"),
        ("gone", "x\n"),
        ("kind", "file\n"),
        ("run", ""),
    ]);
    repo.write("a.txt", numbers.replacen("2\n", "two\r\n", 1) + "end");
    repo.write("b c", "no newline\nnow\n");
    repo.write("d/\"quoted\" \u{e9}", "new\n");
    repo.write("empty", "");
    fs::remove_file(repo.path().join("gone")).unwrap();
    fs::remove_file(repo.path().join("kind")).unwrap();
    symlink("a.txt", repo.path().join("kind")).unwrap();
    clean_command("chmod", "").arg("+x").arg(repo.path().join("run")).run().exits(0);
    let patch = take_patch(&repo);
    (repo, patch)
}

fn tree_by_git(repo: &Repo, patch: &[u8]) -> String {
    fs::write(repo.beside("patch"), patch).unwrap();
    repo.git(&["read-tree", "HEAD"]);
    repo.git(&["apply", "--cached", "../patch"]);
    repo.git(&["write-tree"])
}

fn mutate(rng: &mut Rng, patch: &[u8]) -> Vec<u8> {
    const PIECES: &[&str] = &[
        "0",
        "1",
        "9",
        " ",
        "\t",
        "\r",
        "\n",
        "\"",
        "\\",
        "/",
        "../",
        "-",
        "+",
        ",0",
        "\0",
        "/dev/null",
        "4294967295",
        "120000",
        "160000",
        "rename from a.txt\n",
        "\\ No newline at end of file\n",
    ];
    let mut lines: Vec<Vec<u8>> = patch.lines_with_terminator().map(<[u8]>::to_vec).collect();
    for _ in 0..rng.usize(1..=3) {
        let (at, other) = (rng.usize(..lines.len()), rng.usize(..lines.len()));
        let column = rng.usize(..=lines[at].len());
        let end = lines[at].len().min(column + rng.usize(..3));
        match rng.u8(..8) {
            0 => lines[at].clear(),
            1 => lines.insert(at, lines[other].clone()),
            2 => lines.swap(at, other),
            3 => lines.truncate(at + 1),
            4 => drop(lines[at].splice(column..end, [rng.u8(..)])),
            _ => drop(lines[at].splice(column..end, rng.choice(PIECES).unwrap().bytes())),
        }
    }
    lines.concat()
}

#[test]
fn fuzzed_patches_are_refused_or_mean_the_same_to_git() {
    let (repo, patch) = sample();
    let base = Base::open(&repo.path()).unwrap();
    let bench = Workbench::new(&base).unwrap();
    let (mut rng, mut accepted) = (Rng::with_seed(1), 0);
    let rounds = 3000;
    for round in 0..rounds {
        let bytes = if round == 0 { patch.clone() } else { mutate(&mut rng, &patch) };
        let Ok(Staged::Ready(staged)) = bench.stage_patch(bytes.clone(), &Policy::default()) else {
            assert_ne!(round, 0);
            continue;
        };
        eprintln!("round {round}:\n{}", bytes.as_bstr());
        let cleared = staged.clear(&mut Verdict(Ok(()))).unwrap();
        assert_eq!(cleared.tree(), tree_by_git(&repo, &bytes));
        accepted += 1;
    }
    assert!((50..rounds / 2).contains(&accepted), "{accepted}");
}

struct Verdict(Result<(), String>);

impl Inspector for Verdict {
    fn inspect(&mut self, _: &[u8]) -> Result<Vec<Finding>, String> {
        self.0.clone().map(|()| Vec::new())
    }
}

#[test]
fn a_scanner_that_fails_withholds_the_patch() {
    let (repo, patch) = sample();
    let clear = |verdict| match stage(&repo, &patch, &Policy::default()).unwrap() {
        Staged::Ready(staged) => staged.clear(&mut Verdict(verdict)),
        other => panic!("{other:?}"),
    };
    assert_eq!(clear(Ok(())).unwrap().bytes(), patch);
    let withheld = clear(Err("it crashed".into())).unwrap_err();
    assert_eq!(withheld.to_string(), "scanner-failed: the patch could not be scanned: it crashed");
}

fn addition(path: &str, mode: &str, body: &str) -> String {
    format!(
        "diff --git a/{path} b/{path}\nnew file mode {mode}\n--- /dev/null\n+++ b/{path}\n{body}"
    )
}

#[test]
fn a_patch_from_disk_meets_the_same_policy() {
    let repo = Repo::with(&[("a.txt", "one\n")]);
    let only_docs = Policy::new(&["**".into()], &["docs".into()]).unwrap();
    let link = "@@ -0,0 +1 @@\n+..\n\\ No newline at end of file\n";
    let line = "@@ -0,0 +1 @@\n+x\n";
    assert!(matches!(
        stage(&repo, addition("docs/a", "100644", line).as_bytes(), &only_docs),
        Ok(Staged::Ready(_))
    ));
    for (path, mode, body, rule) in [
        ("src/a", "100644", line, "outside-role"),
        ("docs/../../a", "100644", line, "unsafe-name"),
        ("/docs/a", "100644", line, "unsafe-name"),
        ("docs/.git/hooks/x", "100755", line, "git-folder"),
        ("docs", "120000", link, "escaping-link"),
        ("docs/sub", "160000", line, "submodule"),
    ] {
        let staged = stage(&repo, addition(path, mode, body).as_bytes(), &only_docs).unwrap();
        assert!(
            matches!(&staged, Staged::Withheld(withheld) if withheld.reasons[0].rule == rule),
            "{path}: {staged:?}"
        );
    }
}

#[test]
fn what_git_could_read_differently_or_the_scanner_could_miss_is_refused() {
    let repo = Repo::with(&[("a.txt", "one\n")]);
    let one = addition("b", "100644", "@@ -0,0 +1 @@\n+x\n");
    for (patch, error) in [
        (one.replace("+++ b/b", "+++ b/AGENTS.md"), "expected the section's own path on line 4"),
        (
            format!("{one}--- a/a.txt\n+++ b/a.txt\n@@ -1 +1 @@\n-one\n+two\n"),
            "expected `diff --git` on line 7",
        ),
        ("diff --git a/a.txt b/b\nrename from a.txt\nrename to b\n".into(), "the same path twice"),
        (
            "diff --git a/b b/b\nnew file mode 100644\nGIT binary patch\n".into(),
            "expected `diff --git` on line 3",
        ),
        (
            addition("b", "100644", "@@ -0,0 +1,2 @@\n+half\n\\ No newline at end of file\n+way\n"),
            "does not fit `b`",
        ),
        (one.replace("a/b b/b", r#""a/\142" "b/\142""#), "the same path twice"),
        (one.repeat(2), "does not fit `b`"),
        (one.replace("/b", "/a.txt"), "does not fit `a.txt`"),
        (one.replace("/b", "/a.txt/b"), "`a.txt` is both a file and a folder"),
    ] {
        let refusal = stage(&repo, patch.as_bytes(), &Policy::default()).unwrap_err().to_string();
        assert!(refusal.contains(error), "{patch}\n{refusal}");
    }
}

#[test]
fn lines_are_numbered_as_in_their_files() {
    let (_, bytes) = sample();
    let files = patch::parse(&bytes).unwrap();
    let added: Vec<_> =
        files[0].added().map(|line| (line.new, line.text.to_string(), line.newline)).collect();
    assert_eq!(added, [(Some(2), "two\r".into(), true), (Some(21), "end".into(), false)]);
    assert_eq!(files[0].removed().map(|line| line.old).collect::<Vec<_>>(), [Some(2)]);
}

/// Two random sequences of two lines are the worst case for a diff.
#[test]
fn a_huge_hostile_difference_is_written_without_a_search() {
    let mut rng = Rng::with_seed(2);
    let mut noise =
        || (0..600_000).map(|_| if rng.bool() { "a\n" } else { "b\n" }).collect::<String>();
    let repo = Repo::with(&[("noise", &noise())]);
    repo.write("noise", noise());
    let base = Base::open(&repo.path()).unwrap();
    let changes = Changes { root: repo.path(), removed: Vec::new(), written: vec!["noise".into()] };
    let staged = Workbench::new(&base).unwrap().stage(&changes, &Policy::default()).unwrap();
    let Staged::Ready(staged) = staged else { panic!("{staged:?}") };
    let cleared = staged.clear(&mut Verdict(Ok(()))).unwrap();
    assert_eq!(cleared.bytes().find_iter("\n@@").count(), 1);
    assert_eq!(cleared.tree(), tree_by_git(&repo, cleared.bytes()));
}

#[test]
fn a_file_of_the_base_is_read_through_links_inside_the_tree_only() {
    let repo = Repo::with(&[("docs/rules.md", "committed")]);
    symlink("docs/rules.md", repo.path().join("inside")).unwrap();
    symlink("../repo/docs/rules.md", repo.path().join("outside")).unwrap();
    repo.commit();
    repo.write("docs/rules.md", "uncommitted");
    let base = Base::open(&repo.path()).unwrap();
    assert_eq!(base.read("inside").unwrap().unwrap(), b"committed");
    for path in ["outside", "docs", "missing"] {
        assert_eq!(base.read(path).unwrap(), None, "{path}");
    }
}
