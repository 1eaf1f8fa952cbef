//! Failures about patches and git that users of similar tools have met.

use super::*;

#[test]
fn an_executable_stays_executable_and_a_link_stays_a_link() {
    let repo = repo("echo one > run.sh; chmod +x run.sh");
    proposes(&repo, "echo two >> run.sh; ln -s run.sh start");
    apply_in(&repo, &repo.path()).exits(0);
    assert_eq!(
        sh(&repo, "test -x run.sh; test -L start; git ls-files -s | cut -c-6"),
        "100755\n120000"
    );
}

#[test]
fn a_copy_a_rename_and_an_odd_name_arrive_byte_for_byte() {
    let repo = repo("echo a > a.txt; echo c > c.txt");
    proposes(&repo, "cp a.txt b.txt; mv c.txt d.txt; echo x > 'na\u{ef}ve \"x\".txt'");
    assert_eq!(patched_paths(&repo), ["b.txt", "c.txt", "d.txt", "na\u{ef}ve \"x\".txt"]);
}

#[test]
fn crlf_alone_is_no_change_where_git_normalises_and_is_kept_elsewhere() {
    let script = r"printf 'one\r\n' > a.txt";
    let normalising = repo("echo '* text=auto' > .gitattributes; echo one > a.txt");
    run(&normalising, script).run().exits(0);
    assert_eq!(normalising.result()["outcome"], "no_change");
    apply_in(&normalising, &normalising.path()).exits(0).says("Nothing to apply");

    let plain = repo("echo one > a.txt");
    sh(&plain, "git config --global core.autocrlf true");
    run(&plain, script).run().exits(0);
    assert!(plain.patch().unwrap().ends_with("-one\n+one\r\n"));
}

#[test]
fn an_addition_and_a_deletion_enter_the_patch_and_nothing_ignored_does() {
    let repo = repo("echo node_modules/ > .gitignore; echo old > old.js");
    proposes(
        &repo,
        r"echo new > new.js; rm old.js; mkdir -p node_modules/x; printf '\0' > node_modules/x/aux.node",
    );
    assert_eq!(patched_paths(&repo), ["new.js", "old.js"]);
}

#[test]
fn an_agent_that_stages_everything_finds_no_file_of_the_runners() {
    let repo = repo("echo one > a.txt");
    run(
        &repo,
        "echo two >> a.txt; git add --all --force; test $(git status -s --ignored | wc -l) = 1",
    )
    .run()
    .exits(0);
    assert_eq!(patched_paths(&repo), ["a.txt"]);
}

#[test]
fn the_patch_is_against_the_commit_that_the_run_started_from() {
    let repo = repo("echo one > a.txt");
    sh(
        &repo,
        "git checkout -qb topic; echo topic > topic.txt; git add .; git commit -qm topic; git branch -u main",
    );
    proposes(
        &repo,
        "echo two >> a.txt; git commit -qam second; echo new > new.txt; git reset -q --soft HEAD~2",
    );
    assert_eq!(patched_paths(&repo), ["a.txt", "new.txt"]);
}

#[test]
fn a_shallow_clone_needs_no_history() {
    let repo = repo("echo one > a.txt");
    sh(&repo, "git clone -q --depth 1 file://$PWD ../shallow");
    let shallow = repo.beside("shallow");
    run_in(&repo, &shallow, "test $(git log --oneline | wc -l) = 1; echo two >> a.txt")
        .run()
        .exits(0);
    assert_patch_is_like_git(&repo, "echo two >> a.txt");
    apply_in(&repo, &shallow).exits(0);
    apply_in(&repo, &repo.path()).exits(0);
    assert_eq!(repo.git(&["rev-parse", "--is-shallow-repository"]), "false");
}

#[test]
fn a_change_to_an_lfs_file_is_withheld_and_named() {
    let repo = repo(WITH_LFS);
    assert!(repo.git(&["show", "HEAD:big.dat"]).starts_with("version "));
    for state in [":", "touch big.dat"] {
        sh(&repo, state);
        let script =
            "grep -q large big.dat; test -z \"$(git status -s)\"; touch big.dat; echo two >> a.txt";
        run(&repo, script).run().exits(0).never_says("uncommitted");
        assert_eq!(patched_paths(&repo), ["a.txt"]);
    }
    withholds(&repo, "echo 'other content' > big.dat", "filter at big.dat");
    withholds(&repo, "rm big.dat", "filter at big.dat");
    withholds(&repo, "echo text > new.dat", "filter at new.dat");
}

#[test]
fn lock_files_pass_unless_they_hold_a_real_token() {
    let repo = repo("echo one > a.txt");
    let script = r#"echo org.slf4j:slf4j-api:2.0.6=default > gradle.lockfile
        echo "\"integrity\": \"sha512-$(seq 99 | sha512sum | cut -c-64 | tr -d '\n' | base64 -w0)\"" > package-lock.json"#;
    proposes(&repo, script);
    let token = "echo ghp_$(seq 9 | sha256sum | base64 | tr -dc A-Za-z0-9 | cut -c-36) >> package-lock.json";
    withholds(&repo, &format!("{script}; {token}"), " at package-lock.json:2");
}

#[test]
fn programs_that_the_repository_or_the_user_name_never_run() {
    let repo =
        repo("echo '*.txt diff=x merge=x' > .gitattributes; seq 20 > a.txt; echo one > b.txt");
    let ran = plant_programs(&repo);
    sh(&repo, "touch a.txt; echo mine >> b.txt");
    let trap = repo.beside("trap");
    let mut command = run(&repo, "sed -i 1d a.txt");
    command
        .env("GIT_EXTERNAL_DIFF", &trap)
        .env("GIT_DIR", "/nonexistent")
        .env("GIT_INDEX_FILE", "/nonexistent");
    command.run().exits(0);
    apply_in(&repo, &repo.path()).exits(0);
    assert!(repo.read("a.txt").starts_with("2\n"));
    assert!(!ran.exists(), "{}", sh(&repo, "cat ../ran"));
}

#[test]
fn the_agents_own_git_folder_is_never_opened() {
    let repo = repo("echo one > a.txt");
    let ran = repo.beside("ran");
    let script = format!(
        "echo two >> a.txt; git config core.fsmonitor 'touch {0}'; git config filter.x.clean 'touch {0}'
        echo '* filter=x' > .git/info/attributes; echo a.txt > .git/info/exclude; rm .git/HEAD; mkfifo .git/HEAD",
        ran.display()
    );
    run(&repo, &format!("mkdir -p .git/info; {script}")).run().exits(0);
    assert_patch_is_like_git(&repo, "echo two >> a.txt");
    assert!(!ran.exists());
}
