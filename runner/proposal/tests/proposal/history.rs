//! What is staged, and what each commit changed.

use bstr::ByteSlice;
use patchlock_proposal::{history, patch};

use super::*;

fn paths(diff: &history::Diff) -> Vec<String> {
    patch::parse(&diff.patch).unwrap().iter().map(|file| file.path.to_string()).collect()
}

#[test]
fn staged_is_the_index_against_head_or_against_nothing() {
    let repo = Repo::with(&[("same", "x\n"), ("changed", "one\n"), ("deleted", "x\n")]);
    repo.write("changed", "staged\n");
    repo.write("blob", "a\0b");
    repo.git(&["rm", "deleted"]);
    repo.git(&["add", "--all"]);
    repo.write("changed", "unstaged\n");
    let diff = history::staged(&repo.path(), None).unwrap();
    assert_eq!(paths(&diff), ["changed", "deleted"]);
    assert!(diff.patch.contains_str("-one\n+staged\n"));
    assert_eq!(diff.binaries, [("blob".into(), b"a\0b".to_vec())]);

    repo.git(&["symbolic-ref", "HEAD", "refs/heads/unborn"]);
    assert_eq!(paths(&history::staged(&repo.path(), None).unwrap()), ["changed", "same"]);
}

#[test]
fn a_range_shows_each_commit_and_only_what_a_merge_itself_changed() {
    let repo = Repo::with(&[("first", "x\n")]);
    repo.git(&["tag", "--annotate", "--message=start", "start"]);
    repo.git(&["checkout", "-b", "side"]);
    repo.write("deep/side", "x\n");
    repo.commit();
    repo.git(&["checkout", "main"]);
    repo.write("main", "x\n");
    repo.commit();
    repo.git(&["merge", "--no-commit", "side"]);
    repo.write("slipped-in", "x\n");
    repo.commit();
    let changed = |range| {
        let mut all = Vec::new();
        history::range(&repo.path(), range, &mut |diff| all.push(paths(&diff).join(" ")))?;
        all.sort();
        Ok::<_, Error>(all)
    };
    assert_eq!(changed("start..main").unwrap(), ["deep/side", "main", "slipped-in"]);
    assert_eq!(changed("side").unwrap(), ["deep/side", "first"]);
    assert_eq!(changed("side...main^").unwrap(), ["deep/side", "main"]);
    let start = |range| history::start(&repo.path(), range).unwrap().map(|base| base.commit());
    assert_eq!(start("side...main"), Some(repo.git(&["rev-parse", "side"])));
    assert_eq!(start("main"), None);
    assert!(matches!(changed("typo..main"), Err(Error::UnknownCommit { .. })));
}
