//! Compares the checkout with the base, folder by folder, on every core.
//!
//! This is the largest fixed cost of a run. An untouched file costs one `fstatat` on its folder's
//! handle and no allocation.

use std::{
    io,
    ops::Range,
    os::fd::{AsFd, BorrowedFd, OwnedFd},
    path::PathBuf,
};

use bstr::{BString, ByteSlice};
use gix::index::{Entry, entry::Flags};
use rustix::fs::{AtFlags, FileType, OFlags, RawDir};

use super::Expected;
use crate::{
    Base, Edit, Error, Mode,
    checkout::{index_stat, is_untouched, leaf_of},
    conventions::{self, Comparison, Conventions, Filter},
    disk::OnDisk,
    error::At,
    paths,
    store::Leaf,
};

#[derive(Default)]
pub struct Found {
    pub cleanup: Vec<Edit>,
    pub warm: Vec<PathBuf>,
    pub uncommitted: Vec<PathBuf>,
    /// Entries that the view's index must not take over as they are.
    pub amended: Vec<(usize, Flags)>,
    /// For the next round.
    pub jobs: Vec<Job>,
}

pub enum Job {
    /// A folder of the base, and the positions of the files beneath it.
    Tracked(BString, Range<usize>),
    /// A file whose timestamps prove nothing.
    Compare { position: usize, untouched: bool },
    /// A file that is not on disk.
    Restore(usize),
    /// A folder that stays, but may hold credentials.
    Search(BString),
}

/// Does one job.
pub struct Walker<'base, 'a> {
    pub conventions: &'a mut Conventions<'base>,
    pub found: Found,
    expected: &'a Expected<'a>,
    root: BorrowedFd<'a>,
}

pub fn walk(base: &Base, expected: &Expected) -> Result<Found, Error> {
    let root = std::fs::File::open(base.root()).at(base.root())?;
    let mut all = Found::default();
    all.jobs.push(Job::Tracked(BString::default(), 0..expected.index.entries().len()));
    // A folder is entered only after its parent's listing has shown that it is no link.
    while !all.jobs.is_empty() {
        let jobs = std::mem::take(&mut all.jobs);
        let round = conventions::map(base, &jobs, |conventions, job| {
            Walker { conventions, found: Found::default(), expected, root: root.as_fd() }.run(job)
        })?;
        for found in round {
            all.cleanup.extend(found.cleanup);
            all.warm.extend(found.warm);
            all.uncommitted.extend(found.uncommitted);
            all.amended.extend(found.amended);
            all.jobs.extend(found.jobs);
        }
    }
    Ok(all)
}

/// A name that the base has in a folder.
struct Child<'a> {
    name: &'a [u8],
    /// Of the file itself, or of all those beneath a folder.
    positions: Range<usize>,
    is_folder: bool,
    on_disk: Option<FileType>,
}

