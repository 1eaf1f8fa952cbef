//! The file system of the `full` tier, as a plain list.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use crate::linux::wire::{DEVICES, Mount, Source};

/// A later entry for the same place replaces an earlier one.
#[derive(Clone, Debug)]
pub struct Mounts(BTreeMap<PathBuf, Source>);

impl Mounts {
    /// `/proc` and `/dev`.
    pub fn new() -> Self {
        let mut mounts = Self(BTreeMap::new());
        mounts.put("/proc", Source::Processes);
        mounts.put("/dev/pts", Source::Terminals);
        for device in DEVICES.into_iter().filter(|device| Path::new(device).exists()) {
            mounts.put(device, Source::ReadOnly(device.into()));
        }
        for (link, target) in [
            ("/dev/fd", "/proc/self/fd"),
            ("/dev/ptmx", "pts/ptmx"),
            ("/dev/stdin", "/proc/self/fd/0"),
            ("/dev/stdout", "/proc/self/fd/1"),
            ("/dev/stderr", "/proc/self/fd/2"),
        ] {
            mounts.put(link, Source::Link(target.into()));
        }
        mounts
    }

    pub fn put(&mut self, at: impl Into<PathBuf>, source: Source) {
        self.0.insert(at.into(), source);
    }

    /// Does nothing if there is already something at, above or beneath that place.
    pub fn put_if_free(&mut self, at: &Path, source: Source) {
        if !self.0.keys().any(|taken| taken.starts_with(at) || at.starts_with(taken)) {
            self.put(at, source);
        }
    }

    /// Where `path` leads on the host. The links on the way are added, so that it leads there
    /// inside too.
    pub fn follow(&mut self, path: &Path) -> Option<PathBuf> {
        let real = path.canonicalize().ok()?;
        let mut pending = vec![path.to_owned()];
        while let Some(path) = pending.pop().filter(|path| *path != real) {
            let (mut reached, mut rest) = (PathBuf::new(), path.components());
            while let Some(part) = rest.next() {
                if part == Component::ParentDir {
                    reached.pop();
                    continue;
                }
                reached.push(part);
                if let Ok(target) = reached.read_link() {
                    pending.push(reached.with_file_name(&target).join(rest.as_path()));
                    self.0.entry(reached).or_insert(Source::Link(target));
                    break;
                }
            }
        }
        Some(real)
    }

    /// Covers `path` with something empty, if it would be seen otherwise.
    pub fn mask(&mut self, path: &Path, empty_file: &Path) {
        let nearest = path.ancestors().find_map(|above| self.0.get(above));
        if matches!(nearest, Some(Source::ReadOnly(_))) {
            let file = || Source::ReadOnly(empty_file.to_owned());
            self.put(path, if path.is_dir() { Source::EmptyFolder } else { file() });
        }
    }

    /// Drops what was put beneath `folder`.
    pub fn clear(&mut self, folder: &Path) {
        self.0.retain(|at, _| !at.starts_with(folder));
    }

    pub fn seal_beneath(&mut self, writable: &Path) {
        for (_, source) in self.0.iter_mut().filter(|(at, _)| at.starts_with(writable)) {
            match source {
                Source::ReadOnly(host) if host.is_dir() => *source = Source::Sealed(host.clone()),
                _ => {}
            }
        }
    }

    pub fn parents_first(self) -> Vec<Mount> {
        self.0.into_iter().map(|(at, source)| Mount { at, source }).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_path_through_links_leads_to_the_same_place_inside() {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        std::fs::create_dir_all(top.join("versions/2/bin")).unwrap();
        symlink("../versions/2", top.join("versions/latest")).unwrap();
        symlink(top.join("versions/latest"), top.join("current")).unwrap();

        let mut mounts = Mounts(BTreeMap::new());
        assert_eq!(mounts.follow(&top.join("current/bin")), Some(top.join("versions/2/bin")));
        assert_eq!(mounts.follow(&top.join("missing")), None);
        let links: Vec<_> = mounts.parents_first().into_iter().map(|mount| mount.at).collect();
        assert_eq!(links, [top.join("current"), top.join("versions/latest")]);
    }
}
