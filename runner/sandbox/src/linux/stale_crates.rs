//! Crates whose build outputs hold the checkout's path, as from `env!("CARGO_MANIFEST_DIR")`.
//!
//! Cargo takes them for fresh in a copy too, where that path cannot be read.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::Edit;

/// If `target` is cargo's, edits that write the root source of each such crate anew. Its later
/// time has cargo build that crate again.
pub fn refresh(checkout: &Path, target: &Path) -> Vec<Edit> {
    let old = checkout.as_os_str().as_bytes();
    let holds_path = |line: &[u8]| line.starts_with(b"# env-dep:CARGO_") && line.contains_str(old);
    let rewrite_root_source = |record: PathBuf| {
        let record = fs::read(record).ok().filter(|record| record.lines().any(holds_path))?;
        let (_, sources) = record.split_once_str(": ")?;
        let source = target.parent()?.join(sources.fields().next()?.to_path().ok()?);
        let is_plain = source.is_file() && source.canonicalize().is_ok_and(|real| real == source);
        Some(Edit::File {
            path: source.strip_prefix(checkout).ok().filter(|_| is_plain)?.to_owned(),
            bytes: fs::read(&source).ok()?,
            executable: source.metadata().ok()?.mode() & 0o100 != 0,
        })
    };
    let is_cargos = target.join(".rustc_info.json").exists();
    (is_cargos.then(|| entries(target)).into_iter().flatten())
        .flat_map(|profile| entries(&profile.join("deps")))
        .filter(|file| file.extension().is_some_and(|ending| ending == "d"))
        .filter_map(rewrite_root_source)
        .collect()
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}
