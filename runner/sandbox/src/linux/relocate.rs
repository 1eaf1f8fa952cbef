//! Build outputs that record the checkout's path, which a copy does not share.
//!
//! Left alone, they would lead back to the checkout, and that cannot be read inside.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::Edit;

/// Scripts and path files are far smaller.
const LARGEST: u64 = 1 << 20;

/// Edits that make what is in the `warm` folder of `checkout` work at `root`.
pub fn relocations(checkout: &Path, warm: &Path, root: &Path) -> Vec<Edit> {
    let (old, new) = (checkout.as_os_str().as_bytes(), root.as_os_str().as_bytes());
    let rewrite = |file: PathBuf, change: &dyn Fn(Vec<u8>) -> Option<Vec<u8>>| {
        let found = file.symlink_metadata().ok().filter(|found| found.len() <= LARGEST)?;
        let is_plain = found.is_file() && file.canonicalize().is_ok_and(|real| real == file);
        let path = file.strip_prefix(checkout).ok().filter(|_| is_plain)?.to_owned();
        let bytes = change(fs::read(&file).ok()?)?;
        Some(Edit::File { path, bytes, executable: found.mode() & 0o100 != 0 })
    };
    if warm.join("pyvenv.cfg").exists() {
        let is_text = |bytes: &[u8]| !bytes.contains(&0);
        let moved = |bytes: Vec<u8>| {
            (is_text(&bytes) && bytes.contains_str(old)).then(|| bytes.replace(old, new))
        };
        python_scripts(warm).filter_map(|file| rewrite(file, &moved)).collect()
    } else if warm.join(".rustc_info.json").exists() {
        // Written anew, a source has a later time, and cargo builds its crate again.
        stale_crates(warm, old).filter_map(|file| rewrite(file, &Some)).collect()
    } else {
        Vec::new()
    }
}

fn entries(folder: PathBuf) -> impl Iterator<Item = PathBuf> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

/// A virtual environment's programs, and the files that point at editable installs.
fn python_scripts(environment: &Path) -> impl Iterator<Item = PathBuf> {
    let is_pointer = |file: &PathBuf| {
        file.extension().is_some_and(|ending| ending == "pth" || ending == "egg-link")
            || file.file_name().is_some_and(|name| name.as_bytes().starts_with(b"__editable__"))
    };
    let installed =
        entries(environment.join("lib")).flat_map(|python| entries(python.join("site-packages")));
    entries(environment.join("bin")).chain(installed.filter(is_pointer))
}

/// The root sources of crates that hold the old path, as from `env!("CARGO_MANIFEST_DIR")`.
fn stale_crates(target: &Path, old: &[u8]) -> impl Iterator<Item = PathBuf> {
    let root_source = move |record: PathBuf| {
        let record = fs::read(record).ok()?;
        let holds_path =
            |line: &[u8]| line.starts_with(b"# env-dep:CARGO_") && line.contains_str(old);
        let (_, sources) =
            record.split_once_str(": ").filter(|_| record.lines().any(holds_path))?;
        Some(target.parent()?.join(sources.fields().next()?.to_path().ok()?))
    };
    (entries(target.to_owned()).flat_map(|profile| entries(profile.join("deps"))))
        .filter(|file| file.extension().is_some_and(|ending| ending == "d"))
        .filter_map(root_source)
}
