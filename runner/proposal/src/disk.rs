//! What stands at a path on disk. Nothing here follows a link at the path's end, or waits on a FIFO.

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Read},
    os::unix::fs::{MetadataExt, OpenOptionsExt},
    path::Path,
};

use rustix::fs::OFlags;
use sha2::{Digest, Sha256};

use crate::{Error, Mode, error::At, paths};

pub enum OnDisk<'a> {
    Nothing,
    Folder,
    /// A FIFO, socket or device.
    Special,
    Content(Content<'a>),
}

/// A file or a link, not yet read.
pub struct Content<'a> {
    pub mode: Mode,
    pub size: u64,
    /// For errors.
    name: &'a Path,
    source: Box<dyn Read>,
}

impl<'a> OnDisk<'a> {
    pub fn at(root: &Path, path: &'a [u8]) -> Result<Self, Error> {
        let name = paths::as_path(path);
        Self::open(&root.join(name), name).at(name)
    }

    fn open(place: &Path, name: &'a Path) -> io::Result<Self> {
        let metadata = match fs::symlink_metadata(place) {
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return Ok(Self::Nothing);
            }
            other => other?,
        };
        let size = metadata.len();
        let (mode, source): (_, Box<dyn Read>) = if metadata.is_symlink() {
            let target = fs::read_link(place)?.into_os_string().into_encoded_bytes();
            (Mode::Link, Box::new(io::Cursor::new(target)))
        } else if metadata.is_file() {
            let flags = OFlags::NOFOLLOW | OFlags::NONBLOCK;
            let file = File::options().read(true).custom_flags(flags.bits() as i32).open(place)?;
            (Mode::of_file(metadata.mode()), Box::new(file.take(size)))
        } else {
            return Ok(if metadata.is_dir() { Self::Folder } else { Self::Special });
        };
        Ok(Self::Content(Content { mode, size, name, source }))
    }
}

impl Content<'_> {
    pub fn into_bytes(mut self) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::with_capacity(self.size as usize);
        self.source.read_to_end(&mut bytes).at(self.name)?;
        Ok(bytes)
    }

    /// Needs no memory in proportion to the size.
    pub fn sha256(mut self) -> Result<[u8; 32], Error> {
        let (mut hasher, mut buffer) = (Sha256::new(), [0; 32 << 10]);
        loop {
            match self.source.read(&mut buffer).at(self.name)? {
                0 => return Ok(hasher.finalize().into()),
                count => hasher.update(&buffer[..count]),
            }
        }
    }
}
