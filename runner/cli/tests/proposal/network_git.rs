//! The `git` program as a batch starts it, to clone.

use std::{fs, io::Read, net::TcpListener, process::Stdio};

use super::*;

fn batch(repo: &Repo, address: &str) -> Command {
    let file = repo.beside("batch.yml");
    let tasks =
        format!("tasks:\n  - id: t\n    repos: ['{address}']\n    command: echo two >> a.txt\n");
    fs::write(&file, tasks).unwrap();
    let mut command = patchlock!(repo.home());
    command.arg("batch").arg(file).arg("--out").arg(repo.out()).current_dir(repo.path());
    command
}

#[test]
fn no_configuration_variable_or_relative_path_entry_reaches_git() {
    let repo = repo(
        "echo '* filter=x' > .gitattributes; echo 'a.txt !filter' >> .gitattributes; echo one > a.txt",
    );
    sh(&repo, "git clone -q --bare . ../origin.git");
    let ran = plant_programs(&repo);
    sh(
        &repo,
        "cp ../trap git; git config --global core.hooksPath $PWD/.git/hooks; cp ~/.gitconfig ../variable",
    );
    let mut command = batch(&repo, &format!("file://{}", repo.beside("origin.git").display()));
    command.env("PATH", format!(":.:{}", std::env::var("PATH").unwrap()));
    command.env("GIT_CONFIG_GLOBAL", repo.beside("variable")).env("GIT_EXEC_PATH", "/nonexistent");
    command.run().exits(0);
    assert!(sh(&repo, "cat ../out/t/*/proposal.patch").ends_with("+two"));
    assert!(!ran.exists(), "{}", sh(&repo, "cat ../ran"));
}

#[test]
fn git_and_its_helpers_die_with_patchlock() {
    let (repo, server) = (repo(":"), TcpListener::bind("127.0.0.1:0").unwrap());
    let mut command = batch(&repo, &format!("http://{}/a/b.git", server.local_addr().unwrap()));
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let (mut connection, _) = server.accept().unwrap();
    connection.read_exact(&mut [0; 4]).unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    // A helper that survived would wait a minute for its answer.
    connection.set_read_timeout(Some(std::time::Duration::from_secs(45))).unwrap();
    let mut request = String::new();
    connection.read_to_string(&mut request).unwrap();
    assert!(request.contains("git-upload-pack"), "{request}");
}
