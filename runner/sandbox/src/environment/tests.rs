use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
};

use super::*;
use crate::Tier::{Basic, Full};

const ONLINE: bool = true;
const OFFLINE: bool = false;

/// A host with a home folder and a checkout of its own.
struct Machine {
    folder: tempfile::TempDir,
    variables: Vec<(&'static str, String)>,
}

impl Machine {
    /// `~` in a variable stands for the home folder.
    fn with(files: &[&str], variables: &[(&'static str, &str)]) -> Self {
        let mut machine = Self { folder: tempfile::tempdir().unwrap(), variables: Vec::new() };
        files.iter().chain(&["work/repo/README"]).for_each(|file| machine.write(file, ""));
        let home = machine.home("").display().to_string();
        let expand = |&(name, value): &(_, &str)| (name, value.replace('~', &home));
        machine.variables = [("HOME", "~")].iter().chain(variables).map(expand).collect();
        machine
    }

    fn home(&self, path: &str) -> PathBuf {
        self.folder.path().join("home").join(path).components().collect()
    }

    fn write(&self, file: &str, content: &str) {
        let path = self.home(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn plan(&self, tier: Tier, online: bool) -> Plan {
        let checkout = &self.home("work/repo");
        let variables = self.variables.iter().map(|(name, value)| (name.into(), value.into()));
        let (root, home) = match tier {
            Full => (checkout.clone(), self.home("")),
            Basic => ("/view/root".into(), "/view/home".into()),
        };
        let request =
            Request { checkout, root: &root, home: &home, temp: "/tmp".as_ref(), tier, online };
        plan_for(&Host::new(variables.collect(), checkout), &request)
    }

    #[track_caller]
    fn shows(&self, plan: &Plan, shown: &[&str], unseen: &[&str]) {
        let sees = |file: &str| {
            let within = |paths| is_within(&self.home(file), paths);
            (within(&plan.readable) || within(&plan.overlaid)) && !within(&plan.hidden)
        };
        shown.iter().for_each(|file| assert!(sees(file), "{file} is not shown: {plan:#?}"));
        unseen.iter().for_each(|file| assert!(!sees(file), "{file} is shown: {plan:#?}"));
    }
}

fn variable<'a>(plan: &'a Plan, name: &str) -> Option<&'a str> {
    plan.variables.iter().find(|(found, _)| found == name)?.1.to_str()
}

#[test]
fn toolchains_are_shown_without_the_logins_beside_them() {
    let shown = [
        ".cargo/bin/cargo",
        ".cargo/registry/src/a",
        ".rustup/toolchains/stable",
        ".nvm/versions/node/bin/node",
        ".npm/_cacache/a",
        ".npm-global/lib/node_modules/a",
        ".npm-global/bin/a",
        ".fly/bin/fly",
        "jdk/lib/jvm.cfg",
        "jdk/conf/security",
        "jdk/bin/java",
        "bin/script",
        "tools/node/a",
    ];
    let unseen = [
        ".cargo/credentials.toml",
        ".npmrc",
        ".npm/_logs/a",
        ".fly/config.yml",
        ".ssh/id",
        "lib/notes",
        "work/repo/Cargo.toml",
        "work/repo/package.json",
    ];
    let path = "~/.cargo/bin:~/.npm-global/bin:~/.fly/bin:~/jdk/bin:~/bin:/usr/bin";
    let variables = [("PATH", path), ("RUNNER_TOOL_CACHE", "~/tools")];
    let machine = Machine::with(&[&shown[..], &unseen].concat(), &variables);
    for (tier, online) in [(Full, ONLINE), (Full, OFFLINE), (Basic, ONLINE), (Basic, OFFLINE)] {
        machine.shows(&machine.plan(tier, online), &shown, &unseen);
    }
}

#[test]
fn no_variable_opens_a_private_folder() {
    let unseen =
        [".ssh/id", ".config/gh/hosts.yml", ".local/share/keys", "work/temp/a", "work/repo/.env"];
    for value in ["~", "~/..", "/", "~/work", "~/work/temp", "~/work/repo", "~/.config", "~/link"] {
        for name in ["PATH", "JAVA_HOME", "RUSTUP_HOME", "SSL_CERT_DIR", "GOCACHE"] {
            let variables = [(name, value), ("RUNNER_TEMP", "~/work/temp")];
            let machine = Machine::with(&[&unseen[..], &["work/repo/go.mod"]].concat(), &variables);
            symlink(machine.home(""), machine.home("link")).unwrap();
            machine.shows(
                &machine.plan(Full, ONLINE),
                &[],
                &[&unseen[..], &["link/.ssh/id"]].concat(),
            );
        }
    }
}

#[test]
fn links_on_the_path_lead_to_their_installs() {
    let venv = ".local/share/pipx/venvs/ruff";
    let (program, marker) = (format!("{venv}/bin/ruff"), format!("{venv}/pyvenv.cfg"));
    let shown = [&*program, &marker, "python/bin/python3", "python/lib/os.py", "dotfiles/script"];
    let unseen = ["dotfiles/netrc", ".local/share/keyrings/login", "python/notes"];
    let machine = Machine::with(
        &[&shown[..], &unseen, &[".local/bin/a"]].concat(),
        &[("PATH", "~/.local/bin")],
    );
    symlink("../share/pipx/venvs/ruff/bin/ruff", machine.home(".local/bin/ruff")).unwrap();
    symlink(machine.home("python/bin/python3"), machine.home(venv).join("bin/python")).unwrap();
    symlink(machine.home("dotfiles/script"), machine.home(".local/bin/script")).unwrap();
    symlink("loop", machine.home(".local/bin/loop")).unwrap();
    machine.shows(&machine.plan(Basic, OFFLINE), &shown, &unseen);
}

#[test]
fn settings_are_shown_unless_they_hold_a_login() {
    let files = [".cargo/config.toml", "maven/conf/settings.xml"];
    let others = ["maven/bin/m2.conf", "work/repo/Cargo.toml"];
    let machine = Machine::with(&[files, others].concat(), &[("PATH", "~/maven/bin")]);
    machine.write(files[0], "[build]\njobs = 2\n");
    machine.write(files[1], "<settings><!-- <password>sample</password> --></settings>");
    machine.shows(&machine.plan(Full, OFFLINE), &files, &[]);
    machine.write(files[0], "[http]\nproxy = 'http://me:word@proxy.test'\n");
    machine.write(files[1], "<settings><!-- real --><password>word</password></settings>");
    machine.shows(&machine.plan(Full, OFFLINE), &others[..1], &files);
}

#[test]
fn what_other_users_cannot_read_is_found() {
    let machine = Machine::with(&["etc/hosts", "etc/ssh/key", "etc/private/a"], &[]);
    for (path, mode) in [("etc/ssh/key", 0o640), ("etc/private", 0o710), ("etc/ssh", 0o755)] {
        fs::set_permissions(machine.home(path), fs::Permissions::from_mode(mode)).unwrap();
    }
    let mut found = Vec::new();
    credentials::closed_to_others(&machine.home("etc"), &mut found);
    assert_eq!(outermost(found), ["etc/private", "etc/ssh/key"].map(|path| machine.home(path)));
}

#[test]
fn only_listed_variables_come_through() {
    let variables = [
        ("GITHUB_TOKEN", "a"),
        ("HTTPS_PROXY", "http://proxy.test"),
        ("GOPROXY", "https://me:word@modules.test"),
        ("LC_ALL", "C"),
        ("PATH", ":.:bin:~/work/repo/.venv/bin:/usr/bin"),
    ];
    let plan = Machine::with(&[], &variables).plan(Basic, OFFLINE);
    let passed = variables.map(|(name, _)| variable(&plan, name));
    let path = "/view/root/.venv/bin:/usr/bin:\
                /view/home/.local/bin:/view/home/.cargo/bin:/view/home/go/bin";
    assert_eq!(passed, [None, None, None, Some("C"), Some(path)]);
}

#[test]
fn cargo_stays_in_place_until_it_has_to_write() {
    let machine = Machine::with(&["work/repo/Cargo.toml", ".cargo/registry/cache/io/a.crate"], &[]);
    let in_place = |online| variable(&machine.plan(Basic, online), "CARGO_HOME").is_some();
    assert!(!in_place(OFFLINE), "a.crate has to be unpacked");
    machine.write(".cargo/registry/src/io/a/lib.rs", "source");
    assert!(in_place(OFFLINE) && !in_place(ONLINE));

    let home = tempfile::tempdir().unwrap();
    machine.plan(Basic, ONLINE).furnishings.place(home.path()).unwrap();
    let sources = home.path().join(".cargo/registry/src/io");
    assert_eq!(fs::read_to_string(sources.join("a/lib.rs")).unwrap(), "source");
    fs::create_dir(sources.join("b")).unwrap();
    assert!(!machine.home(".cargo/registry/src/io/b").exists());
}

#[test]
fn package_hosts_are_those_of_the_ecosystems_in_use() {
    let files = ["work/repo/services/api/go.mod", "work/repo/node_modules/a/Gemfile"];
    let machine = Machine::with(&files, &[]);
    let hosts = package_hosts(&machine.home("work/repo"), &["python -m pip install x".into()]);
    let expected = ["files.pythonhosted.org", "proxy.golang.org", "pypi.org", "sum.golang.org"];
    assert_eq!(Vec::from_iter(hosts), expected);
}

#[test]
fn a_virtual_environment_follows_the_view_but_never_a_link() {
    let files = ["work/repo/.venv/pyvenv.cfg", "work/repo/linked/pyvenv.cfg"];
    let machine = Machine::with(&files, &[]);
    let checkout = machine.home("work/repo").canonicalize().unwrap();
    let script = format!("#!{}/.venv/bin/python", checkout.display());
    machine.write("work/repo/.venv/bin/pytest", &script);
    machine.write("private/history", &script);
    symlink(machine.home("private"), checkout.join("linked/bin")).unwrap();
    symlink(machine.home("private/history"), checkout.join(".venv/bin/link")).unwrap();

    let edits =
        virtual_environments(&checkout, "/view".as_ref(), &[".venv/bin".into(), "linked".into()]);
    let (path, bytes) = (".venv/bin/pytest".into(), "#!/view/.venv/bin/python".into());
    assert_eq!(edits, [crate::Edit::File { path, bytes, executable: true }]);
}
