//! The base commit as a list of files, each with what the user's index remembers of it on disk.

use std::{borrow::Cow, collections::HashMap, fs};

use bstr::{BString, ByteSlice};
use gix::{
    ObjectId,
    index::{
        Entry, State,
        entry::{Flags, Stat},
        extension,
    },
};

use crate::{
    Base, Error,
    checkout::{index_mode, leaf_of, write_index},
    conventions::{self, Filter},
    gate::names,
    paths,
    store::{Leaf, Node, Store},
};

pub struct Expected<'a> {
    /// Borrowed if the user's index lists exactly the commit, as it usually does.
    pub index: Cow<'a, State>,
    /// The user's index as it is.
    pub users: &'a State,
    /// The files that git passes through a program, by their position.
    pub filtered: HashMap<usize, Filter>,
    /// `.git/info/attributes` names a filter, so any file that git calls clean may differ from the commit.
    pub has_local_filter: bool,
    /// Paths whose index entry differs from the commit's.
    pub staged: Vec<BString>,
}

impl<'a> Expected<'a> {
    pub fn of(base: &Base, store: &Store, users: &'a State) -> Result<Self, Error> {
        let is_ordinary = users.entries().iter().all(|entry| entry.flags.is_empty());
        let mut staged = Vec::new();
        let index = if is_ordinary && lists(users, users.tree(), base.tree) && !is_split(store) {
            Cow::Borrowed(users)
        } else {
            let mut index = State::new(users.object_hash());
            index.set_timestamp(users.timestamp());
            let mut merger = Merger { store, users, index: &mut index, staged: &mut staged };
            merger.folder(b"", base.tree, users.tree())?;
            Cow::Owned(index)
        };
        let local_attributes = fs::read(store.repo.common_dir().join("info/attributes"));
        let has_local_filter = local_attributes.is_ok_and(|rules| rules.contains_str("filter="));
        let filtered = filtered(base, store, &index)?;
        Ok(Self { index, users, filtered, has_local_filter, staged })
    }

    /// `None` if a copy of the user's will do. `amended` entries lose their size and get flags.
    pub fn index_for_view(self, amended: &[(usize, Flags)]) -> Result<Option<Vec<u8>>, Error> {
        if matches!(self.index, Cow::Borrowed(_)) && amended.is_empty() {
            return Ok(None);
        }
        let mut index = self.index.into_owned();
        for &(position, flags) in amended {
            let entry = &mut index.entries_mut()[position];
            (entry.stat, entry.flags) = (Stat::default(), flags);
        }
        let mut bytes = Vec::new();
        write_index(&index, &mut bytes)?;
        Ok(Some(bytes))
    }
}

/// Whether the index's own cache of tree ids vouches that a folder's entries are those of `tree`.
fn lists(index: &State, cached: Option<&extension::Tree>, tree: ObjectId) -> bool {
    !index.is_sparse()
        && cached.is_some_and(|cached| cached.num_entries.is_some() && cached.id == tree)
}

/// A copy of a split index is only half of it.
fn is_split(store: &Store) -> bool {
    let mut files = store.repo.git_dir().read_dir().into_iter().flatten().flatten();
    files.any(|file| file.file_name().as_encoded_bytes().starts_with(b"sharedindex."))
}

/// Lists the commit's files, with the timestamps of those that the user's index has unchanged.
struct Merger<'a> {
    store: &'a Store,
    users: &'a State,
    index: &'a mut State,
    staged: &'a mut Vec<BString>,
}

impl Merger<'_> {
    fn folder(
        &mut self,
        path: &[u8],
        id: ObjectId,
        cached: Option<&extension::Tree>,
    ) -> Result<(), Error> {
        let users = self.users;
        if lists(users, cached, id) {
            let prefix = paths::join(path, b"");
            for entry in users.prefixed_entries(prefix.as_bstr()).unwrap_or_default() {
                let Entry { stat, id, mode, .. } = *entry;
                self.index.dangerously_push_entry(
                    stat,
                    id,
                    Flags::empty(),
                    mode,
                    entry.path(users),
                );
            }
            return Ok(());
        }
        for entry in &self.store.tree(id)?.entries {
            let (name, path) = (&entry.filename, paths::join(path, &entry.filename));
            if name.contains(&b'/') || !names::is_plain(name) || names::is_git_folder(name) {
                return Err(Error::UnsafePath(path));
            }
            match Node::of(entry) {
                Node::Folder(id) => {
                    let cached = cached.and_then(|cached| {
                        cached.children.iter().find(|child| child.name[..] == name[..])
                    });
                    self.folder(&path, id, cached)?;
                }
                Node::Leaf(leaf) => self.leaf(path, leaf),
            }
        }
        Ok(())
    }

    fn leaf(&mut self, path: BString, leaf: Leaf) {
        let users = self.users.entry_by_path(path.as_bstr());
        let same = users.filter(|entry| leaf_of(entry) == Some(leaf));
        let (stat, mode) =
            (same.map(|entry| entry.stat).unwrap_or_default(), index_mode(leaf.mode));
        self.index.dangerously_push_entry(stat, leaf.id, Flags::empty(), mode, path.as_bstr());
        if users.is_some() && same.is_none() {
            self.staged.push(path);
        }
    }
}

/// Attributes are looked up for each file only if some attributes file speaks of a filter.
fn filtered(base: &Base, store: &Store, index: &State) -> Result<HashMap<usize, Filter>, Error> {
    let names_a_filter = |entry: &Entry| {
        entry.path(index).ends_with(b".gitattributes")
            && store.bytes(entry.id).is_ok_and(|rules| rules.contains_str("filter="))
    };
    if !index.entries().iter().any(names_a_filter) {
        return Ok(HashMap::new());
    }
    let filters = conventions::map(base, index.entries(), |conventions, entry| {
        match conventions.filter(entry.path(index)) {
            // A partial clone lacks the rules of folders that are not checked out.
            Err(Error::MissingObject(_)) => Ok(None),
            filter => {
                Ok(filter?.filter(|_| leaf_of(entry).is_some_and(|leaf| leaf.mode.is_file())))
            }
        }
    })?;
    Ok((0..).zip(filters).filter_map(|(position, filter)| Some((position, filter?))).collect())
}
