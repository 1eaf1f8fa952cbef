//! The `basic` tier's store: a private copy, and a record of where each file came from.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use rayon::prelude::*;
use rustix::fs::CWD;

use super::original::Stamp;
use super::{Descend, Node, Store};
use crate::linux::files::{self, inspect, parents, unlock};
use crate::{Changes, Edit};

type Entries = BTreeMap<OsString, Node>;

#[derive(Debug)]
pub struct PrivateCopy {
    root: PathBuf,
    /// Holds the originals of files that `keep` added. The sandbox cannot reach it.
    kept: PathBuf,
    kept_count: AtomicU64,
    baseline: Node,
}

impl PrivateCopy {
    pub fn create(root: PathBuf, kept: PathBuf, mut baseline: Node) -> io::Result<Self> {
        fs::create_dir_all(&kept)?;
        make(&root, &mut baseline)?;
        Ok(Self { root, kept, kept_count: AtomicU64::new(0), baseline })
    }

    /// The baseline for what is at `path` now. Sockets and pipes are not kept.
    fn absorb(&self, path: &Path, before: Option<Node>) -> io::Result<Option<Node>> {
        let found = path.symlink_metadata()?;
        if before.as_ref().is_some_and(|node| is_unchanged(path, &found, node)) {
            return Ok(before);
        }
        unlock(path, &found)?;
        Ok(if found.is_dir() {
            Some(self.absorb_folder(path, before, &|_| true)?)
        } else if found.is_symlink() {
            Some(Node::Link(path.read_link()?))
        } else if found.is_file() {
            let origin =
                self.kept.join(self.kept_count.fetch_add(1, Ordering::Relaxed).to_string());
            files::copy(path, &origin)?;
            Some(Node::File { origin, stamp: Some(Stamp::of(&path.symlink_metadata()?)) })
        } else {
            None
        })
    }

    fn absorb_folder(
        &self,
        folder: &Path,
        before: Option<Node>,
        touched: &(dyn Fn(&Path) -> bool + Sync),
    ) -> io::Result<Node> {
        let mut before =
            if let Some(Node::Folder(entries)) = before { entries } else { Entries::new() };
        let now: Vec<_> =
            list(folder)?.into_keys().map(|name| (before.remove(&name), name)).collect();
        let absorb = |(mut node, name): (Option<Node>, OsString)| {
            if touched(name.as_ref()) {
                node = self.absorb(&folder.join(&name), node)?;
            }
            Ok(node.map(|node| (name, node)))
        };
        let entries = now.into_par_iter().map(absorb).filter_map(Result::transpose);
        entries.collect::<io::Result<_>>().map(Node::Folder)
    }

    fn compare_in(
        &self,
        folder: &Path,
        before: &Entries,
        descend: Descend,
        changes: &mut Changes,
    ) -> io::Result<()> {
        let now = list(&self.root.join(folder))?;
        let counts = |path: &PathBuf| path != Path::new(".git");
        let was_there = |node: &Node| !matches!(node, Node::File { stamp: None, .. });
        let gone = before.iter().filter(|(name, node)| !now.contains_key(*name) && was_there(node));
        changes.removed.extend(gone.map(|(name, _)| folder.join(name)).filter(counts));
        for (name, found) in &now {
            let (path, node) = (folder.join(name), before.get(name));
            let place = self.root.join(&path);
            if !counts(&path) || node.is_some_and(|node| is_unchanged(&place, found, node)) {
                continue;
            }
            unlock(&place, found)?;
            if node.is_some_and(|node| matches!(node, Node::Folder(_)) != found.is_dir()) {
                changes.removed.push(path.clone());
            }
            if !found.is_dir() {
                changes.written.push(path);
            } else if descend(&path) {
                let entries =
                    if let Some(Node::Folder(entries)) = node { entries } else { &Entries::new() };
                self.compare_in(&path, entries, descend, changes)?;
            }
        }
        Ok(())
    }

