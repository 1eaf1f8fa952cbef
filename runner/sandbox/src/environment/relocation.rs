//! Lets installed packages work where the view and the home folder are not at their usual paths.

use std::{
    collections::BTreeSet,
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use super::caches::PNPM_HOME;
use crate::{
    Edit,
    paths::{is_direct, listing},
};

/// A larger file is a compiled program.
const MAX_TEXT_BYTES: u64 = 1 << 20;

/// Edits that make the Python environments among the `warm` folders name `root` in place of `checkout`.
/// Their scripts start with the interpreter's path, and an editable install holds its source's.
pub fn virtual_environments(checkout: &Path, root: &Path, warm: &[PathBuf]) -> Vec<Edit> {
    // An environment that ignores its own content is listed by its subfolders.
    let candidates = BTreeSet::from_iter(warm.iter().flat_map(|folder| folder.ancestors().take(2)));
    let environments = (candidates.into_iter().map(|folder| checkout.join(folder)))
        .filter(|folder| folder != checkout && folder.join("pyvenv.cfg").is_file());

    let mut files = Vec::new();
    for environment in environments {
        files.extend(entries(environment.join("bin")));
        for version in entries(environment.join("lib")) {
            files.extend(entries(version.join("site-packages")).filter(|file| names_source(file)));
        }
    }
    files.iter().filter_map(|file| replace_path(checkout, file, checkout, root)).collect()
}

/// pnpm refuses to change a `node_modules` whose record names a store other than its own.
pub fn pnpm_records(checkout: &Path, home: &Path, warm: &[PathBuf]) -> Vec<Edit> {
    let Some(host_home) = super::host_home() else { return Vec::new() };
    let [old, new] = [&host_home, home].map(|home| home.join(PNPM_HOME));
    (warm.iter().filter(|folder| folder.ends_with("node_modules")))
        .map(|folder| checkout.join(folder).join(".modules.yaml"))
        .filter(|record| is_direct(record))
        .filter_map(|record| replace_path(checkout, &record, &old, &new))
        .collect()
}

/// `None` unless `file` is a text of the checkout that holds `old`.
fn replace_path(checkout: &Path, file: &Path, old: &Path, new: &Path) -> Option<Edit> {
    let (old, new) = (old.to_str()?, new.to_str()?);
    let is_text = |found: &fs::Metadata| found.is_file() && found.len() <= MAX_TEXT_BYTES;
    let found = file.symlink_metadata().ok().filter(is_text)?;
    let text = fs::read_to_string(file).ok().filter(|text| text.contains(old))?;
    Some(Edit::File {
        path: file.strip_prefix(checkout).ok()?.into(),
        bytes: text.replace(old, new).into_bytes(),
        executable: found.mode() & 0o100 != 0,
    })
}

/// Nothing, if the path leads through a link: that could bring any file of the host into the view.
fn entries(folder: PathBuf) -> impl Iterator<Item = PathBuf> {
    is_direct(&folder).then_some(folder).into_iter().flat_map(listing).map(|entry| entry.path())
}

fn names_source(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    name.ends_with(".pth") || name.ends_with(".egg-link") || name.contains("_editable_")
}
