//! Reads what a package manifest requires.

use std::collections::HashMap;

use serde_json::Value;

use super::source::Source;

pub struct Requirement {
    pub name: String,
    /// Where it comes from, if not from the usual registry.
    pub origin: Option<String>,
    pub line: Option<u64>,
}

/// Packages from outside the repository. A sibling in the same workspace is none.
pub fn requirements(source: &Source) -> Vec<Requirement> {
    let structured = match source.file_name {
        "Cargo.toml" => cargo(&document(source)),
        "package.json" => npm(&document(source)),
        "pyproject.toml" => pyproject(&document(source)),
        "pom.xml" => return maven(source),
        "go.mod" => return by_line(source, go),
        "build.gradle" | "build.gradle.kts" | "libs.versions.toml" => {
            return by_line(source, gradle);
        }
        _ if is_pip_list(source) => return by_line(source, pip),
        _ => return Vec::new(),
    };
    let lines = changed_names(source);
    let placed = structured.into_iter().map(|requirement| Requirement {
        line: lines.get(&python_name(&requirement.name)).copied(),
        ..requirement
    });
    placed.collect()
}

/// A JSON or TOML file; null if it is absent or not valid.
pub fn document(source: &Source) -> Value {
    if source.file_name.ends_with(".toml") {
        toml::from_str(source.text).unwrap_or_default()
    } else {
        serde_json::from_str(source.text).unwrap_or_default()
    }
}

pub fn entries(table: &Value) -> impl Iterator<Item = (&String, &Value)> {
    table.as_object().into_iter().flatten()
}

/// The changed line that has `"key"`.
pub fn line_of_key(source: &Source, key: &str) -> Option<u64> {
    let quoted = format!("\"{key}\"");
    let mut lines = source.lines();
    lines.find(|(line, text)| source.is_changed(*line) && text.contains(&quoted)).map(|it| it.0)
}

pub fn is_pip_list(source: &Source) -> bool {
    source.path.contains("requirements") && [".txt", ".in"].iter().any(|e| source.path.ends_with(e))
}

fn named(name: impl Into<String>, origin: Option<&str>) -> Requirement {
    Requirement { name: name.into(), origin: origin.map(str::to_owned), line: None }
}

/// The first changed line on which each name stands.
fn changed_names(source: &Source) -> HashMap<String, u64> {
    let mut names = HashMap::new();
    for (line, text) in source.lines().filter(|(line, _)| source.is_changed(*line)) {
        for name in text.split(|c: char| !c.is_alphanumeric() && !"@/._-".contains(c)) {
            names.entry(python_name(name)).or_insert(line);
        }
    }
    names
}

fn by_line(source: &Source, parse: fn(&str) -> Option<Requirement>) -> Vec<Requirement> {
    let parsed = |(line, text)| Some(Requirement { line: Some(line), ..parse(text)? });
    source.lines().filter_map(parsed).collect()
}

fn cargo(manifest: &Value) -> Vec<Requirement> {
    let targets = entries(&manifest["target"]).map(|(_, target)| target);
    let sections = [manifest, &manifest["workspace"]].into_iter().chain(targets);
    let tables = sections.flat_map(|section| {
        ["dependencies", "dev-dependencies", "build-dependencies"].map(|table| &section[table])
    });
    let patches = entries(&manifest["patch"]).map(|(_, table)| table);
    tables.chain(patches).flat_map(table_of_packages).collect()
}

/// `name = "1"` or `name = { git = "…" }`, as Cargo, Poetry and uv write them.
fn table_of_packages(table: &Value) -> impl Iterator<Item = Requirement> {
    let outside = entries(table).filter(|(name, details)| {
        details["path"].is_null() && details["workspace"].is_null() && *name != "python"
    });
    outside.map(|(name, details)| {
        let origin = ["git", "url", "registry"].iter().find_map(|key| details[key].as_str());
        named(details["package"].as_str().unwrap_or(name), origin)
    })
}

fn npm(manifest: &Value) -> Vec<Requirement> {
    let tables = ["dependencies", "devDependencies", "optionalDependencies", "peerDependencies"];
    let tables = tables.into_iter().chain(["overrides", "resolutions"]);
    let packages =
        tables.flat_map(|table| entries(&manifest[table])).filter_map(|(name, range)| {
            let range = range.as_str()?;
            let local = ["workspace:", "file:", "link:", "catalog:", "."];
            // An alias, a URL or `owner/repository`, where a version range would be.
            let origin = range.contains([':', '/']).then_some(range);
            (!local.iter().any(|start| range.starts_with(start))).then(|| named(name, origin))
        });
    packages.collect()
}

