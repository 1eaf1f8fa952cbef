//! The commit that a run starts from, in a repository whose configuration has no say.

use std::{
    path::{Path, PathBuf},
    sync::OnceLock,
};

use gix::ObjectId;

use crate::{
    Error,
    checkout::{Habits, index_or_empty},
    gate::links::{Destination, Resolver},
    paths,
    reftable::Reftable,
    store::Store,
};

#[derive(Clone)]
pub struct Base {
    pub(crate) repo: gix::ThreadSafeRepository,
    root: PathBuf,
    pub(crate) commit: ObjectId,
    pub(crate) tree: ObjectId,
    habits: OnceLock<Habits>,
}

impl Base {
    /// `HEAD` of the repository at `folder`, or of the one that tracks `folder`.
    pub fn open(folder: &Path) -> Result<Self, Error> {
        let found = Found::around(folder)?;
        let head = found.head()?.ok_or_else(|| Error::NoCommit(found.root.clone()))?;
        Self::new(found, head)
    }

    /// The commit with this full id.
    pub fn at(folder: &Path, commit: &str) -> Result<Self, Error> {
        let found = Found::around(folder)?;
        let id = ObjectId::from_hex(commit.as_bytes())
            .ok()
            .filter(|id| id.kind() == found.repo.object_hash() && found.repo.has_object(id));
        let unknown = || Error::UnknownCommit { root: found.root.clone(), name: commit.into() };
        let id = id.ok_or_else(unknown)?;
        Self::new(found, id)
    }

    /// Another commit of the same repository, or this one.
    pub fn moved_to(&self, commit: &str) -> Result<Self, Error> {
        if self.commit == commit { Ok(self.clone()) } else { Self::at(&self.root, commit) }
    }

    fn new(Found { repo, root, folder }: Found, commit: ObjectId) -> Result<Self, Error> {
        let tree = repo.find_commit(commit)?.tree_id()?.detach();
        let base = Self { repo: repo.into_sync(), root, commit, tree, habits: OnceLock::new() };
        // A repository that merely surrounds the folder, such as one of dotfiles, is not meant.
        let inside = folder.strip_prefix(&base.root).expect("the root is an ancestor");
        if base.store().folder(tree, paths::as_bytes(inside))?.is_none() {
            return Err(Error::UntrackedFolder { folder, root: base.root });
        }
        Ok(base)
    }

    /// The checkout's top folder, or a bare repository's own. Absolute, and free of links.
    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn commit(&self) -> String {
        self.commit.to_string()
    }

    pub fn tree(&self) -> String {
        self.tree.to_string()
    }

    /// A file as the commit has it. Links are followed as long as they stay inside the tree.
    pub fn read(&self, path: &str) -> Result<Option<Vec<u8>>, Error> {
        let store = self.store();
        let resolver = Resolver { store: &store, tree: self.tree, unwritten: &[] };
        let Destination::Inside(path) = resolver.follow(path.as_bytes())? else { return Ok(None) };
        let file = store.leaf(self.tree, &path)?.filter(|leaf| leaf.mode.is_file());
        file.map(|leaf| store.bytes(leaf.id)).transpose()
    }

    /// Where `origin` points, without any password or token.
    pub fn origin_url(&self) -> Option<String> {
        let repo = self.repo.to_thread_local();
        let origin = repo.config_snapshot().string("remote.origin.url")?.to_string();
        let Ok(mut url) = url::Url::parse(&origin) else { return Some(origin) };
        url.set_password(None).ok();
        if url.scheme() != "ssh" {
            url.set_username("").ok();
        }
        Some(url.into())
    }

    pub(crate) fn store(&self) -> Store {
        Store::new(self.repo.to_thread_local())
    }

    /// Learnt on first use, because a patch from disk is judged without them.
    pub(crate) fn habits(&self) -> Habits {
        *self.habits.get_or_init(|| Habits::of(self, &index_or_empty(&self.repo.to_thread_local())))
    }

    /// Saves [`Self::habits`] from reading the index again.
    pub(crate) fn learn_habits(&self, index: &gix::index::State) {
        self.habits.get_or_init(|| Habits::of(self, index));
    }

    pub(crate) fn require_checkout(&self) -> Result<(), Error> {
        if self.root == self.repo.git_dir() { Err(Error::Bare(self.root.clone())) } else { Ok(()) }
    }
}

/// A repository, which may have no commit yet.
pub(crate) struct Found {
    pub repo: gix::Repository,
    pub root: PathBuf,
    /// Where the search began.
    folder: PathBuf,
}

impl Found {
    pub fn around(folder: &Path) -> Result<Self, Error> {
        let missing = || Error::NotARepository(folder.to_owned());
        let folder = folder.canonicalize().map_err(|_| missing())?;
        let (root, git_dir) = if !folder.join(".git").exists() && is_git_dir(&folder) {
            (folder.clone(), folder.clone())
        } else {
            let root = folder.ancestors().find(|root| root.join(".git").exists());
            let root = root.ok_or_else(missing)?;
            (root.to_owned(), root.join(".git"))
        };
        let repo = gix::open::Options::isolated()
            .open_path_as_is(true)
            // Only the override below is heard: no filter, driver or other program can be named.
            .filter_config_section(|section| section.source == gix::config::Source::Api)
            // A replaced object is not the one that its id promises.
            .config_overrides(["core.useReplaceRefs=false"])
            // Distrust would only silence the configuration, and cap the size of objects.
            .with_trust(gix::sec::Trust::Full)
            .open(git_dir)
            .map_err(|cause| Error::Unreadable { root: root.clone(), cause })?;
        Ok(Self { repo, root, folder })
    }

    /// `None` before the first commit.
    pub fn head(&self) -> Result<Option<ObjectId>, Error> {
        if let Some(reftable) = Reftable::of(&self.repo)? {
            return Ok(reftable.head());
        }
        Ok(self.repo.head()?.try_peel_to_id()?.map(gix::Id::detach))
    }
}

fn is_git_dir(folder: &Path) -> bool {
    gix::discover::is_git(folder).is_ok()
}
