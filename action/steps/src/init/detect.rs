//! Finds a project's setup and test commands from the files at its root.

use std::{fs, path::Path};

pub struct Project {
    pub setup: Option<&'static str>,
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

fn project(setup: &'static str, check: &'static str) -> Project {
    Project { setup: Some(setup), check, needs: None }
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
    } else if is_package {
        project("python3 -m venv .venv && .venv/bin/pip install --editable . pytest", PYTEST)
    } else if root.has("requirements.txt") {
        project("python3 -m venv .venv && .venv/bin/pip install -r requirements.txt pytest", PYTEST)
    } else {
        return None;
    })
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
