//! Reads a repository's trees and blobs, and builds new trees in memory.

use std::{cell::RefCell, collections::HashMap, sync::Arc};

use bstr::{BString, ByteSlice};
use gix::{
    ObjectId,
    objs::{Kind, Tree, TreeRef, WriteTo, tree},
};

use crate::{Error, FileChange, Mode, Side, gate::names::folded, paths};

/// A file, link or submodule in a tree.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Leaf {
    pub mode: Mode,
    pub id: ObjectId,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Node {
    Folder(ObjectId),
    Leaf(Leaf),
}

impl Node {
    pub fn of(entry: &tree::Entry) -> Self {
        let id = entry.oid;
        Mode::of(entry.mode.kind()).map_or(Self::Folder(id), |mode| Self::Leaf(Leaf { mode, id }))
    }

    pub fn leaf(self) -> Option<Leaf> {
        match self {
            Self::Leaf(leaf) => Some(leaf),
            Self::Folder(_) => None,
        }
    }

    pub fn folder(self) -> Option<ObjectId> {
        match self {
            Self::Folder(id) => Some(id),
            Self::Leaf(_) => None,
        }
    }

    pub fn is(self, mode: Mode) -> bool {
        self.leaf().is_some_and(|leaf| leaf.mode == mode)
    }
}

/// A folder's names, by the spelling that a case-insensitive file system sees.
pub type FoldedNames = HashMap<Vec<u8>, Vec<BString>>;

/// One thread's handle on the objects.
pub struct Store {
    pub repo: gix::Repository,
    /// Those read so far, and those that [`Self::edit`] made.
    trees: RefCell<HashMap<ObjectId, Arc<Tree>>>,
    folded_names: RefCell<HashMap<ObjectId, Arc<FoldedNames>>>,
}

impl Store {
    pub fn new(repo: gix::Repository) -> Self {
        Self { repo, trees: RefCell::default(), folded_names: RefCell::default() }
    }

    pub fn bytes(&self, id: ObjectId) -> Result<Vec<u8>, Error> {
        Ok(self.repo.try_find_object(id)?.ok_or(Error::MissingObject(id))?.detach().data)
    }

    pub fn size(&self, id: ObjectId) -> Result<u64, Error> {
        Ok(self.repo.try_find_header(id)?.ok_or(Error::MissingObject(id))?.size())
    }

    pub fn side(&self, leaf: Leaf) -> Result<Side, Error> {
        let bytes = match leaf.mode {
            Mode::Submodule => format!("Subproject commit {}\n", leaf.id).into_bytes(),
            _ => self.bytes(leaf.id)?,
        };
        Ok(Side { mode: leaf.mode, id: leaf.id, bytes })
    }

    /// The leaf at `path`, with its bytes.
    pub fn side_at(&self, root: ObjectId, path: &[u8]) -> Result<Option<Side>, Error> {
        self.leaf(root, path)?.map(|leaf| self.side(leaf)).transpose()
    }

    /// Hashes `bytes`, and writes nothing.
    pub fn new_side(&self, mode: Mode, bytes: Vec<u8>) -> Result<Side, Error> {
        let id = gix::objs::compute_hash(self.repo.object_hash(), Kind::Blob, &bytes)?;
        Ok(Side { mode, id, bytes })
    }

    pub fn tree(&self, id: ObjectId) -> Result<Arc<Tree>, Error> {
        if let Some(tree) = self.trees.borrow().get(&id) {
            return Ok(tree.clone());
        }
        let tree = Arc::new(Tree::from(TreeRef::from_bytes(&self.bytes(id)?, id.kind())?));
        self.trees.borrow_mut().insert(id, tree.clone());
        Ok(tree)
    }

    pub fn folded_names(&self, folder: ObjectId) -> Result<Arc<FoldedNames>, Error> {
        if let Some(names) = self.folded_names.borrow().get(&folder) {
            return Ok(names.clone());
        }
        let mut names = FoldedNames::new();
        for entry in &self.tree(folder)?.entries {
            names.entry(folded(&entry.filename)).or_default().push(entry.filename.clone());
        }
        Ok(self.folded_names.borrow_mut().entry(folder).or_insert(Arc::new(names)).clone())
    }

    pub fn child(&self, folder: ObjectId, name: &[u8]) -> Result<Option<Node>, Error> {
        let tree = self.tree(folder)?;
        let found = |is_folder| {
            tree.entries.binary_search_by(|entry| {
                sort_key(&entry.filename, entry.mode.is_tree()).cmp(sort_key(name, is_folder))
            })
        };
        Ok(found(false).or_else(|_| found(true)).ok().map(|at| Node::of(&tree.entries[at])))
    }

    /// Follows no link.
    pub fn node(&self, root: ObjectId, path: &[u8]) -> Result<Option<Node>, Error> {
        let mut node = Some(Node::Folder(root));
        for name in paths::names(path).filter(|_| !path.is_empty()) {
            let Some(Node::Folder(folder)) = node else { return Ok(None) };
            node = self.child(folder, name)?;
        }
        Ok(node)
    }

