use std::{env, fs, path::Path};

use patchlock_testkit::{Repo, Run, clean_command, project_root, tool};

use crate::{fingerprint, places, scan, token};

#[test]
fn staged_reads_the_index_and_lets_a_secret_be_removed() {
    let repo = Repo::with(&[("old", &token(1))]);
    repo.git(&["rm", "--quiet", "old"]);
    repo.write("new", token(2));
    repo.write("blob", format!("\0\0\n{}", token(3)));
    scan(&repo, &["--staged"]).run().exits(0);

    repo.git(&["add", "new", "blob"]);
    repo.write("new", "tidied, but not staged");
    assert_eq!(places(&scan(&repo, &["--staged"]).run().exits(10)), ["new:1", "blob:2"]);
}

#[test]
fn a_range_finds_what_a_later_commit_removed_and_cannot_accept_it() {
    let repo = Repo::with(&[("before", &token(1))]);
    let start = repo.git(&["rev-parse", "HEAD"]);
    repo.write("config", token(2));
    let (found, leak) = (scan(&repo, &["config"]).run(), repo.commit());
    repo.write("config", "removed");
    repo.write(".patchlock.yml", format!("accept-secret: ['{}']", fingerprint(&found)));
    repo.commit();
    let report = scan(&repo, &["--range", &format!("{start}..HEAD")]).run().exits(10);
    assert_eq!(places(&report), [format!("{leak:.12} config:1")]);

    repo.git(&["commit", "--quiet", "--allow-empty", "--message", &token(3)]);
    scan(&repo, &["--range", "HEAD~1..HEAD"]).run().exits(10).says("(commit message):1");
}

#[test]
fn no_program_that_the_repository_names_is_run() {
    let repo = Repo::with(&[(".gitattributes", "* diff=spy\n"), ("file", "one\n")]);
    repo.write("file", format!("{}\n", token(1)));
    repo.git(&["add", "file"]);
    let trace = repo.beside("ran");
    repo.git(&["config", "diff.spy.textconv", &format!("touch {}; true", trace.display())]);
    repo.git(&["diff", "--staged"]);
    fs::remove_file(&trace).expect("git itself runs it");

    scan(&repo, &["--staged"]).run().exits(10);
    repo.commit();
    scan(&repo, &["--range", "HEAD"]).run().exits(10);
    assert!(!trace.exists());
}

#[test]
#[ignore = "needs pre-commit"]
fn the_pre_commit_hook_refuses_a_commit() {
    let definition = fs::read_to_string(project_root().join(".pre-commit-hooks.yaml")).unwrap();
    let hooks = Repo::with(&[(".pre-commit-hooks.yaml", &definition)]);
    let (source, revision) = (hooks.path(), hooks.git(&["rev-parse", "HEAD"]));
    let config = format!(
        "repos: [{{repo: {}, rev: '{revision}', hooks: [{{id: scan-secrets}}]}}]\n",
        source.display()
    );
    let repo = Repo::with(&[(".pre-commit-config.yaml", &config), ("file", "one\n")]);
    let run = |program: &Path, args: &[&str]| {
        let binaries = Path::new(env!("CARGO_BIN_EXE_patchlock")).parent().unwrap();
        let path = format!("{}:{}", binaries.display(), env::var("PATH").unwrap());
        clean_command(program, repo.home())
            .current_dir(repo.path())
            .env("PATH", path)
            .args(args)
            .run()
    };
    run(&tool("scan-formats").join("bin/pre-commit"), &["install"]).exits(0);

    let commit =
        ["-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-am", "change"];
    repo.write("file", "two\n");
    run("git".as_ref(), &commit).exits(0).says("Passed");
    repo.write("file", token(1));
    run("git".as_ref(), &commit).exits(1).says("file:1: block github-personal-token");
}
