//! A small project of each ecosystem depends on the package `one`, and later also on `two`.

use std::{path::PathBuf, process::Command};

use patchlock_testkit::{Job, Run, Tier, User, job, tool};

use crate::registry::Registry;

/// `REGISTRY` in any of these stands for the registry's URL.
struct Project {
    files: &'static [(&'static str, &'static str)],
    variables: &'static [(&'static str, &'static str)],
    /// Writes the package `$name` into the registry's folder.
    publish: &'static str,
    fetch: &'static str,
    /// Builds and tests with no network.
    test: &'static str,
    /// Fails unless the host's caches and build outputs are in use.
    is_warm: &'static str,
    fetch_another: &'static str,
}

const TIERS: [Tier; 2] = [Tier::Full, Tier::BasicAbi4];

struct Trial {
    job: Job,
    project: Project,
    registry: Registry,
    /// Programs to find first.
    programs: PathBuf,
}

impl Trial {
    fn new(user: User, programs: PathBuf, project: Project) -> Self {
        let job = job!(Tier::Full, user, &[]);
        let registry = Registry::serve(job.repo.beside("registry"));
        let trial = Self { job, project, registry, programs };
        for (path, content) in trial.project.files {
            trial.job.repo.write(path, trial.fill(content));
        }
        trial.job.repo.commit();
        let publish = trial.fill(trial.project.publish);
        trial.outside(&format!(
            "set -e; mkdir ../registry; cd ../registry; for name in one two; do {publish}\ndone"
        ));
        trial
    }

    fn fill(&self, text: &str) -> String {
        text.replace("REGISTRY", &format!("http://localhost:{}", self.registry.port))
    }

    fn variables(&self, host: &str) -> impl Iterator<Item = (&str, String)> {
        let fill = move |value| self.fill(value).replace("localhost", host);
        self.project.variables.iter().map(move |&(name, value)| (name, fill(value)))
    }

    #[track_caller]
    fn succeed(&self, command: &mut Command) {
        let rustup = std::env::var_os("RUSTUP_HOME").map(PathBuf::from);
        command.env("RUSTUP_HOME", rustup.unwrap_or(std::env::home_dir().unwrap().join(".rustup")));
        command.env("PATH", format!("{}:/usr/local/bin:/usr/bin:/bin", self.programs.display()));
        command.run().exits(0);
    }

    #[track_caller]
    fn outside(&self, script: &str) {
        let mut shell = self.job.shell(script);
        shell.env("MAVEN_OPTS", format!("-Duser.home={}", self.job.repo.home().display()));
        self.succeed(shell.envs(self.variables("localhost")));
    }

    /// Returns what the registry was asked for.
    #[track_caller]
    fn inside(&self, setup: Option<&str>, script: &str) -> String {
        let before = self.job.snapshot();
        self.registry.requests();
        let mut run = self.job.inside(script);
        if let Some(setup) = setup {
            run.args(["--setup", &self.fill(setup), "--allow-host"]);
            run.arg(format!("localhost:{}", self.registry.port));
        }
        // Go sends nothing for `localhost` to a proxy, unless the name has its final dot.
        self.succeed(run.envs(self.variables("localhost.")));
        assert_eq!(self.job.repo.result()["sandbox"], self.job.tier.name());
        assert_eq!(self.job.repo.patch(), None, "what setup made is no part of a patch");
        assert_eq!(self.job.snapshot(), before, "the host's caches are as they were");
        self.registry.requests().join(" ")
    }

    fn run(mut self) {
        let Project { fetch, test, is_warm, fetch_another, .. } = self.project;
        for tier in TIERS {
            self.job.tier = tier;
            assert!(self.inside(Some(fetch), "true").contains("one"), "cold, in {tier:?}");
        }
        self.outside(&format!("{} && {test} && git add --all", self.fill(fetch)));
        self.outside(
            "git -c user.name=test -c user.email=test@example.com commit --allow-empty -m locked",
        );
        for tier in TIERS {
            self.job.tier = tier;
            self.inside(None, &format!("{is_warm} && {test}"));
            assert!(self.inside(Some(fetch_another), test).contains("two"), "warm, in {tier:?}");
        }
    }
}

fn installers() -> PathBuf {
    tool("installers").join("bin")
}

fn builders() -> PathBuf {
    tool("builders").join("bin")
}

