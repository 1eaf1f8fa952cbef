//! Real git, fetching from and pushing to repositories and listeners that the tests make.

use std::{
    fs,
    io::{BufRead, BufReader, ErrorKind, Write},
    net::TcpListener,
    os::unix::fs::{PermissionsExt, symlink},
    thread,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use patchlock_proposal::git::{self, Error, HardenedRepo, Identity, RefUpdate, Remote};

use super::*;

const TOKEN: &str = "invented.token.for.a.test";

fn remote(repo: &Repo) -> Remote {
    Remote::parse(repo.path().to_str().unwrap()).unwrap()
}

fn hardened(repo: &Repo) -> HardenedRepo {
    HardenedRepo::create(&repo.beside("hardened")).unwrap()
}

fn author() -> Identity {
    Identity { name: "test".into(), email: "test@example.com".into() }
}

#[test]
fn the_scanned_tree_is_pushed_on_its_own_base_though_the_branch_has_moved() {
    let repo = Repo::with(&[("run.sh", "one\n")]);
    repo.write("run.sh", "patched\n");
    fs::set_permissions(repo.path().join("run.sh"), PermissionsExt::from_mode(0o755)).unwrap();
    symlink("run.sh", repo.path().join("start")).unwrap();
    let patch = cleared(&repo);
    repo.write("run.sh", "moved\n");
    let moved = repo.commit();

    let (git, remote) = (hardened(&repo), remote(&repo));
    assert_eq!(git.default_branch(&remote).unwrap().as_deref(), Some("main"));
    assert_eq!(git.fetch(&remote, patch.base()).unwrap(), patch.base());
    let commit = git.commit(&patch, "Fix it\n", &author()).unwrap();
    git.push(&remote, &commit, "$(topic)", None).unwrap();
    assert_eq!(git.ls_remote(&remote, "refs/heads/$(topic)").unwrap(), Some(commit.clone()));
    let pushed = repo.git(&["log", "-1", "--format=%T %P %s", &commit]);
    assert_eq!(pushed, format!("{} {} Fix it", patch.tree(), patch.base()));
    assert_eq!(repo.git(&["rev-parse", "main"]), moved);
    repo.git(&["fsck", "--strict"]);
}

#[test]
fn a_lost_lease_pushes_nothing() {
    let repo = Repo::with(&[("a", "one\n")]);
    let (git, remote) = (hardened(&repo), remote(&repo));
    let commit = |text: &str| {
        git.commit_files(None, &[("d/f".into(), text.as_bytes())], text, &author()).unwrap()
    };
    let (first, second) = (commit("first"), commit("second"));
    git.push(&remote, &first, "topic", None).unwrap();
    let update = |name, lease| RefUpdate { name, commit: &second, lease };

    let lost = git
        .push_refs(&remote, &[update("refs/heads/other", None), update("refs/heads/topic", None)]);
    assert!(matches!(lost, Err(Error::LeaseLost { name }) if name == "refs/heads/topic"));
    assert_eq!(git.ls_remote(&remote, "refs/heads/other").unwrap(), None);
    git.push_refs(&remote, &[update("refs/heads/topic", Some(&first))]).unwrap();
    assert_eq!(repo.git(&["show", "topic:d/f"]), "second");

    let main = repo.git(&["rev-parse", "main"]);
    let rejected = git.push(&remote, &first, "main", Some(&main)).unwrap_err();
    assert!(rejected.to_string().contains("currently checked out"), "{rejected}");
}

#[test]
fn a_checkout_fetches_no_submodule_and_stores_no_address() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let modules = format!(
        "[submodule \"lib\"]\npath = lib\nurl = http://{}/lib\n",
        server.local_addr().unwrap()
    );
    let repo = Repo::with(&[(".gitmodules", &modules)]);
    let head = repo.git(&["rev-parse", "HEAD"]);
    repo.git(&["update-index", "--add", "--cacheinfo", &format!("160000,{head},lib")]);
    repo.git(&["commit", "--message=submodule"]);
    repo.git(&["update-ref", "refs/pull/7/head", "HEAD"]);

    let base =
        git::checkout(&remote(&repo), "refs/pull/7/head", &repo.beside("clone"), None).unwrap();
    assert_eq!(base.commit(), repo.git(&["rev-parse", "HEAD"]));
    assert_eq!(repo.git(&["-C", "../clone", "status", "--porcelain"]), "");
    assert_eq!(base.survey().unwrap().cleanup, []);
    assert_eq!(base.origin_url(), None);
    assert_eq!(server.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn any_other_configuration_refuses_the_command() {
    let repo = Repo::with(&[("a", "one\n")]);
    let (git, remote) = (hardened(&repo), remote(&repo));
    git.fetch(&remote, "HEAD").unwrap();
    repo.git(&["config", "--file=../hardened/config", "harmless.looking", "true"]);
    assert!(matches!(git.fetch(&remote, "HEAD"), Err(Error::Tampered(_))));
    assert!(matches!(HardenedRepo::create(&repo.path()), Err(Error::NotEmpty(_))));
}

/// Answers one request. Gives its head, and the arguments of every process at that moment.
fn serve(answer: String) -> (Remote, thread::JoinHandle<(String, String)>) {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let remote = Remote::parse(&format!("http://{}/r.git", server.local_addr().unwrap())).unwrap();
    let seen = thread::spawn(move || {
        let (mut stream, _) = server.accept().unwrap();
        let lines = BufReader::new(&stream).lines().map(Result::unwrap);
        let head: String = lines.take_while(|line| !line.is_empty()).collect();
        let processes = fs::read_dir("/proc").unwrap().map(|process| process.unwrap().path());
        let arguments =
            processes.filter_map(|process| fs::read_to_string(process.join("cmdline")).ok());
        let port = format!(":{}/", server.local_addr().unwrap().port());
        let arguments = arguments.filter(|arguments| arguments.contains(&port)).collect();
        write!(stream, "HTTP/1.1 {answer}").unwrap();
        (head, arguments)
    });
    (remote, seen)
}

#[test]
fn the_token_is_a_header_and_in_no_argument_file_or_message() {
    let repo = Repo::with(&[]);
    let git = hardened(&repo);
    let (remote, seen) =
        serve(format!("403 Forbidden\r\nContent-Type: text/plain\r\n\r\nbad {TOKEN}\n"));
    let refusal = git.fetch(&remote.with_token(TOKEN.into()), "HEAD").unwrap_err().to_string();
    let (head, arguments) = seen.join().unwrap();
    let encoded = BASE64_STANDARD.encode(format!("x-access-token:{TOKEN}"));
    assert!(head.contains(&format!("Authorization: Basic {encoded}")), "{head}");
    assert!(
        arguments.contains("fetch") && !arguments.contains(&encoded) && !arguments.contains(TOKEN)
    );
    assert!(refusal.contains("bad ***"), "{refusal}");
    assert!(!fs::read_to_string(git.path().join("config")).unwrap().contains(&encoded));
}

#[test]
fn a_token_follows_no_redirect_and_nothing_waits_at_a_prompt() {
    let repo = Repo::with(&[]);
    let git = hardened(&repo);
    let other = TcpListener::bind("127.0.0.1:0").unwrap();
    other.set_nonblocking(true).unwrap();
    let (remote, _) =
        serve(format!("302 Found\r\nLocation: http://{}/\r\n\r\n", other.local_addr().unwrap()));
    let refusal = git.ls_remote(&remote.with_token(TOKEN.into()), "HEAD").unwrap_err();
    assert!(refusal.to_string().contains("302"), "{refusal}");
    assert_eq!(other.accept().unwrap_err().kind(), ErrorKind::WouldBlock);

    let (remote, _) = serve("401 Unauthorized\r\nWWW-Authenticate: Basic\r\n\r\n".into());
    let refusal = git.ls_remote(&remote, "HEAD").unwrap_err();
    assert!(refusal.to_string().contains("prompts disabled"), "{refusal}");
}

#[test]
fn addresses_and_names_cannot_pass_for_options_or_programs() {
    for good in [
        "https://example.com/a/b.git",
        "http://[::1]:3000/a",
        "git@example.com:a/b",
        "ssh://git@example.com/a",
        "file:///srv/a",
        "/srv/a",
    ] {
        assert!(Remote::parse(good).is_ok(), "{good}");
    }
    for bad in [
        "ext::sh -c id",
        "--upload-pack=id",
        "ssh://-oProxyCommand=id/a",
        "git@-oProxyCommand=id:a",
        "git://example.com/a",
        "http://example.com/a",
        "https://user:word@example.com/a",
        "https://example.com/a\nb",
        "relative/path",
    ] {
        assert!(matches!(Remote::parse(bad), Err(Error::BadRemote(_))), "{bad}");
    }
    let repo = Repo::with(&[]);
    let git = hardened(&repo);
    for bad in ["--all", "main", "refs/heads/*", "refs/heads/a:refs/heads/b"] {
        assert!(matches!(git.fetch(&remote(&repo), bad), Err(Error::BadName(_))), "{bad}");
    }
    for bad in ["-f", "a..b", "a b", "HEAD", ""] {
        assert!(git::check_branch_name(bad).is_err(), "{bad}");
    }
}

#[test]
fn the_origin_is_told_without_its_credentials() {
    let repo = Repo::with(&[]);
    repo.git(&["remote", "add", "origin", &format!("https://{TOKEN}@example.com/a.git")]);
    assert_eq!(
        Base::open(&repo.path()).unwrap().origin_url().unwrap(),
        "https://example.com/a.git"
    );
}
