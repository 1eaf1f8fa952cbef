//! `patchlock apply`.

use super::*;

const FILES: &str = "mkdir dir; seq 30 > a.txt; echo one | tee b.txt dir/c.txt other.txt; echo '*.log' > .gitignore";
const EDITS: &str = "sed -i 's/^3$/three/' a.txt; rm b.txt; rm -r dir; echo file > dir; mkdir new; echo new > new/d.txt";
const STATUS: &str = "M  a.txt\nD  b.txt\nA  dir\nD  dir/c.txt\nA  new/d.txt";

fn proposed() -> Repo {
    let repo = repo(FILES);
    run(&repo, EDITS).run().exits(0);
    repo
}

fn apply(repo: &Repo) -> Finished {
    apply_in(repo, &repo.path())
}

fn status(repo: &Repo) -> String {
    repo.git(&["status", "--porcelain", "--no-renames"])
}

#[track_caller]
fn refuses(repo: &Repo, why: &str, path: &str) {
    let before = snapshot(repo);
    apply(repo).exits(7).says(why).says(&format!("  {path}\n"));
    assert_eq!(snapshot(repo), before);
}

#[test]
fn it_stages_the_change_once_and_then_says_that_it_is_there() {
    let repo = proposed();
    apply(&repo).exits(0).says("Applied and staged 5 files");
    assert_eq!(repo.git(&["diff-files"]), "");
    assert_eq!(status(&repo), STATUS);
    assert_eq!(repo.git(&["write-tree"]), tree_in_clone(&repo, &format!("{EDITS}; git add -A")));
    apply(&repo).exits(0).says("Already applied");
    repo.commit();
    sh(&repo, "echo later >> a.txt");
    apply(&repo).exits(0).says("Already applied");
    assert_eq!(status(&repo), " M a.txt");
}

#[test]
fn unrelated_local_work_survives() {
    let repo = proposed();
    sh(
        &repo,
        "echo staged > staged.txt; git add staged.txt; touch intent untracked; git add -N intent; echo uno > other.txt",
    );
    apply(&repo).exits(0);
    assert_eq!(
        status(&repo),
        STATUS.replace("A  new", " A intent\nA  new")
            + "\n M other.txt\nA  staged.txt\n?? untracked"
    );
}

#[test]
fn an_edit_made_in_the_indexs_own_second_stays_visible_to_git() {
    let repo = proposed();
    sh(
        &repo,
        "git config core.trustctime false; touch -d @99 other.txt; git add other.txt; echo uno > other.txt; touch -d @99 other.txt .git/index",
    );
    apply(&repo).exits(0);
    assert!(status(&repo).contains(" M other.txt"));
}

#[test]
fn local_work_in_the_way_refuses_everything() {
    for (work, path) in [
        ("echo mine >> a.txt", "a.txt"),
        ("echo mine >> a.txt; git add a.txt; git show HEAD:a.txt > a.txt", "a.txt"),
        ("git update-index --assume-unchanged a.txt; echo mine >> a.txt", "a.txt"),
        ("chmod +x a.txt", "a.txt"),
        ("rm a.txt", "a.txt"),
        ("echo mine >> b.txt", "b.txt"),
        ("echo mine > dir/ignored.log", "dir"),
        ("mkdir new; echo mine > new/d.txt", "new/d.txt"),
        ("echo mine > new", "new/d.txt"),
        ("echo mine > new; git add new; rm new", "new/d.txt"),
        ("mkdir ../outside; ln -s ../outside new", "new/d.txt"),
    ] {
        eprintln!("{work}");
        let repo = proposed();
        sh(&repo, work);
        refuses(&repo, "would overwrite uncommitted work", path);
        assert_eq!(sh(&repo, "ls -A ../outside || true"), "");
    }
}

