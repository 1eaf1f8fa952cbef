//! Whatever state the checkout is in, the agent sees the base commit.

use std::{fs, process::Stdio, thread, time::Duration};

use super::*;

const FILES: &str = "mkdir -p src/deep docs; echo one | tee a.txt src/b.txt src/deep/c.txt docs/d.txt; ln -s a.txt link; echo /target > .gitignore";

/// Git in the view sees a clean tree, by the index and by the files' content alike.
const SEES_THE_BASE: &str = r#"test -z "$(git status --porcelain)"
    rm .git/index; git add --all; test $(git write-tree) = $(git rev-parse HEAD^{tree})"#;

#[track_caller]
fn starts_from_the_base(repo: &Repo, folder: &Path) -> Finished {
    let before = snapshot(repo);
    let script = "echo two >> a.txt; echo two >> src/b.txt";
    let [_, finished] = TIERS.map(|tier| {
        let mut command = run_in(repo, folder, &format!("{SEES_THE_BASE}; {script}"));
        let finished = command.args(["--sandbox", tier]).run().exits(0);
        assert_patch_is_like_git(repo, script);
        finished
    });
    assert_eq!(snapshot(repo), before);
    finished
}

#[test]
fn uncommitted_work_is_left_out_and_the_user_is_told() {
    for work in [
        "echo mine >> a.txt",
        "echo mine >> a.txt; git add a.txt",
        "rm a.txt",
        "git mv a.txt z.txt",
        "chmod +x a.txt",
        "rm a.txt; mkdir a.txt; echo mine > a.txt/x",
        "echo mine > a.txt.new; git add -N a.txt.new",
        "git update-index --assume-unchanged a.txt; echo mine >> a.txt",
        "git update-index --skip-worktree a.txt; echo mine >> a.txt",
        "cp -p a.txt ../stamp; echo uno > a.txt; touch -r ../stamp a.txt",
        "git update-index --split-index; echo mine >> a.txt",
        "echo mine >> a.txt; git stash -q; echo other >> a.txt; git add a.txt; git stash apply || git ls-files -u | grep a.txt",
    ] {
        eprintln!("{work}");
        let repo = repo(FILES);
        sh(&repo, work);
        starts_from_the_base(&repo, &repo.path())
            .says("uncommitted work is left out")
            .says("a.txt");
    }
}

#[test]
fn a_folder_that_became_a_link_is_put_back_and_not_followed() {
    let repo = repo(FILES);
    sh(
        &repo,
        "mv src ../elsewhere; ln -s ../elsewhere src; git init -q nested; mkdir -p empty/too",
    );
    starts_from_the_base(&repo, &repo.path());
    run(&repo, "test ! -e nested; test ! -e empty; test ! -L src").run().exits(0);
}

#[test]
fn an_unusual_index_is_no_uncommitted_work() {
    for state in [
        ":",
        "rm .git/index",
        "echo damaged > .git/index",
        "touch a.txt src/b.txt",
        "git update-index --index-version 4",
        "git update-index --split-index",
        "git sparse-checkout set docs",
        "git sparse-checkout set --sparse-index docs",
        "git checkout -q --detach; git gc -q",
        "git replace $(git rev-parse HEAD:.gitignore) $(echo '*' | git hash-object -w --stdin)",
    ] {
        eprintln!("{state}");
        let repo = repo(FILES);
        sh(&repo, state);
        starts_from_the_base(&repo, &repo.path()).never_says("uncommitted");
    }
}

#[test]
fn worktrees_borrowed_objects_and_subfolders_are_ordinary() {
    let repo = repo(FILES);
    sh(&repo, "git worktree add -q ../linked; git clone -q --shared . ../borrower");
    for folder in ["linked", "borrower", "repo/src/deep"] {
        starts_from_the_base(&repo, &repo.beside(folder)).never_says("uncommitted");
    }
    apply_in(&repo, &repo.beside("linked")).exits(0);
    assert_eq!(sh(&repo, "git -C ../linked status -s; git status -s"), "M  a.txt\nM  src/b.txt");
}

