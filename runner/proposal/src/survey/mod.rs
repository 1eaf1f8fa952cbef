//! Finds what separates the checkout from the base commit. It writes nothing and runs no filter.

mod credentials;
mod expected;
mod git_dir;
mod untracked;
mod walk;
mod watch;

use std::{path::PathBuf, time::SystemTime};

use crate::{Base, Edit, Error, checkout::index_or_empty, paths};
use expected::Expected;
pub use watch::Watch;

/// How to make a view of the checkout that shows the base commit.
pub struct Survey {
    /// Takes out uncommitted work, ignored credential files and nested `.git`s.
    pub cleanup: Vec<Edit>,
    /// Ignored folders, which keep builds warm.
    pub warm: Vec<PathBuf>,
    /// What the user should hear was left out.
    pub uncommitted: Vec<PathBuf>,
    /// The view's own `.git`, by paths inside it.
    pub git_files: Vec<(PathBuf, Vec<u8>)>,
    /// The checkout's index, if the view can use a copy. Otherwise `git_files` has one.
    pub git_index: Option<PathBuf>,
    /// The object folders that the view's `.git` borrows.
    pub git_objects: Vec<PathBuf>,
    pub watch: Watch,
}

impl Base {
    pub fn survey(&self) -> Result<Survey, Error> {
        self.require_checkout()?;
        let since = SystemTime::now();
        let store = self.store();
        let users_index = index_or_empty(&store.repo);
        self.learn_habits(&users_index);
        let expected = Expected::of(self, &store, &users_index)?;
        let mut found = walk::walk(self, &expected)?;
        // Removals come first: one may clear the way for a file that is put back.
        found.cleanup.sort_by_key(|edit| !matches!(edit, Edit::Remove(_)));
        found
            .uncommitted
            .extend(expected.staged.iter().map(|path| paths::as_path(path).to_owned()));
        found.uncommitted.sort();
        found.uncommitted.dedup();
        found.warm.sort();

        let repo = &store.repo;
        let mut git_files = git_dir::files(self, repo)?;
        let index = expected.index_for_view(&found.amended)?;
        let git_index = index.is_none().then(|| repo.index_path());
        git_files.extend(index.map(|bytes| ("index".into(), bytes)));
        Ok(Survey {
            watch: Watch::new(since, &found.cleanup),
            cleanup: found.cleanup,
            warm: found.warm,
            uncommitted: found.uncommitted,
            git_files,
            git_index,
            git_objects: git_dir::object_folders(repo)?,
        })
    }
}
