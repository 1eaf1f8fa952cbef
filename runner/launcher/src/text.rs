//! Reads the files that users type.

use std::{fs::File, io::Read, path::Path};

use patchlock_protocol::Failure;

/// `bytes` as an editor shows them: a byte order mark decides the encoding, and lines end in LF.
pub fn decode(bytes: &[u8], name: &str) -> Result<String, Failure> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) if !text.contains('\0') => Ok(with_line_feeds(&text)),
        _ => Err(Failure::usage(format!("{name} is not UTF-8 text; save it as UTF-8"))),
    }
}

pub fn read(source: impl Read, name: &str, max_bytes: usize) -> Result<String, Failure> {
    decode(&read_bytes(source, name, max_bytes)?, name)
}

pub fn read_file(path: &Path, max_bytes: usize) -> Result<String, Failure> {
    read(open(path)?, &path.display().to_string(), max_bytes)
}

/// For logs and the like, in which a stray byte is no reason to stop.
pub fn decode_lossy(bytes: &[u8]) -> String {
    with_line_feeds(&encoding_rs::UTF_8.decode(bytes).0)
}

fn with_line_feeds(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

pub fn read_file_lossy(path: &Path, max_bytes: usize) -> Result<String, Failure> {
    Ok(decode_lossy(&read_bytes(open(path)?, &path.display().to_string(), max_bytes)?))
}

fn open(path: &Path) -> Result<File, Failure> {
    File::open(path)
        .map_err(|error| Failure::usage(format!("cannot read {}: {error}", path.display())))
}

fn read_bytes(source: impl Read, name: &str, max_bytes: usize) -> Result<Vec<u8>, Failure> {
    let mut bytes = Vec::new();
    (source.take(max_bytes as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| Failure::usage(format!("cannot read {name}: {error}")))?;
    within(bytes.len(), name, max_bytes).map(|()| bytes)
}

pub(crate) fn within(length: usize, name: &str, max_bytes: usize) -> Result<(), Failure> {
    if length > max_bytes {
        let limit = max_bytes >> 10;
        return Err(Failure::usage(format!("{name} is larger than {limit} KiB; shorten it")));
    }
    Ok(())
}