#[test]
#[ignore = "takes a while"]
fn cargo() {
    let project = Project {
        files: &[
            (".gitignore", "target/\n"),
            (
                "Cargo.toml",
                "[package]\nname = 'app'\nedition = '2021'\n[dependencies]\none = '1'\n",
            ),
            (
                ".cargo/config.toml",
                "source.crates-io.replace-with = 'own'\nsource.own.registry = 'sparse+REGISTRY/'\n",
            ),
            ("src/lib.rs", "#[test]\nfn works() { assert_eq!(one::NAME, \"one\") }\n"),
        ],
        variables: &[],
        publish: r#"
            mkdir -p $name-1.0.0/src $name/1.0.0 3/${name:0:1}
            printf '[package]\nname = "%s"\nversion = "1.0.0"\n' $name > $name-1.0.0/Cargo.toml
            echo "pub const NAME: &str = \"$name\";" > $name-1.0.0/src/lib.rs
            tar czf $name/1.0.0/download $name-1.0.0
            printf '{"name":"%s","vers":"1.0.0","deps":[],"features":{},"cksum":"%.64s"}\n' \
                $name "$(sha256sum < $name/1.0.0/download)" > 3/${name:0:1}/$name
            echo '{"dl":"REGISTRY"}' > config.json"#,
        fetch: "cargo fetch",
        test: "cargo test --lib",
        is_warm: "cargo test --lib --no-run --verbose 2>&1 | tee /dev/stderr | grep 'Fresh one'",
        fetch_another: "cargo add two@1 && cargo fetch",
    };
    let on_path = std::env::split_paths(&std::env::var_os("PATH").unwrap())
        .find(|folder| folder.join("cargo").exists());
    Trial::new(User::Current, on_path.unwrap(), project).run();
}

const PUBLISH_TARBALL: &str = r#"
    mkdir -p package && seq 1000 > package/index.js
    about="\"name\":\"$name\",\"version\":\"1.0.0\""
    echo "{$about}" > package/package.json && tar czf $name.tgz package
    sum=$(sha1sum < $name.tgz)
    echo "{\"name\":\"$name\",\"dist-tags\":{\"latest\":\"1.0.0\"},\"versions\":{\"1.0.0\":{$about,
        \"dist\":{\"tarball\":\"REGISTRY/$name.tgz\",\"shasum\":\"${sum:0:40}\"}}}}" > $name"#;

const NODE_FILES: &[(&str, &str)] = &[
    (".gitignore", "node_modules/\n"),
    (".npmrc", "registry=REGISTRY/\naudit=false\nupdate-notifier=false\n"),
    (".yarnrc", "registry \"REGISTRY/\"\ndisable-self-update-check true\n"),
    (
        "package.json",
        r#"{"scripts": {"test": "node -e 'require(`one`)'"}, "dependencies": {"one": "1"}}"#,
    ),
];

#[test]
#[ignore = "needs Node.js"]
fn npm() {
    let project = Project {
        files: NODE_FILES,
        variables: &[],
        publish: PUBLISH_TARBALL,
        fetch: "npm install",
        test: "npm test",
        is_warm: "test -e node_modules/one && npm ci --offline",
        fetch_another: "npm install two",
    };
    Trial::new(User::Ordinary, "/usr/bin".into(), project).run();
}

#[test]
#[ignore = "needs Yarn"]
fn yarn() {
    let project = Project {
        files: NODE_FILES,
        variables: &[],
        publish: PUBLISH_TARBALL,
        fetch: "yarn install",
        test: "yarn test",
        is_warm: "rm -r node_modules && yarn install --offline && test ! -L node_modules/one/index.js",
        fetch_another: "yarn add two",
    };
    Trial::new(User::Ordinary, installers(), project).run();
}

const PNPM: Project = Project {
    files: NODE_FILES,
    variables: &[],
    publish: PUBLISH_TARBALL,
    fetch: "pnpm install",
    test: "pnpm test",
    is_warm: "rm -r node_modules && pnpm install --offline && test ! -L node_modules/one/index.js",
    fetch_another: "pnpm add two",
};

#[test]
#[ignore = "needs pnpm"]
fn pnpm() {
    Trial::new(User::Ordinary, installers(), PNPM).run();
}

/// pnpm puts it there when the checkout is a mount of its own, as in a dev container.
#[test]
#[ignore = "needs pnpm"]
fn pnpm_with_its_store_in_the_checkout() {
    let trial = Trial::new(User::Ordinary, installers(), PNPM);
    trial.outside(
        "pnpm install --store-dir .pnpm-store && echo .pnpm-store >> .gitignore && git add --all &&
        git -c user.name=test -c user.email=test@example.com commit -m locked",
    );
    assert!(trial.inside(Some(PNPM.fetch_another), PNPM.test).contains("two"));
}

const PUBLISH_WHEEL: &str = r#"
    about=$name-1.0.dist-info wheel=$name-1.0-py3-none-any.whl
    mkdir $about && touch $about/RECORD && echo 'def main(): pass' > $name.py
    printf 'Metadata-Version: 2.1\nName: %s\nVersion: 1.0\n' $name > $about/METADATA
    printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\n' > $about/WHEEL
    printf '[console_scripts]\n%s = %s:main\n' $name $name > $about/entry_points.txt
    python3 -m zipfile -c $wheel $about $name.py
    echo "<a href='/$wheel'>$wheel</a>" > $name"#;

const PYTHON_FILES: &[(&str, &str)] = &[
    (".gitignore", ".venv/\n__pycache__/\n"),
    ("requirements.txt", "--index-url REGISTRY\none\n"),
    (
        "test_app.py",
        "import one, unittest\nclass App(unittest.TestCase):\n def test(self): one.main()\n",
    ),
];