    pub fn leaf(&self, root: ObjectId, path: &[u8]) -> Result<Option<Leaf>, Error> {
        Ok(self.node(root, path)?.and_then(Node::leaf))
    }

    pub fn folder(&self, root: ObjectId, path: &[u8]) -> Result<Option<ObjectId>, Error> {
        Ok(self.node(root, path)?.and_then(Node::folder))
    }

    /// The leaf that stands where `path` needs a folder.
    pub fn leaf_above<'p>(
        &self,
        root: ObjectId,
        path: &'p [u8],
    ) -> Result<Option<(&'p [u8], Leaf)>, Error> {
        let mut folder = root;
        for above in paths::folders_above(path) {
            match self.child(folder, paths::split(above).1)? {
                Some(Node::Folder(id)) => folder = id,
                Some(Node::Leaf(leaf)) => return Ok(Some((above, leaf))),
                None => break,
            }
        }
        Ok(None)
    }

    /// Visits `node`, which is at `path`, or every leaf beneath it, in the order of their paths.
    pub fn leaves(
        &self,
        path: BString,
        node: Node,
        visit: &mut dyn FnMut(BString, Leaf),
    ) -> Result<(), Error> {
        match node {
            Node::Leaf(leaf) => visit(path, leaf),
            Node::Folder(id) => {
                for entry in &self.tree(id)?.entries {
                    self.leaves(paths::join(&path, &entry.filename), Node::of(entry), visit)?;
                }
            }
        }
        Ok(())
    }

    /// The tree that `files`, sorted by path, make of `root`. It exists only in memory.
    pub fn edit(&self, root: ObjectId, files: &[FileChange]) -> Result<ObjectId, Error> {
        self.edit_folder(root, files, 0)
    }

    /// The first `skip` bytes of each path lead to `folder`.
    fn edit_folder(
        &self,
        folder: ObjectId,
        files: &[FileChange],
        skip: usize,
    ) -> Result<ObjectId, Error> {
        let empty = ObjectId::empty_tree(self.repo.object_hash());
        let old = self.tree(folder)?;
        let mut entries: HashMap<_, _> = (old.entries.iter())
            .map(|entry| ((&entry.filename[..], entry.mode.is_tree()), (entry.mode, entry.oid)))
            .collect();
        let groups =
            files.chunk_by(|a, b| first_name(&a.path[skip..]) == first_name(&b.path[skip..]));
        for group in groups.clone() {
            let (name, is_folder) = first_name(&group[0].path[skip..]);
            let before = entries.remove(&(name, is_folder)).map_or(empty, |(_, id)| id);
            let after = if is_folder {
                let id = self.edit_folder(before, group, skip + name.len() + 1)?;
                (id != empty).then_some((tree::EntryKind::Tree.into(), id))
            } else {
                group[0].new.as_ref().map(|new| (new.mode.kind().into(), new.id))
            };
            if let Some(after) = after {
                entries.insert((name, is_folder), after);
            }
        }
        for path in groups.map(|group| &group[0].path) {
            let (name, _) = first_name(&path[skip..]);
            if entries.contains_key(&(name, true)) && entries.contains_key(&(name, false)) {
                return Err(Error::FileAndFolder(path[..skip + name.len()].into()));
            }
        }
        let mut entries: Vec<_> = (entries.into_iter())
            .map(|((name, _), (mode, oid))| tree::Entry { mode, filename: name.into(), oid })
            .collect();
        entries.sort_unstable();
        self.remember(Tree { entries })
    }

    /// Writes to the repository the trees at and beneath `id` that exist only in memory.
    pub fn persist(&self, id: ObjectId) -> Result<(), Error> {
        if self.repo.has_object(id) {
            return Ok(());
        }
        let tree = self.tree(id)?;
        for folder in tree.entries.iter().filter(|entry| entry.mode.is_tree()) {
            self.persist(folder.oid)?;
        }
        self.repo.write_object(&*tree)?;
        Ok(())
    }

    pub fn persist_blob(&self, side: &Side) -> Result<(), Error> {
        self.repo.write_blob(&side.bytes)?;
        Ok(())
    }

    fn remember(&self, tree: Tree) -> Result<ObjectId, Error> {
        let mut bytes = Vec::new();
        tree.write_to(&mut bytes).map_err(gix::Error::from_error)?;
        let id = gix::objs::compute_hash(self.repo.object_hash(), Kind::Tree, &bytes)?;
        self.trees.borrow_mut().insert(id, Arc::new(tree));
        Ok(id)
    }
}

/// Git sorts a folder as if its name ended in a slash.
fn sort_key(name: &[u8], is_folder: bool) -> impl Iterator<Item = u8> {
    name.iter().copied().chain(is_folder.then_some(b'/'))
}

/// The first name of a path, and whether more follow.
fn first_name(path: &[u8]) -> (&[u8], bool) {
    path.find_byte(b'/').map_or((path, false), |slash| (&path[..slash], true))
}
