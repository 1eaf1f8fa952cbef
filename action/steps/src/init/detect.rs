//! Finds a project's setup and test commands from the files at its root.

use std::{fs, path::Path};

pub struct Project {
    pub setup: Option<String>,
    pub check: &'static str,
    /// A program that the commands need, and that GitHub's runners lack.
    pub needs: Option<&'static str>,
}

struct Root<'a>(&'a Path);

impl Root<'_> {
    fn has(&self, name: &str) -> bool {
        self.0.join(name).exists()
    }

    fn text(&self, name: &str) -> String {
        patchlock_launcher::text::decode_lossy(&fs::read(self.0.join(name)).unwrap_or_default())
    }
}

/// One for each ecosystem in use; a Makefile's `test` only if there is no other.
pub fn detect(root: &Path) -> Vec<Project> {
    let root = Root(root);
    let found: Vec<Project> =
        [rust, node, python, go, java, ruby].iter().filter_map(|find| find(&root)).collect();
    if found.is_empty() && root.text("Makefile").lines().any(|line| line.starts_with("test:")) {
        return vec![Project { setup: None, check: "make test", needs: None }];
    }
    found
}

fn project(setup: &str, check: &'static str) -> Project {
    Project { setup: Some(setup.into()), check, needs: None }
}

fn rust(root: &Root<'_>) -> Option<Project> {
    root.has("Cargo.toml").then(|| project("cargo fetch", "cargo test --workspace"))
}

fn node(root: &Root<'_>) -> Option<Project> {
    let package: serde_json::Value = serde_json::from_str(&root.text("package.json")).ok()?;
    // `npm init` writes a test script that only fails.
    package["scripts"]["test"].as_str().filter(|script| !script.contains("no test specified"))?;
    Some(if root.has("pnpm-lock.yaml") {
        project("corepack pnpm install --frozen-lockfile", "corepack pnpm test")
    } else if root.has("yarn.lock") && root.has(".yarnrc.yml") {
        project("corepack yarn install --immutable", "corepack yarn test")
    } else if root.has("yarn.lock") {
        project("yarn install --frozen-lockfile", "yarn test")
    } else if root.has("bun.lock") || root.has("bun.lockb") {
        Project { needs: Some("bun"), ..project("bun install --frozen-lockfile", "bun run test") }
    } else if root.has("package-lock.json") {
        project("npm ci", "npm test")
    } else {
        project("npm install --no-package-lock", "npm test")
    })
}

fn python(root: &Root<'_>) -> Option<Project> {
    const PYTEST: &str = ".venv/bin/python -m pytest";
    let pyproject = root.text("pyproject.toml");
    let is_package = root.has("setup.py") || pyproject.contains("[project]");
    Some(if root.has("uv.lock") {
        Project { needs: Some("uv"), ..project("uv sync --frozen", "uv run --no-sync pytest") }
    } else if root.has("poetry.lock") || pyproject.contains("[tool.poetry]") {
        Project { needs: Some("poetry"), ..project("poetry install", "poetry run pytest") }
    } else if is_package || root.has("requirements.txt") {
        project(&pip_setup(root, &pyproject, is_package), PYTEST)
    } else {
        return None;
    })
}

/// Installs the project, and what its tests need from wherever it names that.
fn pip_setup(root: &Root<'_>, pyproject: &str, is_package: bool) -> String {
    const PIP: &str = ".venv/bin/pip install";
    const NAMES: [&str; 4] = ["test", "tests", "testing", "dev"];
    let key_in = |table: &str| {
        let lines = pyproject.lines().skip_while(|line| line.trim() != table).skip(1);
        let lines = lines.take_while(|line| !line.starts_with('['));
        let keys: Vec<_> = lines.filter_map(|line| Some(line.split_once('=')?.0.trim())).collect();
        NAMES.into_iter().find(|name| keys.contains(name))
    };
    let mut files = NAMES.iter().flat_map(|name| {
        ["requirements-*.txt", "requirements_*.txt", "*-requirements.txt", "requirements/*.txt"]
            .map(|pattern| pattern.replace('*', name))
    });

    let own = match key_in("[project.optional-dependencies]") {
        Some(extra) => format!("--editable '.[{extra}]'"),
        None if is_package => "--editable .".into(),
        None => "-r requirements.txt".into(),
    };
    let install = match (files.find(|file| root.has(file)), key_in("[dependency-groups]")) {
        // Groups need a newer pip than most systems have.
        (_, Some(group)) => format!("{PIP} --upgrade pip && {PIP} {own} --group {group}"),
        (Some(file), None) => format!("{PIP} {own} -r {file}"),
        (None, None) => format!("{PIP} {own}"),
    };
    format!("python3 -m venv .venv && {install} pytest")
}

fn go(root: &Root<'_>) -> Option<Project> {
    root.has("go.mod").then(|| project("go mod download", "go test ./..."))
}

/// Both tools fetch their test runners only when tests run, so setup runs them, pass or fail.
fn java(root: &Root<'_>) -> Option<Project> {
    Some(if root.has("mvnw") {
        project("./mvnw --batch-mode --fail-never test", "./mvnw --batch-mode --offline test")
    } else if root.has("pom.xml") {
        project("mvn --batch-mode --fail-never test", "mvn --batch-mode --offline test")
    } else if root.has("gradlew") {
        project("./gradlew --no-daemon test || true", "./gradlew --no-daemon --offline test")
    } else if root.has("build.gradle") || root.has("build.gradle.kts") {
        project("gradle --no-daemon test || true", "gradle --no-daemon --offline test")
    } else {
        return None;
    })
}

fn ruby(root: &Root<'_>) -> Option<Project> {
    const INSTALL: &str = "bundle config set --local path vendor/bundle && bundle install";
    let check = if root.has("spec") { "bundle exec rspec" } else { "bundle exec rake test" };
    let has_tests = root.has("Gemfile") && (root.has("spec") || root.has("Rakefile"));
    has_tests.then(|| Project { needs: Some("bundler"), ..project(INSTALL, check) })
}
