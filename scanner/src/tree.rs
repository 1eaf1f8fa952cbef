//! Scans files and folders.

use std::{fs::File, path::Path, sync::Mutex};

use ignore::{DirEntry, WalkBuilder, WalkState};

use crate::{
    Error, Finding, Limit, Scanner,
    scanner::in_order,
    stream::{self, Reading},
};

/// What to do with the files in a folder that `.gitignore` or `.ignore` covers.
#[derive(Clone, Copy, PartialEq)]
pub enum Ignored {
    Skip,
    Scan,
}

impl Scanner {
    /// Scans each file, as a diff if it is one, and all that lies in each folder but for `.git`.
    pub fn scan_paths(
        &self,
        paths: &[impl AsRef<Path>],
        ignored: Ignored,
    ) -> Result<Vec<Finding>, Error> {
        let (folders, files): (Vec<&Path>, _) =
            paths.iter().map(AsRef::as_ref).partition(|path| path.is_dir());
        let mut findings = Vec::new();
        for file in files {
            self.gather(&mut findings, self.scan_file(file, Reading::DiffOrFile)?)?;
        }
        let Some((first, others)) = folders.split_first() else { return Ok(in_order(findings)) };

        let mut walk = WalkBuilder::new(first);
        others.iter().for_each(|folder| _ = walk.add(folder));
        // Ignore files above a folder count only as far up as the root of its repository.
        let in_git = folders.iter().all(|folder| is_in_repository(folder));
        walk.standard_filters(ignored == Ignored::Skip).hidden(false).git_global(false);
        walk.require_git(in_git).parents(in_git);
        walk.filter_entry(|entry| entry.file_name() != ".git").threads(stream::threads());
        let outcome = Mutex::new(Ok(findings));
        walk.build_parallel().run(|| {
            Box::new(|entry| {
                let entry = entry
                    .map_err(|error| Error::Unlisted(self.redact_text(&error.to_string()).into()));
                let found = entry.and_then(|entry| self.scan_entry(&entry));
                let mut outcome = outcome.lock().expect("no thread panics");
                let Ok(findings) = &mut *outcome else { return WalkState::Quit };
                if let Err(error) = found.and_then(|found| self.gather(findings, found)) {
                    *outcome = Err(error);
                }
                WalkState::Continue
            })
        });
        outcome.into_inner().expect("no thread panics").map(in_order)
    }

    fn gather(&self, findings: &mut Vec<Finding>, more: Vec<Finding>) -> Result<(), Error> {
        findings.extend(more);
        match findings.get(Limit::MAX_FINDINGS) {
            Some(excess) => Err(Error::Limit { path: excess.path.clone(), limit: Limit::Findings }),
            None => Ok(()),
        }
    }

    /// A link is not followed: like git, the scan takes its target's name as its content.
    fn scan_entry(&self, entry: &DirEntry) -> Result<Vec<Finding>, Error> {
        let path = entry.path();
        match entry.file_type() {
            Some(kind) if kind.is_file() => self.scan_file(path, Reading::File),
            Some(kind) if kind.is_symlink() && entry.depth() > 0 => {
                let target =
                    path.read_link().map_err(|source| self.unreadable(&name(path), source))?;
                self.scan(&name(path), target.as_os_str().as_encoded_bytes())
            }
            _ => Ok(Vec::new()),
        }
    }

    fn scan_file(&self, path: &Path, reading: Reading) -> Result<Vec<Finding>, Error> {
        let file = File::open(path).map_err(|source| self.unreadable(&name(path), source))?;
        self.scan_input(&name(path), reading, file, usize::MAX)
    }

    pub(crate) fn unreadable(&self, name: &str, source: std::io::Error) -> Error {
        Error::Unreadable { path: self.redact_text(name).into(), source }
    }
}

fn is_in_repository(folder: &Path) -> bool {
    folder.canonicalize().is_ok_and(|folder| folder.ancestors().any(|up| up.join(".git").exists()))
}

fn name(path: &Path) -> std::borrow::Cow<'_, str> {
    path.strip_prefix(".").unwrap_or(path).to_string_lossy()
}
