//! What the base does not have: ignored files stay, unless they are credentials, and the rest goes.

use std::io;

use bstr::BString;
use rustix::fs::FileType;

use super::{
    credentials,
    walk::{Job, Walker, list},
};
use crate::{Edit, Error, gate::names::MAX_PATH_BYTES, paths};

#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
pub enum Holds {
    Nothing,
    Work,
    SomethingIgnored,
}

impl Walker<'_, '_> {
    /// Decides whether `path` stays in the view.
    pub fn sort_out(&mut self, path: &[u8], kind: FileType) -> Result<Holds, Error> {
        let is_folder = kind == FileType::Directory;
        let ignored = if is_folder {
            self.conventions.ignores_folder(path)?
        } else {
            self.conventions.ignores_file(path)?
        };
        if ignored && credentials::is_sensitive(paths::split(path).1, is_folder) {
            self.found.cleanup.push(Edit::remove(path));
            return Ok(Holds::Nothing);
        }
        if ignored {
            if is_folder {
                self.found.warm.push(paths::as_path(path).to_owned());
                self.found.jobs.push(Job::Search(path.into()));
            }
            return Ok(Holds::SomethingIgnored);
        }
        let (edits, named) = (self.found.cleanup.len(), self.found.uncommitted.len());
        let holds = if is_folder { self.sort_out_folder(path)? } else { Holds::Work };
        if holds != Holds::SomethingIgnored {
            // One removal stands for all those beneath it.
            self.found.cleanup.truncate(edits);
            self.found.uncommitted.truncate(named);
            self.found.cleanup.push(Edit::remove(path));
        }
        if holds == Holds::Work {
            self.found.uncommitted.push(paths::as_path(path).to_owned());
        }
        Ok(holds)
    }

    fn sort_out_folder(&mut self, path: &[u8]) -> Result<Holds, Error> {
        // What cannot be listed goes as a whole, and so does another repository.
        let Ok(entries) = self.entries(path) else { return Ok(Holds::Work) };
        if path.len() > MAX_PATH_BYTES || entries.iter().any(|(name, _)| name == ".git") {
            return Ok(Holds::Work);
        }
        let mut holds = Holds::Nothing;
        for (name, kind) in entries {
            holds = holds.max(self.sort_out(&paths::join(path, &name), kind)?);
        }
        Ok(holds)
    }

    /// Looks through an ignored folder or a submodule for credentials and `.git`s.
    pub fn search(&mut self, path: &[u8]) {
        // What cannot be searched cannot be shown.
        let Ok(entries) = self.entries(path) else {
            return self.found.cleanup.push(Edit::remove(path));
        };
        let goes_deeper = !credentials::holds_only_dependencies(paths::split(path).1);
        for (name, kind) in entries {
            let is_folder = kind == FileType::Directory;
            if credentials::is_sensitive(&name, is_folder) {
                self.found.cleanup.push(Edit::remove(&paths::join(path, &name)));
            } else if is_folder && goes_deeper {
                self.found.jobs.push(Job::Search(paths::join(path, &name)));
            }
        }
    }

    fn entries(&self, folder: &[u8]) -> io::Result<Vec<(BString, FileType)>> {
        let mut entries = Vec::new();
        list(&self.open(folder)?, |name, kind| entries.push((name.into(), kind)))?;
        Ok(entries)
    }
}
