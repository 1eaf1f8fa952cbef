//! Packages would come from a new place: a repository, a URL, an alias or another registry.

use std::collections::HashSet;

use crate::risks::{
    Risk, RiskKind,
    packages::{is_pip_list, requirements, xml_elements},
    source::{Change, Source},
};

const USUAL_REGISTRIES: &[&str] = &[
    "github.com/rust-lang/crates.io-index",
    "index.crates.io",
    "registry.npmjs.org",
    "registry.yarnpkg.com",
    "pypi.org",
    "files.pythonhosted.org",
    "repo.maven.apache.org",
    "repo1.maven.org",
    "plugins.gradle.org",
];

pub fn find(changes: &[Change]) -> Vec<Risk> {
    let before = changes.iter().flat_map(|change| origins(&change.old));
    let mut known: HashSet<_> = before.map(|(origin, _)| origin).collect();
    let mut risks = Vec::new();
    for change in changes {
        for (origin, line) in origins(&change.new) {
            let detail = format!("packages now come from `{origin}`");
            if known.insert(origin) {
                risks.push(Risk::new(RiskKind::DependencySource, change.path, line, detail));
            }
        }
    }
    risks
}

fn origins(source: &Source) -> Vec<(String, Option<u64>)> {
    let packages = requirements(source).into_iter();
    let direct = packages.filter_map(|package| Some((place(&package.origin?)?, package.line)));
    let registries = registries(source).into_iter();
    direct.chain(registries.filter_map(|(line, url)| Some((place(url)?, Some(line))))).collect()
}

/// The URLs in settings and lock files that say where packages are fetched.
fn registries<'a>(source: &Source<'a>) -> Vec<(u64, &'a str)> {
    let keys: &[&str] = match source.file_name {
        "package-lock.json" | "npm-shrinkwrap.json" | "yarn.lock" => &["resolved"],
        "pnpm-lock.yaml" => &["tarball"],
        "Cargo.lock" | "uv.lock" => &["source", "url"],
        ".npmrc" | ".yarnrc" | ".yarnrc.yml" => &["registry", "Registry"],
        "pyproject.toml" | "poetry.lock" | "Pipfile" | "pip.conf" => &["index-url", "url ="],
        "config.toml" if source.path.contains(".cargo/") => &["registry", "index"],
        "build.gradle" | "build.gradle.kts" | "settings.gradle" | "settings.gradle.kts" => {
            &["maven", "url ", "url("]
        }
        "gradle-wrapper.properties" | "maven-wrapper.properties" => &["distributionUrl"],
        "pom.xml" => {
            let urls = xml_elements(source).into_iter().filter(|element| {
                matches!((element.parent, element.name), ("repository" | "pluginRepository", "url"))
            });
            return urls.map(|element| (element.line, element.text)).collect();
        }
        _ if is_pip_list(source) => &["index-url", "-i ", "find-links", "-f "],
        _ => return Vec::new(),
    };
    let urls = source.lines().filter_map(|(line, text)| {
        let mut words = text.split([' ', '"', '\'', '=', ',', '}', ')']);
        let url = words.find(|word| word.contains("://"))?;
        let setting = text.split_once("://")?.0;
        let is_set = !text.starts_with(['#', ';']) && !text.starts_with("//");
        (is_set && keys.iter().any(|key| setting.contains(key))).then_some((line, url))
    });
    urls.collect()
}

/// Whoever controls `origin`: a host, or on a forge the repository. `None` for a usual registry.
fn place(origin: &str) -> Option<String> {
    let Some((_, url)) = origin.split_once("://") else {
        let origin = origin.split('#').next()?;
        let alias = origin.rsplit_once('@').filter(|(name, _)| name.starts_with("npm:"));
        return Some(alias.map_or(origin, |(name, _version)| name).to_owned());
    };
    let mut parts = url.split(['#', '?']).next()?.split('/');
    let host = parts.next()?.rsplit('@').next()?;
    let place = if matches!(host, "github.com" | "gitlab.com" | "codeload.github.com") {
        let (owner, repository) = (parts.next().unwrap_or(""), parts.next().unwrap_or(""));
        let repository = repository.split('@').next()?;
        format!("{host}/{owner}/{}", repository.trim_end_matches(".git"))
    } else {
        host.to_owned()
    };
    (!USUAL_REGISTRIES.contains(&place.as_str())).then_some(place)
}
