//! The crates use each other as `docs/architecture.md` says.

use std::{collections::BTreeSet, path::Path, process::Command};

use patchlock_testkit::{Run, project_root};

use crate::{between, read};

#[test]
fn each_crate_uses_exactly_the_crates_that_the_page_lists() {
    let mut metadata = Command::new(env!("CARGO"));
    metadata.args(["metadata", "--no-deps", "--format-version=1"]).current_dir(project_root());
    let (metadata, page) = (metadata.run().exits(0).json(), read("docs/architecture.md"));
    for package in metadata["packages"].as_array().unwrap() {
        let folder = Path::new(package["manifest_path"].as_str().unwrap()).parent().unwrap();
        let folder = format!("`{}/`", folder.strip_prefix(project_root()).unwrap().display());
        let row = page.lines().find(|row| row.starts_with(&format!("| {folder}"))).expect(&folder);
        let listed = row.rsplit('|').nth(1).unwrap().trim();
        let listed: BTreeSet<_> = listed.split(", ").filter(|name| !name.is_empty()).collect();
        let used: BTreeSet<_> = (package["dependencies"].as_array().unwrap().iter())
            .filter(|dependency| dependency["kind"].is_null())
            .filter_map(|dependency| dependency["path"].as_str()?.rsplit('/').next())
            .collect();
        assert!(used == listed || listed == BTreeSet::from(["all"]), "{folder} uses {used:?}");
    }
}

#[test]
fn the_trusted_core_stays_small_enough_to_audit() {
    let page = read("docs/architecture.md");
    let files = between(&page, "](../", ")").filter(|path| path.ends_with(".rs"));
    let lines = |path| read(path).lines().take_while(|line| *line != "#[cfg(test)]").count();
    let total: usize = files.map(lines).sum();
    assert!((1000..=3000).contains(&total), "{total} lines");
}
