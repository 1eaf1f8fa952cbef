//! The `basic` tier's store: a private copy, and a record of where each file came from.

use std::collections::{BTreeMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use rayon::prelude::*;

use super::original::Stamp;
use super::{Difference, Node, Store};
use crate::Edit;
use crate::linux::files::{self, inspect, parents, unlock};
use crate::linux::removal;

type Entries = BTreeMap<OsString, Node>;
type Touched<'a> = &'a (dyn Fn(&OsStr) -> bool + Sync);

#[derive(Debug)]
pub struct PrivateCopy {
    root: PathBuf,
    /// Holds the originals of files that `keep` added. The sandbox cannot reach it.
    kept: PathBuf,
    baseline: Node,
}

impl PrivateCopy {
    pub fn create(root: &Path, kept: &Path, mut baseline: Node) -> io::Result<Self> {
        make(root, &mut baseline)?;
        Ok(Self { root: root.into(), kept: kept.into(), baseline })
    }

    fn keep_where(&mut self, is_touched: Touched) -> io::Result<()> {
        unlock(&self.root, &self.root.metadata()?)?;
        let before = std::mem::replace(&mut self.baseline, Node::empty_folder());
        self.baseline = self.absorb_folder(&self.root, Some(before), is_touched)?;
        self.outwait_stamps()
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
            static KEPT_FILES: AtomicU64 = AtomicU64::new(0);
            let origin = self.kept.join(KEPT_FILES.fetch_add(1, Ordering::Relaxed).to_string());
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
        is_touched: Touched,
    ) -> io::Result<Node> {
        let mut before =
            if let Some(Node::Folder(entries)) = before { entries } else { Entries::new() };
        let now: Vec<_> =
            list(folder)?.into_keys().map(|name| (before.remove(&name), name)).collect();
        let absorb = |(mut node, name): (Option<Node>, OsString)| {
            if is_touched(&name) {
                node = self.absorb(&folder.join(&name), node)?;
            }
            Ok(node.map(|node| (name, node)))
        };
        let entries = now.into_par_iter().map(absorb).filter_map(Result::transpose);
        entries.collect::<io::Result<_>>().map(Node::Folder)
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

    fn differences(&self, folder: &Path) -> io::Result<Vec<Difference>> {
        let empty = Entries::new();
        let before = self.baseline.entries_at(folder).unwrap_or(&empty);
        let folder = self.root.join(folder);
        let now = list(&folder)?;
        let was_copied = |node: &Node| !matches!(node, Node::File { stamp: None, .. });
        let mut differences: Vec<_> = (before.iter())
            .filter(|(name, node)| !now.contains_key(*name) && was_copied(node))
            .map(|(name, _)| Difference { name: name.clone(), removes: true, found: None })
            .collect();
        for (name, found) in now {
            let (path, node) = (folder.join(&name), before.get(&name));
            if !node.is_some_and(|node| is_unchanged(&path, &found, node)) {
                unlock(&path, &found)?;
                let removes =
                    node.is_some_and(|node| matches!(node, Node::Folder(_)) != found.is_dir());
                differences.push(Difference { name, removes, found: Some(found.file_type()) });
            }
        }
        Ok(differences)
    }

    fn keep(&mut self) -> io::Result<()> {
        self.keep_where(&|_| true)
    }

    fn keep_edited(&mut self, names: &HashSet<&OsStr>) -> io::Result<()> {
        self.keep_where(&|name| names.contains(name))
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
            added.try_for_each(|name| removal::remove(&path.join(name)))?;
            let restore = |(name, node)| restore(&path.join(name), now.get::<OsString>(name), node);
            entries.par_iter_mut().try_for_each(restore)
        }
        (Some(found), node) if is_unchanged(path, found, node) => Ok(()),
        (_, node) => removal::remove(path).and_then(|()| make(path, node)),
    }
}