impl<'a> Walker<'_, 'a> {
    fn run(mut self, job: &Job) -> Result<Found, Error> {
        match *job {
            Job::Tracked(ref path, ref positions) => self.tracked(path, positions.clone())?,
            Job::Compare { position, untouched } => self.compare(position, untouched)?,
            Job::Restore(position) => self.restore_missing(position)?,
            Job::Search(ref path) => self.search(path),
        }
        Ok(self.found)
    }

    fn tracked(&mut self, path: &[u8], positions: Range<usize>) -> Result<(), Error> {
        let folder = self.open(path).at(paths::as_path(path))?;
        let mut children = self.children(path, positions);
        let mut strangers = Vec::new();
        let listed = list(&folder, |name, kind| {
            match children.binary_search_by(|child| child.name.cmp(name)) {
                Ok(at) => children[at].on_disk = Some(kind),
                Err(_) => strangers.push((paths::join(path, name), kind)),
            }
        });
        listed.at(paths::as_path(path))?;
        // In the order of their names, which is how the index and the kernel's caches were filled.
        for child in children {
            if !child.on_disk.is_some_and(|kind| self.visit(&folder, path, kind, &child)) {
                self.found.jobs.extend(child.positions.map(Job::Restore));
            }
        }
        for (path, kind) in strangers.into_iter().filter(|(path, _)| path != ".git") {
            self.sort_out(&path, kind)?;
        }
        Ok(())
    }

    /// Sorted by name.
    fn children(&self, folder: &[u8], positions: Range<usize>) -> Vec<Child<'a>> {
        let index = &*self.expected.index;
        let skip = folder.len() + usize::from(!folder.is_empty());
        let mut children = Vec::new();
        let mut start = positions.start;
        while let [first, rest @ ..] = &index.entries()[start..positions.end] {
            let path: &[u8] = first.path(index);
            let slash = path[skip..].find_byte(b'/').map(|slash| skip + slash);
            let more = slash.map_or(0, |slash| {
                rest.partition_point(|entry| entry.path(index).starts_with(&path[..=slash]))
            });
            let name = &path[skip..slash.unwrap_or(path.len())];
            children.push(Child {
                name,
                positions: start..start + 1 + more,
                is_folder: slash.is_some(),
                on_disk: None,
            });
            start += 1 + more;
        }
        // Nearly sorted already: git's order differs only where a folder's name is another's prefix.
        children.sort_by_key(|child| child.name);
        children
    }

    /// False if what is there is of another kind, and has to go.
    fn visit(&mut self, folder: &OwnedFd, above: &[u8], kind: FileType, child: &Child) -> bool {
        let position = child.positions.start;
        let entry = &self.expected.index.entries()[position];
        let path = || paths::join(above, child.name);
        let mode = leaf_of(entry).map(|leaf| leaf.mode).filter(|_| !child.is_folder);
        match (kind, mode) {
            (FileType::Directory, None) => {
                self.found.jobs.push(Job::Tracked(path(), child.positions.clone()));
            }
            (FileType::Directory, Some(Mode::Submodule)) => {
                self.found.jobs.push(Job::Search(path()))
            }
            (FileType::Symlink, Some(mode @ Mode::Link))
            | (FileType::RegularFile, Some(mode @ (Mode::File | Mode::Executable))) => {
                self.glance(folder, child.name, position, mode);
            }
            _ => {
                self.found.cleanup.push(Edit::remove(&path()));
                return false;
            }
        }
        true
    }

    /// Has the file compared, unless its timestamps show that it is the commit's.
    fn glance(&mut self, folder: &OwnedFd, name: &[u8], position: usize, mode: Mode) {
        let index = &*self.expected.index;
        let entry = &index.entries()[position];
        let stat = rustix::fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW).ok();
        let untouched = stat.is_some_and(|stat| is_untouched(entry, &index_stat(&stat), index));
        let same_mode =
            mode == Mode::Link || stat.is_some_and(|stat| Mode::of_file(stat.st_mode) == mode);
        match self.expected.filtered.get(&position) {
            None if untouched && same_mode && !self.may_be_stripped(name, entry) => {}
            Some(Filter::Lfs) if untouched => {
                self.found.amended.push((position, Flags::ASSUME_VALID))
            }
            _ => self.found.jobs.push(Job::Compare { position, untouched }),
        }
    }

    /// Whether a filter that the commit does not name may have kept part of a clean file out of it.
    /// Notebooks' outputs are commonly stripped by a global one, which is never read.
    fn may_be_stripped(&self, name: &[u8], entry: &Entry) -> bool {
        self.expected.has_local_filter
            || (name.ends_with(b".ipynb")
                && self.conventions.store.size(entry.id).ok() != Some(entry.stat.size.into()))
    }

    fn compare(&mut self, position: usize, untouched: bool) -> Result<(), Error> {
        let (path, leaf, recorded_size) = self.entry(position);
        let found = OnDisk::at(self.conventions.base.root(), path);
        if let Ok(OnDisk::Content(content)) = found {
            let (mode, size) = (content.mode, content.size);
            if let Comparison::Same = self.conventions.compare(path, content, Some(leaf))?
                && mode == leaf.mode
            {
                if self.expected.filtered.contains_key(&position) {
                    self.found.amended.push((position, Flags::ASSUME_VALID));
                } else {
                    self.note_size(position, recorded_size, size as usize);
                }
                return Ok(());
            }
        }
        // A file that git-crypt decrypted, or whose mode git disregards, is no work of the user's.
        if !untouched {
            self.found.uncommitted.push(paths::as_path(path).to_owned());
        }
        self.restore(position)
    }

    fn restore_missing(&mut self, position: usize) -> Result<(), Error> {
        let (path, leaf, _) = self.entry(position);
        let users = self.expected.users;
        let is_sparse = (users.entry_by_path(path.into()))
            .map_or(users.is_sparse(), |entry| entry.flags.contains(Flags::SKIP_WORKTREE));
        if !is_sparse {
            self.found.uncommitted.push(paths::as_path(path).to_owned());
        }
        // A partial clone has no content for what is outside its sparse checkout.
        if leaf.mode == Mode::Submodule
            || (is_sparse && !self.conventions.store.repo.has_object(leaf.id))
        {
            self.found.amended.push((position, Flags::SKIP_WORKTREE | Flags::EXTENDED));
            return Ok(());
        }
        self.restore(position)
    }

    fn restore(&mut self, position: usize) -> Result<(), Error> {
        let (path, Leaf { mode, id }, recorded_size) = self.entry(position);
        let stored = self.conventions.store.bytes(id)?;
        let bytes = self.conventions.for_checkout(path, mode, stored)?;
        self.note_size(position, recorded_size, bytes.len());
        self.found.cleanup.push(Edit::write(path, mode, bytes));
        Ok(())
    }

    /// Git calls a file modified, unread, if the index records another size for it.
    fn note_size(&mut self, position: usize, recorded: u32, in_view: usize) {
        if recorded != 0 && recorded != in_view as u32 {
            self.found.amended.push((position, Flags::empty()));
        }
    }

    fn entry(&self, position: usize) -> (&'a [u8], Leaf, u32) {
        let index = &*self.expected.index;
        let entry = &index.entries()[position];
        (entry.path(index), leaf_of(entry).expect("the list is not sparse"), entry.stat.size)
    }

    pub fn open(&self, folder: &[u8]) -> io::Result<OwnedFd> {
        let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let folder = if folder.is_empty() { b"." } else { folder };
        Ok(rustix::fs::openat(self.root, folder, flags, rustix::fs::Mode::empty())?)
    }
}

pub fn list(folder: &OwnedFd, mut visit: impl FnMut(&[u8], FileType)) -> io::Result<()> {
    let mut buffer = [std::mem::MaybeUninit::uninit(); 32 << 10];
    let mut entries = RawDir::new(folder, &mut buffer);
    while let Some(entry) = entries.next().transpose()? {
        let name = entry.file_name().to_bytes();
        match entry.file_type() {
            _ if matches!(name, b"." | b"..") => {}
            FileType::Unknown => {
                let stat = rustix::fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)?;
                visit(name, FileType::from_raw_mode(stat.st_mode));
            }
            kind => visit(name, kind),
        }
    }
    Ok(())
}