#[test]
fn a_sha256_repository_is_ordinary() {
    let repo = repo(&format!("rm -rf .git; git init -q --object-format=sha256; {FILES}"));
    starts_from_the_base(&repo, &repo.path());
    apply_in(&repo, &repo.path()).exits(0);
    assert_eq!(sh(&repo, "git fsck; git status -s"), "M  a.txt\nM  src/b.txt");
}

#[test]
#[ignore = "needs git 2.45"]
fn a_reftable_repository_is_ordinary() {
    let repo = repo(&format!("rm -rf .git; git init -q --ref-format=reftable -b main; {FILES}"));
    let many_refs = "seq -f 'create refs/heads/b%g HEAD' 999 | git update-ref --stdin";
    sh(&repo, &format!("{many_refs}; git tag -am v1 v1; git tag gone; git tag -d gone"));
    sh(&repo, "git worktree add -q ../linked; git commit -qm later --allow-empty");
    starts_from_the_base(&repo, &repo.path());
    let script = "test $(git branch --show-current) = linked; test $(git tag) = $(git describe)";
    run_in(&repo, &repo.beside("linked"), &format!("{script}; touch new")).run().exits(0);
    apply_in(&repo, &repo.path()).exits(0).says("HEAD has moved");
}

#[test]
fn a_partial_sparse_clone_shows_what_it_has() {
    let repo = repo(&format!("{FILES}; echo other > docs/d.txt"));
    sh(
        &repo,
        "git config uploadpack.allowFilter true; git clone -q --filter=blob:none --sparse file://$PWD ../partial",
    );
    let script = "test -z \"$(git status -s)\"; test ! -e docs/d.txt; echo two >> a.txt";
    run_in(&repo, &repo.beside("partial"), script).run().exits(0).never_says("uncommitted");
    assert_eq!(patched_paths(&repo), ["a.txt"]);
}

#[test]
fn a_folder_that_is_not_a_checkout_says_what_to_do() {
    let repo = repo(FILES);
    sh(
        &repo,
        "mkdir -p project ../plain ../broken/.git; git init -q ../unborn; git clone -q --bare . ../bare",
    );
    for (folder, advice) in [
        ("plain", "git init"),
        ("missing", "not a git repository"),
        ("repo/project", "has no commit with that folder"),
        ("broken", "cannot open the repository"),
        ("unborn", "Commit first"),
        ("bare", "Clone it"),
    ] {
        run_in(&repo, &repo.beside(folder), "touch x").run().exits(2).says(advice);
    }
}

#[test]
fn an_autocrlf_checkout_gives_a_patch_with_the_repositorys_endings() {
    let repo = repo(FILES);
    sh(&repo, "git -c core.autocrlf=true clone -q . ../dos");
    let dos = repo.beside("dos");
    for tier in TIERS {
        let script = format!(r"{SEES_THE_BASE}; printf 'two\r\n' >> a.txt");
        run_in(&repo, &dos, &script)
            .args(["--sandbox", tier])
            .run()
            .exits(0)
            .never_says("uncommitted");
        assert_patch_is_like_git(&repo, "echo two >> a.txt");
    }
    apply_in(&repo, &dos).exits(0);
    assert_eq!(fs::read_to_string(dos.join("a.txt")).unwrap(), "one\r\ntwo\r\n");
}

#[test]
fn a_file_in_another_encoding_is_stored_as_utf8() {
    let repo = repo(
        r"echo '*.rc text working-tree-encoding=UTF-16LE' > .gitattributes; printf 'a\0\n\0' > app.rc",
    );
    proposes(&repo, r"printf 'b\0\n\0' >> app.rc");
    withholds(&repo, "printf odd > app.rc", "filter at app.rc");
}

