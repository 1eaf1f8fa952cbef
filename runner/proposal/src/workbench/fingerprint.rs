//! Recognises a file that no commit has, without keeping its bytes.

use std::path::Path;

use crate::{Error, Mode, disk::OnDisk};

/// A larger file counts as changed whenever it is touched.
const MAX_BYTES: u64 = 256 << 20;

#[derive(Clone, Copy)]
pub struct Fingerprint {
    mode: Mode,
    size: u64,
    digest: [u8; 32],
}

impl Fingerprint {
    /// `None` for anything but a file or link of a readable size.
    pub fn of(root: &Path, path: &[u8]) -> Result<Option<Self>, Error> {
        Ok(match OnDisk::at(root, path)? {
            OnDisk::Content(content) if content.size <= MAX_BYTES => {
                Some(Self { mode: content.mode, size: content.size, digest: content.sha256()? })
            }
            _ => None,
        })
    }

    /// Reads the file only if its size is right.
    pub fn fits(self, root: &Path, path: &[u8]) -> Result<bool, Error> {
        let OnDisk::Content(content) = OnDisk::at(root, path)? else { return Ok(false) };
        Ok((content.mode, content.size) == (self.mode, self.size)
            && content.sha256()? == self.digest)
    }
}
