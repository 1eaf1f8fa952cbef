//! Which package ecosystems a repository uses, and where their packages come from.

use std::{
    collections::{BTreeSet, VecDeque},
    fs,
    path::Path,
};

/// How many folders to read, nearest first: a fixed cost, whatever the repository's size.
const FOLDERS_FOR_HOSTS: usize = 500;
pub(super) const FOLDERS_FOR_CACHES: usize = 24;

/// Folders whose manifests are other people's.
const FOREIGN_FOLDERS: [&str; 5] = ["node_modules", "target", "testdata", "vendor", "venv"];

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(super) enum Ecosystem {
    Cargo,
    DotNet,
    Go,
    Gradle,
    Maven,
    Npm,
    Python,
    Ruby,
}

/// Lists of words.
struct Signs {
    /// A manifest's name, or a dot and the way it ends.
    manifests: &'static str,
    programs: &'static str,
    hosts: &'static str,
}

impl Ecosystem {
    const ALL: [Self; 8] = {
        use Ecosystem::*;
        [Cargo, DotNet, Go, Gradle, Maven, Npm, Python, Ruby]
    };

    fn signs(self) -> Signs {
        let (manifests, programs, hosts) = match self {
            Self::Cargo => ("Cargo.toml", "cargo", "index.crates.io static.crates.io"),
            Self::DotNet => (".csproj .fsproj .sln", "dotnet", "api.nuget.org"),
            Self::Go => ("go.mod go.work", "go", "proxy.golang.org sum.golang.org"),
            Self::Gradle => (
                ".gradle .gradle.kts",
                "gradle gradlew",
                "repo.maven.apache.org repo1.maven.org plugins.gradle.org \
                 plugins-artifacts.gradle.org services.gradle.org",
            ),
            Self::Maven => ("pom.xml", "mvn mvnw", "repo.maven.apache.org repo1.maven.org"),
            Self::Npm => (
                "package.json",
                "bun corepack npm npx pnpm yarn",
                "registry.npmjs.org registry.yarnpkg.com repo.yarnpkg.com",
            ),
            Self::Python => (
                "Pipfile pyproject.toml requirements.txt setup.cfg setup.py tox.ini",
                "pip pip3 pipenv pipx poetry tox uv uvx",
                "pypi.org files.pythonhosted.org",
            ),
            Self::Ruby => ("Gemfile .gemspec", "bundle gem", "rubygems.org index.rubygems.org"),
        };
        Signs { manifests, programs, hosts }
    }

    fn has_manifest(self, file: &str) -> bool {
        let mut manifests = self.signs().manifests.split(' ');
        manifests.any(|name| file == name || (name.starts_with('.') && file.ends_with(name)))
    }

    fn is_run_by(self, command: &str) -> bool {
        let mut words = command.split(|c: char| c.is_whitespace() || "/;&|()'\"".contains(c));
        words.any(|word| self.signs().programs.split(' ').any(|program| program == word))
    }
}

/// The hosts that `setup` commands may reach in this checkout.
pub fn package_hosts(checkout: &Path, setup: &[String]) -> BTreeSet<&'static str> {
    let is_run = |ecosystem: &Ecosystem| setup.iter().any(|command| ecosystem.is_run_by(command));
    let used = in_use(checkout, FOLDERS_FOR_HOSTS).into_iter();
    let used = used.chain(Ecosystem::ALL.into_iter().filter(is_run));
    used.flat_map(|ecosystem| ecosystem.signs().hosts.split(' ')).collect()
}

pub(super) fn in_use(checkout: &Path, most_folders: usize) -> BTreeSet<Ecosystem> {
    /// A folder with more entries than this is data.
    const MOST_ENTRIES: usize = 300;

    let (mut used, mut queue) = (BTreeSet::new(), VecDeque::from([checkout.to_owned()]));
    for _ in 0..most_folders {
        let Some(folder) = queue.pop_front() else { break };
        let most = if folder == checkout { usize::MAX } else { MOST_ENTRIES };
        for entry in fs::read_dir(folder).into_iter().flatten().flatten().take(most) {
            let Ok(name) = entry.file_name().into_string() else { continue };
            if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                used.extend(Ecosystem::ALL.into_iter().filter(|each| each.has_manifest(&name)));
            } else if !name.starts_with('.') && !FOREIGN_FOLDERS.contains(&name.as_str()) {
                queue.push_back(entry.path());
            }
        }
    }
    used
}