#[test]
fn ignored_outputs_are_visible_and_ignored_credentials_are_not() {
    let repo = repo(
        "printf '%s\\n' target/ dist/ '*.o' '.env*' '*.pem' .aws > .gitignore; mkdir app; touch app/main.c .env.example; git add -f .env.example",
    );
    let hidden = ".env app/.env.local app/tls.pem .aws/credentials dist/server/.env dist/dep/.git/config target/.env new/.env";
    let shown = "target/debug/ca.pem dist/server/main.js app/main.o new/part.o .env.example";
    sh(
        &repo,
        &format!(
            "for f in {hidden} {shown} new/draft.c; do mkdir -p $(dirname $f); touch $f; done"
        ),
    );
    for tier in TIERS {
        let script = format!("ls {shown}; for f in {hidden} new/draft.c; do test ! -e $f; done");
        run_on(tier, &repo, &script).exits(0).says("from HEAD: new/draft.c\n");
    }
}

#[test]
fn files_that_a_filter_decrypted_are_shown_as_committed() {
    let repo = repo(
        "git config filter.crypt.clean 'tr a-z n-za-m'; echo 'vault filter=crypt' > .gitattributes; echo plain > vault; touch -d @1 vault",
    );
    assert_eq!(repo.read("vault"), "plain\n");
    run(&repo, "test $(cat vault) = cynva; test -z \"$(git status -s)\"").run().exits(0);
    withholds(&repo, "echo more >> vault", "filter at vault");
}

#[test]
fn what_a_local_filter_strips_never_enters_a_patch() {
    let repo = repo("git config filter.strip.clean 'grep -v output'; echo 'notebook filter=strip' > .git/info/attributes
        printf 'cell\noutput\n' > notebook; touch -d @1 notebook; sleep 0.02");
    proposes(&repo, "test -z \"$(git status -s)\"; echo more >> notebook");
}

#[test]
fn what_a_global_filter_strips_never_enters_a_patch() {
    let repo = repo(
        "git config --global filter.strip.clean 'grep -v output'
        mkdir -p ~/.config/git; echo 'a.* filter=strip' > ~/.config/git/attributes
        printf 'cell\noutput\n' | tee a.ipynb a.conf; touch -d @1 a.*; sleep 0.02; git add .",
    );
    assert_eq!(sh(&repo, "git status -s; git show HEAD:a.conf"), "cell");
    for tier in TIERS {
        let with = |script| run_on(tier, &repo, script);
        with("echo more >> a.ipynb").exits(0);
        assert_patch_is_like_git(&repo, "echo more >> a.ipynb");
        for script in ["echo more >> a.conf", "touch a.conf", "mv a.conf b.conf"] {
            assert_withheld(&repo, with(script), "checkout-differs at a.conf");
        }
    }
}

#[test]
fn git_works_in_the_view_and_knows_no_credential() {
    let repo = repo(FILES);
    sh(
        &repo,
        "git tag -am v1 v1; git remote add origin https://user:canary@example.com/r; git config http.extraHeader 'Authorization: canary'",
    );
    let script = "test $(git describe) = v1; test $(git branch --show-current) = main; test $(git log --oneline | wc -l) = 2
        git blame a.txt; if grep -r canar[y] .git; then exit 1; fi
        git mv a.txt z.txt; git mv src lib; git commit -qm moved";
    for tier in TIERS {
        run_on(tier, &repo, script).exits(0);
        assert_patch_is_like_git(&repo, "git mv a.txt z.txt; git mv src lib");
    }
}

#[test]
fn an_edit_that_the_user_makes_during_the_run_never_enters_the_patch() {
    let repo = repo(FILES);
    let while_editing = |file: &str| {
        let script = format!("until grep -qs mine {file}; do sleep 0.02; done; echo two >> a.txt");
        let mut command = run(&repo, &script);
        command.args(["--sandbox", "full", "--timeout", "2m", "--output", "jsonl"]);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        // The first sandbox event follows the survey.
        let mut events =
            std::io::BufRead::lines(std::io::BufReader::new(child.stdout.take().unwrap()));
        assert!(events.any(|event| event.unwrap().contains("\"sandbox\"")));
        thread::sleep(Duration::from_millis(20));
        sh(&repo, &format!("echo mine >> {file}"));
        events.for_each(drop);
        Finished::from(child.wait_with_output().unwrap())
    };
    while_editing("src/b.txt").exits(0);
    assert_eq!(patched_paths(&repo), ["a.txt"]);
    assert_withheld(&repo, while_editing("a.txt"), "checkout-changed at a.txt");
}
