//! Which package ecosystems a repository uses, and where their packages come from.

use std::{
    collections::{BTreeSet, VecDeque},
    path::Path,
};

use crate::paths::listing;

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

struct Signs {
    ecosystem: Ecosystem,
    /// A manifest's name, or a dot and the way it ends.
    manifests: &'static [&'static str],
    programs: &'static [&'static str],
    hosts: &'static [&'static str],
}

const SIGNS: [Signs; 8] = [
    Signs {
        ecosystem: Ecosystem::Cargo,
        manifests: &["Cargo.toml"],
        programs: &["cargo"],
        hosts: &["index.crates.io", "static.crates.io"],
    },
    Signs {
        ecosystem: Ecosystem::DotNet,
        manifests: &[".csproj", ".fsproj", ".sln"],
        programs: &["dotnet"],
        hosts: &["api.nuget.org"],
    },
    Signs {
        ecosystem: Ecosystem::Go,
        manifests: &["go.mod", "go.work"],
        programs: &["go"],
        hosts: &["proxy.golang.org", "sum.golang.org"],
    },
    Signs {
        ecosystem: Ecosystem::Gradle,
        manifests: &[".gradle", ".gradle.kts"],
        programs: &["gradle", "gradlew"],
        hosts: &[
            "repo.maven.apache.org",
            "repo1.maven.org",
            "plugins.gradle.org",
            "plugins-artifacts.gradle.org",
            "services.gradle.org",
        ],
    },
    Signs {
        ecosystem: Ecosystem::Maven,
        manifests: &["pom.xml"],
        programs: &["mvn", "mvnw"],
        hosts: &["repo.maven.apache.org", "repo1.maven.org"],
    },
    Signs {
        ecosystem: Ecosystem::Npm,
        manifests: &["package.json"],
        programs: &["bun", "corepack", "npm", "npx", "pnpm", "yarn"],
        hosts: &["registry.npmjs.org", "registry.yarnpkg.com", "repo.yarnpkg.com"],
    },
    Signs {
        ecosystem: Ecosystem::Python,
        manifests: &[
            "Pipfile",
            "pyproject.toml",
            "requirements.txt",
            "setup.cfg",
            "setup.py",
            "tox.ini",
        ],
        programs: &["pip", "pip3", "pipenv", "pipx", "poetry", "tox", "uv", "uvx"],
        hosts: &["pypi.org", "files.pythonhosted.org"],
    },
    Signs {
        ecosystem: Ecosystem::Ruby,
        manifests: &["Gemfile", ".gemspec"],
        programs: &["bundle", "gem"],
        hosts: &["rubygems.org", "index.rubygems.org"],
    },
];

impl Signs {
    fn has_manifest(&self, file: &str) -> bool {
        let names_it = |name: &&str| file == *name || name.starts_with('.') && file.ends_with(name);
        self.manifests.iter().any(names_it)
    }

    fn is_run_by(&self, command: &str) -> bool {
        let mut words = command.split(|c: char| c.is_whitespace() || "/;&|()'\"".contains(c));
        words.any(|word| self.programs.contains(&word))
    }
}

/// The hosts that `setup` commands may reach in this checkout.
pub fn package_hosts(checkout: &Path, setup: &[String]) -> BTreeSet<&'static str> {
    let used = in_use(checkout, FOLDERS_FOR_HOSTS);
    let is_needed = |signs: &&Signs| {
        used.contains(&signs.ecosystem) || setup.iter().any(|command| signs.is_run_by(command))
    };
    SIGNS.iter().filter(is_needed).flat_map(|signs| signs.hosts).copied().collect()
}

pub(super) fn in_use(checkout: &Path, most_folders: usize) -> BTreeSet<Ecosystem> {
    /// A folder with more entries than this is data.
    const MOST_ENTRIES: usize = 300;

    let (mut used, mut queue) = (BTreeSet::new(), VecDeque::from([checkout.to_owned()]));
    for _ in 0..most_folders {
        let Some(folder) = queue.pop_front() else { break };
        let most = if folder == checkout { usize::MAX } else { MOST_ENTRIES };
        for entry in listing(folder).take(most) {
            let Ok(name) = entry.file_name().into_string() else { continue };
            if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                let shown = SIGNS.iter().filter(|signs| signs.has_manifest(&name));
                used.extend(shown.map(|signs| signs.ecosystem));
            } else if !name.starts_with('.') && !FOREIGN_FOLDERS.contains(&name.as_str()) {
                queue.push_back(entry.path());
            }
        }
    }
    used
}