    /// Waits for the file system's clock to tick, or a file that is changed at once could keep
    /// its stamp.
    fn outwait_stamps(&self) -> io::Result<()> {
        let clock = fs::File::open(&self.kept)?;
        let now = || {
            clock.set_modified(SystemTime::now())?;
            clock.metadata().map(|found| (found.ctime(), found.ctime_nsec()))
        };
        let start = now()?;
        while now()? == start {
            std::thread::sleep(Duration::from_micros(500));
        }
        Ok(())
    }
}

/// The scratch folder's own removal would do, but on one core.
impl Drop for PrivateCopy {
    fn drop(&mut self) {
        const USUAL_DEPTH: usize = 16;
        for folder in
            [&self.root, &self.kept].map(|path| files::open_folder(CWD, path)).iter().flatten()
        {
            files::thin_out(folder.as_fd(), USUAL_DEPTH);
        }
    }
}

impl Store for PrivateCopy {
    fn root(&self) -> &Path {
        &self.root
    }

    fn edit(&mut self, edit: &Edit) -> io::Result<()> {
        if !files::unlock_parents(&self.root, edit.path())? {
            if matches!(edit, Edit::Remove(_)) {
                return Ok(());
            }
            parents(edit.path())
                .try_for_each(|parent| files::make_folder(&self.root.join(parent)))?;
        }
        files::replace(&self.root.join(edit.path()), edit)
    }

    fn compare(&self, descend: Descend, changes: &mut Changes) -> io::Result<()> {
        let Node::Folder(entries) = &self.baseline else { unreachable!("the root is a folder") };
        unlock(&self.root, &self.root.metadata()?)?;
        self.compare_in(Path::new(""), entries, descend, changes)
    }

    fn keep(&mut self, touched: &(dyn Fn(&Path) -> bool + Sync)) -> io::Result<()> {
        unlock(&self.root, &self.root.metadata()?)?;
        let before = std::mem::replace(&mut self.baseline, Node::empty_folder());
        self.baseline = self.absorb_folder(&self.root, Some(before), touched)?;
        self.outwait_stamps()
    }

    fn reset(&mut self) -> io::Result<()> {
        restore(&self.root, inspect(&self.root)?.as_ref(), &mut self.baseline)?;
        self.outwait_stamps()
    }
}

fn list(folder: &Path) -> io::Result<BTreeMap<OsString, Metadata>> {
    let describe = |entry: fs::DirEntry| Ok((entry.file_name(), entry.metadata()?));
    folder.read_dir()?.map(|entry| describe(entry?)).collect()
}

/// Never holds for a folder, whose entries have to be looked at.
fn is_unchanged(path: &Path, found: &Metadata, node: &Node) -> bool {
    match node {
        Node::Folder(_) => false,
        Node::File { stamp, .. } => *stamp == Some(Stamp::of(found)),
        Node::Link(target) => {
            path.read_link().is_ok_and(|now| now.as_os_str() == target.as_os_str())
        }
    }
}

/// Makes `node` at `path`, where there is nothing yet.
fn make(path: &Path, node: &mut Node) -> io::Result<()> {
    match node {
        Node::Folder(entries) => {
            fs::create_dir(path)?;
            entries.par_iter_mut().try_for_each(|(name, node)| make(&path.join(name), node))
        }
        Node::File { origin, stamp } => {
            *stamp = match files::copy(origin, path) {
                Err(error) if error.kind() == io::ErrorKind::PermissionDenied => None,
                copy => Some(Stamp::of(&copy?.metadata()?)),
            };
            Ok(())
        }
        Node::Link(target) => symlink(target, path),
    }
}

fn restore(path: &Path, found: Option<&Metadata>, node: &mut Node) -> io::Result<()> {
    match (found, node) {
        (Some(found), Node::Folder(entries)) if found.is_dir() => {
            unlock(path, found)?;
            let now = list(path)?;
            let mut added = now.keys().filter(|name| !entries.contains_key(*name));
            added.try_for_each(|name| files::remove(&path.join(name)))?;
            let restore = |(name, node)| restore(&path.join(name), now.get::<OsString>(name), node);
            entries.par_iter_mut().try_for_each(restore)
        }
        (Some(found), node) if is_unchanged(path, found, node) => Ok(()),
        (_, node) => files::remove(path).and_then(|()| make(path, node)),
    }
}
