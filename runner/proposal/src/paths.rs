//! Paths as git has them: bytes, relative to the root, with `/` between names. The root is empty.

use std::{ffi::OsStr, os::unix::ffi::OsStrExt, path::Path};

use bstr::{BStr, BString, ByteSlice};

pub fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

pub fn as_bytes(path: &Path) -> &BStr {
    path.as_os_str().as_bytes().into()
}

pub fn names(path: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> + Clone {
    path.split(|&byte| byte == b'/')
}

/// The folder and the last name.
pub fn split(path: &[u8]) -> (&[u8], &[u8]) {
    match path.rfind_byte(b'/') {
        Some(slash) => (&path[..slash], &path[slash + 1..]),
        None => (b"", path),
    }
}

pub fn join(folder: &[u8], name: &[u8]) -> BString {
    if folder.is_empty() { name.into() } else { [folder, b"/", name].concat().into() }
}

/// `a` and `a/b`, for `a/b/c`.
pub fn folders_above(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    (0..path.len()).filter(|&at| path[at] == b'/').map(|slash| &path[..slash])
}

/// `a`, `a/b` and `a/b/c`, for `a/b/c`.
pub fn prefixes(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    folders_above(path).chain([path])
}
