//! Crates whose build outputs hold the checkout's path, as from `env!("CARGO_MANIFEST_DIR")`.
//!
//! Cargo takes them for fresh in a copy too, where that path cannot be read.

use std::{
    fs,
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::{Path, PathBuf},
};

use bstr::ByteSlice;

use crate::{
    Edit,
    paths::{is_direct, listing},
};

/// If `target` is cargo's, edits that write the root source of each such crate anew. Its later
/// time has cargo build that crate again.
pub fn stale_crates(checkout: &Path, target: &Path) -> Vec<Edit> {
    if !target.join(".rustc_info.json").exists() {
        return Vec::new();
    }
    let rewrite = |record: PathBuf| {
        let source = target.parent()?.join(root_source_if_stale(&record, checkout)?);
        if !is_direct(&source) || !source.is_file() {
            return None;
        }
        Some(Edit::File {
            path: source.strip_prefix(checkout).ok()?.to_owned(),
            bytes: fs::read(&source).ok()?,
            executable: source.metadata().ok()?.mode() & 0o100 != 0,
        })
    };
    listing(target)
        .flat_map(|profile| listing(profile.path().join("deps")))
        .map(|entry| entry.path())
        .filter(|file| file.extension().is_some_and(|ending| ending == "d"))
        .filter_map(rewrite)
        .collect()
}

/// `record` is rustc's list of what a crate depends on: `OUTPUT: ROOT OTHERS`, then variables.
fn root_source_if_stale(record: &Path, checkout: &Path) -> Option<PathBuf> {
    let old = checkout.as_os_str().as_bytes();
    let holds_path = |line: &[u8]| line.starts_with(b"# env-dep:CARGO_") && line.contains_str(old);
    let record = fs::read(record).ok().filter(|record| record.lines().any(holds_path))?;
    let (_, sources) = record.split_once_str(": ")?;
    Some(sources.fields().next()?.to_path().ok()?.into())
}
