//! Lets a Python virtual environment work in a view that is not at the checkout's own path.

use std::{
    collections::BTreeSet,
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use crate::{
    Edit,
    paths::{is_direct, listing},
};

/// A larger file in `bin` is a compiled program.
const MAX_SCRIPT_BYTES: u64 = 64 << 10;

/// Edits that make the environments among the `warm` folders name `root` in place of `checkout`.
/// Their scripts start with the interpreter's path, and an editable install holds its source's.
pub fn relocations(checkout: &Path, root: &Path, warm: &[PathBuf]) -> Vec<Edit> {
    let (Some(old), Some(new)) = (checkout.to_str(), root.to_str()) else { return Vec::new() };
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
    let relocate = |file: PathBuf| {
        let found = file.symlink_metadata().ok()?;
        let is_script = found.is_file() && found.len() <= MAX_SCRIPT_BYTES;
        let text = is_script.then(|| fs::read_to_string(&file).ok())??;
        Some(Edit::File {
            path: file.strip_prefix(checkout).ok().filter(|_| text.contains(old))?.into(),
            bytes: text.replace(old, new).into_bytes(),
            executable: found.mode() & 0o100 != 0,
        })
    };
    files.into_iter().filter_map(relocate).collect()
}

/// Nothing, if the path leads through a link: that could bring any file of the host into the view.
fn entries(folder: PathBuf) -> impl Iterator<Item = PathBuf> {
    is_direct(&folder).then_some(folder).into_iter().flat_map(listing).map(|entry| entry.path())
}

fn names_source(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    name.ends_with(".pth") || name.ends_with(".egg-link") || name.contains("_editable_")
}
