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
enum Holds {
    Nothing,
    Work,
    SomethingIgnored,
}

impl Walker<'_> {
    pub fn untracked(&mut self, path: &[u8], kind: FileType) -> Result<(), Error> {
        self.sort_out(path, kind).map(drop)
    }

    fn sort_out(&mut self, path: &[u8], kind: FileType) -> Result<Holds, Error> {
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
        let marks = (self.found.cleanup.len(), self.found.uncommitted.len());
        let holds = if is_folder { self.sort_out_folder(path)? } else { Holds::Work };
        if holds != Holds::SomethingIgnored {
            // One removal stands for all those beneath it.
            self.found.cleanup.truncate(marks.0);
            self.found.cleanup.push(Edit::remove(path));
            self.found.uncommitted.truncate(marks.1);
            self.found
                .uncommitted
                .extend((holds == Holds::Work).then(|| paths::as_path(path).to_owned()));
        }
        Ok(holds)
    }

    fn sort_out_folder(&mut self, path: &[u8]) -> Result<Holds, Error> {
        let entries = self.entries(path).ok().filter(|_| path.len() <= MAX_PATH_BYTES);
        let is_repository =
            |entries: &Vec<(BString, _)>| entries.iter().any(|(name, _)| name == ".git");
        let Some(entries) = entries.filter(|entries| !is_repository(entries)) else {
            return Ok(Holds::Work);
        };
        entries.into_iter().try_fold(Holds::Nothing, |holds, (name, kind)| {
            Ok(holds.max(self.sort_out(&paths::join(path, &name), kind)?))
        })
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
