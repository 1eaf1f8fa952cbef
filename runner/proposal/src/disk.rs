//! What stands at a path on disk. Nothing here follows a link at the path's end, or waits on a FIFO.

use std::{
    fs::{self, File},
    io::{self, Read},
    os::unix::fs::{MetadataExt, OpenOptionsExt},
    path::Path,
};

use rustix::fs::OFlags;

use crate::{Mode, paths};

pub enum OnDisk {
    Nothing,
    Folder,
    /// A FIFO, socket or device.
    Special,
    Content(Content),
}

pub struct Content {
    pub mode: Mode,
    pub size: u64,
    source: Box<dyn Read>,
}

impl OnDisk {
    pub fn at(root: &Path, path: &[u8]) -> io::Result<Self> {
        let path = root.join(paths::as_path(path));
        let metadata = match fs::symlink_metadata(&path) {
            Err(error) if is_absent(&error) => return Ok(Self::Nothing),
            other => other?,
        };
        let size = metadata.len();
        Ok(if metadata.is_symlink() {
            let target = paths::as_bytes(&fs::read_link(&path)?).to_vec();
            Self::Content(Content {
                mode: Mode::Link,
                size,
                source: Box::new(io::Cursor::new(target)),
            })
        } else if metadata.is_file() {
            let flags = OFlags::NOFOLLOW | OFlags::NONBLOCK;
            let file = File::options().read(true).custom_flags(flags.bits() as i32).open(path)?;
            let mode = Mode::of_file(metadata.mode());
            Self::Content(Content { mode, size, source: Box::new(file.take(size)) })
        } else if metadata.is_dir() {
            Self::Folder
        } else {
            Self::Special
        })
    }
}

impl Content {
    pub fn into_bytes(mut self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(self.size as usize);
        self.source.read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// Needs no memory in proportion to the size.
    pub fn sha256(mut self) -> io::Result<[u8; 32]> {
        use sha2::Digest;
        let (mut hasher, mut buffer) = (sha2::Sha256::new(), [0; 32 << 10]);
        loop {
            match self.source.read(&mut buffer)? {
                0 => return Ok(hasher.finalize().into()),
                count => hasher.update(&buffer[..count]),
            }
        }
    }
}

fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}