fn pyproject(manifest: &Value) -> Vec<Requirement> {
    let (project, poetry) = (&manifest["project"], &manifest["tool"]["poetry"]);
    let groups = [&project["optional-dependencies"], &manifest["dependency-groups"]];
    let lists = groups.into_iter().flat_map(entries).map(|(_, list)| list);
    let lists = lists.chain([&project["dependencies"], &manifest["build-system"]["requires"]]);
    let listed = lists.filter_map(Value::as_array).flatten().filter_map(|it| pip(it.as_str()?));

    let tables = entries(&poetry["group"]).map(|(_, group)| &group["dependencies"]);
    let tables = tables.chain([&poetry["dependencies"], &manifest["tool"]["uv"]["sources"]]);
    listed.chain(tables.flat_map(table_of_packages)).collect()
}

fn pip(line: &str) -> Option<Requirement> {
    let line = line.split(" #").next()?.trim_start_matches("-e ");
    let name = line.split(|c: char| !c.is_alphanumeric() && !"._-".contains(c)).next()?;
    let origin = line.split([' ', ';']).find(|word| word.contains("://"));
    let name = if origin.is_some_and(|url| line.starts_with(url)) { origin? } else { name };
    name.starts_with(char::is_alphanumeric).then(|| named(python_name(name), origin))
}

/// Python takes these spellings for one name.
fn python_name(name: &str) -> String {
    name.to_ascii_lowercase().replace('_', "-")
}

fn go(line: &str) -> Option<Requirement> {
    let words: Vec<_> = line.trim_start_matches("require ").split_whitespace().collect();
    let (module, origin) = match words[..] {
        [.., "//", "indirect"] | ["//", ..] => return None,
        ["replace", module, .., "=>", origin, _] | [module, .., "=>", origin, _] => {
            (module, Some(origin))
        }
        [module, version, ..] if module.contains('.') && version.starts_with('v') => (module, None),
        _ => return None,
    };
    // A new major version is an upgrade, not another package.
    let major = module.rsplit_once("/v").filter(|(_, major)| major.parse::<u32>().is_ok());
    Some(named(major.map_or(module, |(module, _)| module), origin))
}

/// A quoted `group:artifact`, with or without a version.
fn gradle(line: &str) -> Option<Requirement> {
    let mut quoted = line.split("//").next()?.split(['"', '\'']).skip(1).step_by(2);
    quoted.find_map(|coordinate| {
        let mut parts = coordinate.split(':');
        let (group, artifact) = (parts.next()?, parts.next()?);
        let is_name = |part: &str| !part.is_empty() && !part.contains([' ', '/', '$']);
        (is_name(group) && is_name(artifact)).then(|| named(format!("{group}:{artifact}"), None))
    })
}

fn maven(source: &Source) -> Vec<Requirement> {
    let mut group = "";
    let artifacts = xml_elements(source).into_iter().filter_map(|element| {
        match (element.parent, element.name) {
            ("dependency" | "plugin" | "extension", "groupId") => group = element.text,
            ("dependency" | "plugin" | "extension", "artifactId") => {
                let name = format!("{}:{}", std::mem::take(&mut group), element.text);
                let name = name.trim_start_matches(':');
                return Some(Requirement { line: Some(element.line), ..named(name, None) });
            }
            _ => {}
        }
        None
    });
    artifacts.collect()
}

pub struct Element<'a> {
    pub parent: &'a str,
    pub name: &'a str,
    pub text: &'a str,
    pub line: u64,
}

/// The elements of a `pom.xml`, outside comments, each with the text that follows its start tag.
pub fn xml_elements<'a>(source: &Source<'a>) -> Vec<Element<'a>> {
    let (mut elements, mut open) = (Vec::new(), Vec::new());
    let (mut line, mut in_comment) = (1, false);
    for piece in source.text.split('<') {
        in_comment |= piece.starts_with("!--");
        match piece.split_once('>') {
            _ if in_comment => in_comment = !piece.contains("-->"),
            Some((tag, _)) if tag.starts_with('/') => drop(open.pop()),
            Some((tag, text)) if !tag.starts_with(['?', '!']) && !tag.ends_with('/') => {
                let name = tag.split_whitespace().next().unwrap_or_default();
                let parent = open.last().copied().unwrap_or_default();
                elements.push(Element { parent, name, text: text.trim(), line });
                open.push(name);
            }
            _ => {}
        }
        line += piece.matches('\n').count() as u64;
    }
    elements
}
