//! Changes many files as one. All are written aside first, then only renamed, and every rename is
//! taken back unless the transaction is committed.

use std::{
    env, fs,
    io::{ErrorKind, Write},
    os::unix::fs::{OpenOptionsExt, symlink},
    path::{Path, PathBuf},
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use tempfile::TempDir;

use crate::{Error, Mode, error::At, paths};

pub struct Transaction<'a> {
    root: &'a Path,
    /// In the checkout, because a rename cannot cross file systems.
    aside: TempDir,
    names_used: AtomicUsize,
    done: Vec<Action>,
}

enum Action {
    Renamed { from: PathBuf, to: PathBuf },
    MadeFolder(PathBuf),
}

/// A file or link that waits for its place.
pub struct Prepared(PathBuf);

impl<'a> Transaction<'a> {
    pub fn new(root: &'a Path) -> Result<Self, Error> {
        let aside = TempDir::with_prefix_in(".patchlock-apply-", root).at(root)?;
        // Should this process be killed, git must not offer to commit what it leaves.
        fs::write(aside.path().join(".gitignore"), "*\n").at(root)?;
        Ok(Self { root, aside, names_used: AtomicUsize::new(0), done: Vec::new() })
    }

    pub fn prepare(&self, mode: Mode, bytes: &[u8]) -> Result<Prepared, Error> {
        let path = self.new_name();
        let written = if mode == Mode::Link {
            symlink(paths::as_path(bytes), &path)
        } else {
            let permissions = if mode == Mode::Executable { 0o777 } else { 0o666 };
            let file =
                fs::File::options().write(true).create_new(true).mode(permissions).open(&path);
            file.and_then(|mut file| file.write_all(bytes))
        };
        written.at(self.root).map(|()| Prepared(path))
    }

    pub fn remove(&mut self, path: &[u8]) -> Result<(), Error> {
        let path = self.root.join(paths::as_path(path));
        match self.rename(path.clone(), self.new_name()) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            renamed => renamed.at(path),
        }
    }

    pub fn place(&mut self, Prepared(file): Prepared, path: &[u8]) -> Result<(), Error> {
        for folder in
            paths::folders_above(path).map(|folder| self.root.join(paths::as_path(folder)))
        {
            if !folder.symlink_metadata().is_ok_and(|found| found.is_dir()) {
                fs::create_dir(&folder).at(&folder)?;
                self.done.push(Action::MadeFolder(folder));
            }
        }
        self.remove(path)?;
        let path = self.root.join(paths::as_path(path));
        self.rename(file, path.clone()).at(path)
    }

    /// Like git, this removes the folders that are now empty, unless the user stands in one.
    pub fn commit(mut self) {
        let current = env::current_dir().unwrap_or_default();
        for action in std::mem::take(&mut self.done) {
            let Action::Renamed { from, to } = action else { continue };
            if to.starts_with(self.aside.path()) && from.symlink_metadata().is_err() {
                let mut above = from.ancestors().skip(1).take_while(|&folder| folder != current);
                above.try_for_each(fs::remove_dir).ok();
            }
        }
    }

    fn rename(&mut self, from: PathBuf, to: PathBuf) -> std::io::Result<()> {
        fs::rename(&from, &to)?;
        self.done.push(Action::Renamed { from, to });
        Ok(())
    }

    fn new_name(&self) -> PathBuf {
        self.aside.path().join(self.names_used.fetch_add(1, Relaxed).to_string())
    }
}

impl Drop for Transaction<'_> {
    fn drop(&mut self) {
        // If one of these fails too, nothing is lost: only committed content is ever set aside.
        for action in self.done.drain(..).rev() {
            match action {
                Action::Renamed { from, to } => fs::rename(to, from).ok(),
                Action::MadeFolder(folder) => fs::remove_dir(folder).ok(),
            };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_half_way_takes_everything_back() {
        let root = tempfile::tempdir().unwrap();
        for name in ["changed", "deleted", "in-the-way"] {
            fs::write(root.path().join(name), name).unwrap();
        }
        let mut transaction = Transaction::new(root.path()).unwrap();
        let mut place = |path: &str| {
            let file = transaction.prepare(Mode::File, b"new").unwrap();
            transaction.place(file, path.as_bytes())
        };
        place("changed").unwrap();
        place("new/folder/file").unwrap();
        assert!(matches!(place("in-the-way/file"), Err(Error::Io { .. })));
        transaction.remove(b"deleted").unwrap();
        assert_eq!(fs::read(root.path().join("changed")).unwrap(), b"new");
        drop(transaction);

        let left: Vec<_> = fs::read_dir(root.path()).unwrap().map(Result::unwrap).collect();
        assert_eq!(left.len(), 3);
        for file in left {
            assert_eq!(*fs::read_to_string(file.path()).unwrap(), file.file_name());
        }
    }
}
