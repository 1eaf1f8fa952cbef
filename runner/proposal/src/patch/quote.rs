//! File names in a patch's headers.

use bstr::{BString, ByteVec};

/// `prefix` and `path`, in C quotes if git needs them. Bytes beyond ASCII stay as they are: as
/// escapes, their digits would run into whatever follows and hide its start from the scanner.
pub fn quoted(prefix: &str, path: &[u8]) -> BString {
    let mut name = BString::from(prefix);
    for &byte in path {
        match byte {
            b'"' | b'\\' => name.extend([b'\\', byte]),
            _ if byte.is_ascii_control() => name.push_str(format!("\\{byte:03o}")),
            _ => name.push(byte),
        }
    }
    if name.contains(&b'\\') { [b"\"", &name[..], b"\""].concat().into() } else { name }
}