#[test]
fn it_finishes_what_is_half_applied() {
    let repo = proposed();
    sh(&repo, "sed -i 's/^3$/three/' a.txt; rm b.txt dir/c.txt");
    apply(&repo).exits(0);
    assert_eq!(status(&repo), STATUS);
}

#[test]
fn it_merges_three_way_when_the_base_has_moved() {
    let repo = proposed();
    sh(&repo, "sed -i -e 's/^5$/five/' -e 1i0 a.txt; chmod +x a.txt; echo two >> other.txt");
    repo.commit();
    apply(&repo).exits(0).says("merged 1 file three-way");
    assert!(repo.read("a.txt").starts_with("0\n1\n2\nthree\n4\nfive\n"));
    assert_eq!(repo.git(&["write-tree"]), tree_in_clone(&repo, &format!("{EDITS}; git add -A")));
    apply(&repo).exits(0).says("Already applied");
}

#[test]
fn a_conflict_with_newer_commits_changes_and_reverts_nothing() {
    for (commit, path) in [
        ("sed -i 's/^3$/drei/' a.txt", "a.txt"),
        ("rm a.txt", "a.txt"),
        ("echo two >> b.txt", "b.txt"),
        ("mkdir new; echo theirs > new/d.txt", "new/d.txt"),
        ("echo theirs > dir/e.txt", "dir"),
        ("ln -s .. new", "new"),
        ("echo 'd.txt filter=lfs' > .gitattributes", "new/d.txt"),
    ] {
        eprintln!("{commit}");
        let repo = proposed();
        sh(&repo, commit);
        repo.commit();
        refuses(&repo, "conflicts with commits made since its base", path);
    }
}

#[test]
fn a_link_that_escapes_only_after_the_merge_is_a_conflict() {
    let repo = repo(FILES);
    proposes(&repo, "ln -s here/.. link");
    sh(&repo, "ln -s . here");
    repo.commit();
    refuses(&repo, "conflicts with commits", "link");
}

#[test]
fn sparse_checkouts_get_the_files_or_a_reason() {
    let repo = repo(FILES);
    proposes(&repo, "echo two >> dir/c.txt");
    sh(&repo, "git sparse-checkout set --sparse-index elsewhere");
    refuses(&repo, "outside the sparse checkout", "dir/c.txt");
    sh(&repo, "git sparse-checkout set --no-sparse-index elsewhere");
    apply(&repo).exits(0);
    assert_eq!(status(&repo), "M  dir/c.txt");
}

#[test]
fn every_kind_of_index_stays_valid() {
    for state in ["--index-version 4", "--split-index", "--untracked-cache"] {
        let repo = proposed();
        sh(&repo, &format!("git update-index {state}; git status"));
        apply(&repo).exits(0);
        assert_eq!(status(&repo), STATUS, "{state}");
        repo.git(&["fsck"]);
    }
}

#[test]
fn a_running_git_is_not_disturbed() {
    let repo = proposed();
    sh(&repo, "touch .git/index.lock");
    let before = snapshot(&repo);
    apply(&repo).exits(7).says("index.lock");
    assert_eq!(snapshot(&repo), before);
}

#[test]
fn only_a_verified_patch_for_this_repository_is_applied() {
    let repo = proposed();
    let stranger = super::repo("echo other > a.txt");
    apply_in(&repo, &stranger.path()).exits(2).says("has no commit");

    let before = snapshot(&repo);
    sh(&repo, "sed -i s/three/evil/ ../out/proposal.patch");
    apply(&repo).exits(7).says("proposal.patch");
    run(&repo, "touch AGENTS.md").run().exits(10);
    apply(&repo).exits(10).says("has no patch");
    assert_eq!(snapshot(&repo), before);
}

#[test]
fn a_patch_that_failed_its_checks_is_applied_with_a_warning() {
    let repo = repo(FILES);
    run(&repo, EDITS).args(["--check", "false"]).run().exits(11);
    apply(&repo).exits(0).says("failed its checks");
    assert_eq!(status(&repo), STATUS);
}
