//! Decides what the `basic` tier copies, and what it only links to.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::io;
use std::ops::Bound;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

/// A warm folder with more entries or bytes than these is lent, not copied.
const COPIED_ENTRIES: u64 = 2_000;
const COPIED_BYTES: u64 = 32 << 20;
/// A monorepo has hundreds of small ones. Past this many entries in all, the rest are lent too.
const COPIED_ENTRIES_IN_ALL: u64 = 10_000;

/// What a baseline has at some path.
#[derive(Debug)]
pub enum Node {
    Folder(BTreeMap<OsString, Node>),
    /// `stamp` is that of the copy, once there is one.
    File {
        origin: PathBuf,
        stamp: Option<Stamp>,
    },
    Link(PathBuf),
}

impl Node {
    pub fn empty_folder() -> Self {
        Self::Folder(BTreeMap::new())
    }

    /// `None` if there is no folder at that relative path.
    pub fn entries_at(&self, path: &Path) -> Option<&BTreeMap<OsString, Node>> {
        let Self::Folder(entries) = self else { return None };
        let mut rest = path.iter();
        match rest.next() {
            Some(name) => entries.get(name)?.entries_at(rest.as_path()),
            None => Some(entries),
        }
    }
}

/// Tells that a file is as it was. No process can set a change time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    inode: u64,
    size: u64,
    mode: u32,
    changed: (i64, i64),
}

impl Stamp {
    pub fn of(file: &Metadata) -> Self {
        let changed = (file.ctime(), file.ctime_nsec());
        Self { inode: file.ino(), size: file.len(), mode: file.mode(), changed }
    }
}

/// Reads folders of the host. All paths are absolute.
#[derive(Debug)]
pub struct Original {
    left_out: BTreeSet<PathBuf>,
    /// Folders whose entries become links to the originals.
    pub lenders: BTreeSet<PathBuf>,
}

impl Original {
    pub fn new(left_out: BTreeSet<PathBuf>, warm: &[PathBuf]) -> Self {
        let mut room = COPIED_ENTRIES_IN_ALL;
        let is_lent = |folder: &&PathBuf| {
            let entries = count_if_small(folder, room.min(COPIED_ENTRIES));
            room -= entries.unwrap_or(0);
            entries.is_none()
        };
        Self { left_out, lenders: warm.iter().filter(is_lent).cloned().collect() }
    }

    pub fn read(&self, folder: &Path) -> io::Result<Node> {
        self.read_folder(folder, false)
    }

    fn read_folder(&self, folder: &Path, lent: bool) -> io::Result<Node> {
        let lent = lent || self.lenders.contains(folder);
        let listing = match folder.read_dir() {
            Ok(listing) => listing.collect::<io::Result<Vec<_>>>()?,
            // As in an overlay, what the user cannot read is no reason not to start.
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Vec::new(),
            Err(error) => return Err(error),
        };
        let read = |entry: &fs::DirEntry| {
            let node = self.read_entry(entry, lent).transpose()?;
            Some(node.map(|node| (entry.file_name(), node)))
        };
        listing.par_iter().filter_map(read).collect::<io::Result<_>>().map(Node::Folder)
    }

    fn read_entry(&self, entry: &fs::DirEntry, lent: bool) -> io::Result<Option<Node>> {
        let (path, kind) = (entry.path(), entry.file_type()?);
        Ok(if self.left_out.contains(&path) {
            None
        } else if kind.is_symlink() {
            Some(Node::Link(path.read_link()?))
        } else if kind.is_dir() && (!lent || self.must_open(&path)) {
            Some(self.read_folder(&path, lent)?)
        } else if lent {
            Some(Node::Link(path))
        } else {
            kind.is_file().then_some(Node::File { origin: path, stamp: None })
        })
    }

    /// Whether a link to this whole folder will not do. A package scope holds relative links to
    /// the workspace's own packages, which have to lead into the view.
    fn must_open(&self, folder: &Path) -> bool {
        let is_scope = folder.file_name().is_some_and(|name| name.as_encoded_bytes()[0] == b'@');
        let mut later = self.left_out.range::<Path, _>((Bound::Excluded(folder), Bound::Unbounded));
        is_scope || later.next().is_some_and(|left_out| left_out.starts_with(folder))
    }
}

fn count_if_small(folder: &Path, most_entries: u64) -> Option<u64> {
    let (mut pending, mut entries, mut bytes) = (vec![folder.to_owned()], 0, 0);
    while let Some(folder) = pending.pop() {
        for entry in folder.read_dir().ok()?.flatten() {
            let found = entry.metadata().ok()?;
            (entries, bytes) = (entries + 1, bytes + found.len());
            if entries > most_entries || bytes > COPIED_BYTES {
                return None;
            }
            pending.extend(found.is_dir().then(|| entry.path()));
        }
    }
    Some(entries)
}
