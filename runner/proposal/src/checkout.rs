//! What the user's index says about the files on disk.

use std::{
    fs::{self, File},
    io::{self, Read},
    os::unix::fs::{MetadataExt, OpenOptionsExt},
    path::Path,
};

use gix::{
    filter::plumbing::eol::AutoCrlf,
    index::{
        Entry, State,
        entry::{Stat, stat::Time},
    },
};
use rustix::fs::OFlags;

use crate::{Base, Error, Mode, conventions::Conventions, paths, store::Leaf};

/// How many files are asked whether git gave them CRLF endings.
const SAMPLES: usize = 24;
const MAX_SAMPLE_BYTES: u32 = 256 << 10;

pub struct Checkout {
    /// Only a cache of what is on disk, so a missing or damaged one counts as empty.
    pub index: State,
    pub autocrlf: AutoCrlf,
    /// False on a file system that has no executable bit.
    pub trusts_modes: bool,
}

impl Checkout {
    pub fn read(base: &Base) -> Self {
        let repo = base.repo.to_thread_local();
        let index = read_index(&repo, &repo.index_path())
            .unwrap_or_else(|_| State::new(repo.object_hash()));
        let config = repo.config_snapshot();
        let configured = config.boolean("core.autocrlf") == Some(true)
            || config.string("core.autocrlf").is_some_and(|value| value == "input");
        let autocrlf = match (shows_crlf(base, &index), configured) {
            (true, _) => AutoCrlf::Enabled,
            (false, true) => AutoCrlf::Input,
            (false, false) => AutoCrlf::Disabled,
        };
        Self { index, autocrlf, trusts_modes: config.boolean("core.fileMode") != Some(false) }
    }
}

/// `core.autocrlf` is usually set in the global configuration, which is never read. It shows all
/// the same: the index records each file's size on disk.
fn shows_crlf(base: &Base, index: &State) -> bool {
    let mut without = Conventions::with_autocrlf(base, AutoCrlf::Disabled);
    let mut with = Conventions::with_autocrlf(base, AutoCrlf::Enabled);
    let mut was_converted = |entry: &Entry| -> Result<bool, Error> {
        let size = entry.stat.size as usize;
        if without.store.size(entry.id)? >= size as u64 {
            return Ok(false);
        }
        let (path, blob) = (entry.path(index), without.store.bytes(entry.id)?);
        Ok(with.for_checkout(path, Mode::File, blob.clone())?.len() == size
            && without.for_checkout(path, Mode::File, blob)?.len() != size)
    };
    (index.entries().iter().step_by(index.entries().len() / SAMPLES + 1))
        .filter(|entry| entry.stat.size <= MAX_SAMPLE_BYTES)
        .any(|entry| was_converted(entry).unwrap_or(false))
}

/// Like git, this does not verify the index's checksum.
pub fn read_index(repo: &gix::Repository, path: &Path) -> Result<State, Error> {
    let options = gix::index::decode::Options { thread_limit: Some(1), ..Default::default() };
    Ok(gix::index::File::at_or_default(path, repo.object_hash(), true, options)?.into())
}

pub fn encode_index(index: State) -> Result<Vec<u8>, Error> {
    use gix::index::write::{Extensions, Options};
    let extensions =
        Extensions::Given { tree_cache: true, untracked_cache: false, end_of_index_entry: false };
    let mut bytes = Vec::new();
    gix::index::File::from_state(index, "index")
        .write_to(&mut bytes, Options { extensions, skip_hash: false })?;
    Ok(bytes)
}

/// `None` for a sparse index's folder.
pub fn leaf_of(entry: &Entry) -> Option<Leaf> {
    Some(Leaf { mode: Mode::of(entry.mode.to_tree_entry_mode()?.kind())?, id: entry.id })
}

pub fn index_mode(mode: Mode) -> gix::index::entry::Mode {
    gix::objs::tree::EntryMode::from(mode.kind()).into()
}

/// As an index keeps it: in 32 bits, and without the device, which git ignores.
pub fn index_stat(stat: &rustix::fs::Stat) -> Stat {
    Stat {
        mtime: Time { secs: stat.st_mtime as u32, nsecs: stat.st_mtime_nsec as u32 },
        ctime: Time { secs: stat.st_ctime as u32, nsecs: stat.st_ctime_nsec as u32 },
        dev: 0,
        ino: stat.st_ino as u32,
        uid: stat.st_uid,
        gid: stat.st_gid,
        size: stat.st_size as u32,
    }
}

/// Whether the file is certainly as it was when git recorded `entry`. One that was written in the
/// same clock tick as the index may have changed since, with the same timestamps.
pub fn is_untouched(entry: &Entry, now: &Stat, index: &State) -> bool {
    Stat { dev: 0, ..entry.stat } == *now && now.ctime.max(now.mtime) < index.timestamp()
}

/// What stands at a path on disk. Nothing here follows a link at the path's end, or waits on a FIFO.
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

pub fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}