#[test]
#[ignore = "needs Python"]
fn python_in_a_virtual_environment() {
    let project = Project {
        files: PYTHON_FILES,
        variables: &[("PIP_DISABLE_PIP_VERSION_CHECK", "1")],
        publish: PUBLISH_WHEEL,
        fetch: "python3 -m venv --without-pip .venv && pip --python .venv install -r requirements.txt && echo $PWD > $(echo .venv/lib/*/site-packages)/editable.pth",
        test: ".venv/bin/python -m unittest",
        is_warm: ".venv/bin/one && (cd / && $OLDPWD/.venv/bin/python -B -c 'import test_app')",
        fetch_another: "pip --python .venv install -r requirements.txt two",
    };
    Trial::new(User::Ordinary, builders(), project).run();
}

#[test]
#[ignore = "needs uv"]
fn uv() {
    let project = Project {
        files: PYTHON_FILES,
        variables: &[],
        publish: PUBLISH_WHEEL,
        fetch: "uv venv --no-python-downloads --allow-existing && uv pip install -r requirements.txt",
        test: ".venv/bin/python -m unittest",
        is_warm: "uv venv --no-python-downloads --clear && uv pip install --offline -r requirements.txt && test ! -L .venv/lib/*/site-packages/one.py",
        fetch_another: "uv pip install -r requirements.txt two",
    };
    Trial::new(User::Ordinary, installers(), project).run();
}

/// As on a hosted runner, the user could write to the interpreter's folder, and the sandbox cannot.
#[test]
#[ignore = "needs Python"]
fn python_with_a_bare_pip_install() {
    let project = Project {
        files: PYTHON_FILES,
        variables: &[("PIP_DISABLE_PIP_VERSION_CHECK", "1")],
        publish: PUBLISH_WHEEL,
        fetch: "pip install --user -r requirements.txt",
        test: "python3 -m unittest",
        is_warm: "python3 -c 'import one'",
        fetch_another: "pip install -r requirements.txt two && two",
    };
    Trial::new(User::Current, builders(), project).run();
}

#[test]
#[ignore = "needs Go"]
fn go() {
    let project = Project {
        files: &[
            ("go.mod", "module app\ngo 1.22\nrequire own.test/one v1.0.0\n"),
            (
                "main.go",
                "package main\nimport \"own.test/one\"\nfunc main() { println(one.Name) }\n",
            ),
        ],
        variables: &[("GOPROXY", "REGISTRY"), ("GOSUMDB", "off"), ("GOFLAGS", "-modcacherw")],
        publish: r#"
            source=own.test/$name@v1.0.0 version=own.test/$name/@v/v1.0.0
            mkdir -p source/$source own.test/$name/@v
            echo "module own.test/$name" | tee $version.mod > source/$source/go.mod
            echo "package $name; const Name = \"$name\"" > source/$source/name.go
            echo '{"Version": "v1.0.0"}' > $version.info
            (cd source && python3 -c 'import sys, zipfile
with zipfile.ZipFile(sys.argv[1], "w") as archive: [archive.write(file) for file in sys.argv[2:]]
' ../$version.zip $source/*)"#,
        fetch: "go mod tidy",
        test: "go run .",
        is_warm: "test -z \"$(go build -v runtime own.test/one 2>&1 | tee /dev/stderr)\"",
        fetch_another: "go mod download own.test/one own.test/two@v1.0.0",
    };
    Trial::new(User::Ordinary, builders(), project).run();
}

/// The JVM ignores the usual proxy variables, so this fails unless it gets settings of its own.
#[test]
#[ignore = "needs Maven"]
fn maven() {
    let project = Project {
        files: &[
            (".gitignore", "target/\n"),
            (".mvn/jvm.config", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC\n"),
            (".mvn/maven.config", "--batch-mode\n--settings=settings.xml\n"),
            (
                "settings.xml",
                "<settings><mirrors><mirror><id>own</id><mirrorOf>*</mirrorOf><url>REGISTRY</url>\
                 </mirror></mirrors></settings>",
            ),
            ("pom.xml", include_str!("pom.xml")),
            (
                "src/test/java/AppTest.java",
                "public class AppTest { @org.junit.Test public void runs() {} }",
            ),
        ],
        variables: &[],
        publish: r#"
            ln -sf /usr/share/maven-repo/* . && mkdir -p own/$name/1
            echo "<project><modelVersion>4.0.0</modelVersion><groupId>own</groupId>
                <artifactId>$name</artifactId><version>1</version></project>" > own/$name/1/$name-1.pom"#,
        fetch: "versions=$(cd /usr/share/maven-repo/org/apache/maven/plugins && \
                for p in resources compiler surefire; do echo -D$p=$(ls maven-$p-plugin | sort -V | tail -1); done) && \
                echo \"$versions\" >> .mvn/maven.config && mvn test",
        test: "mvn --offline test | tee /dev/stderr | grep 'Tests run: 1, Failures: 0'",
        is_warm: "test -e target/test-classes/AppTest.class",
        fetch_another: "mvn -Down=two test-compile",
    };
    Trial::new(User::Ordinary, builders(), project).run();
}
