//! Where a tree's links lead.

use bstr::{BString, ByteSlice};
use gix::ObjectId;

use super::names;
use crate::{
    Error, FileChange, Mode, paths,
    store::{Leaf, Node, Store},
};

/// More than any system follows.
const MAX_HOPS: usize = 64;
/// Of all the targets on one way. A longer way is not followed, and counts as leaving.
const MAX_TARGET_BYTES: usize = 4096;

#[derive(Debug, Eq, PartialEq)]
pub enum Destination {
    /// Something may or may not be there.
    Inside(BString),
    /// Above the root, or in a `.git`.
    Outside,
    /// A loop.
    Nowhere,
}

pub struct Resolver<'a> {
    pub store: &'a Store,
    pub tree: ObjectId,
    /// Changes that are in `tree` but whose blobs are not in the store, sorted by path.
    pub unwritten: &'a [FileChange],
}

/// A name on the way, and what the tree has there.
struct Stop {
    name: BString,
    node: Option<Node>,
}

impl Resolver<'_> {
    /// Follows `path` from the root, as the most accommodating file system would.
    pub fn follow(&self, path: &[u8]) -> Result<Destination, Error> {
        self.trace(path, &mut Vec::new())
    }

    /// The same, and adds each link on the way to `passed`.
    fn trace(&self, path: &[u8], passed: &mut Vec<BString>) -> Result<Destination, Error> {
        let mut ahead: Vec<BString> = paths::names(path).rev().map(BString::from).collect();
        let mut walked: Vec<Stop> = Vec::new();
        let (mut hops, mut target_bytes) = (0, 0);
        while let Some(name) = ahead.pop() {
            match &name[..] {
                b"" | b"." => continue,
                b".." => match walked.pop() {
                    Some(_) => continue,
                    None => return Ok(Destination::Outside),
                },
                name if names::is_git_folder(name) => return Ok(Destination::Outside),
                _ => {}
            }
            let here = walked.last().map_or(Some(Node::Folder(self.tree)), |stop| stop.node);
            let stop = self.step(here, name)?;
            let Some(Node::Leaf(link @ Leaf { mode: Mode::Link, .. })) = stop.node else {
                walked.push(stop);
                continue;
            };
            let place = paths::join(&spelled(&walked), &stop.name);
            let target = self.target(&place, link)?;
            passed.push(place);
            hops += 1;
            target_bytes += target.len();
            if hops > MAX_HOPS {
                return Ok(Destination::Nowhere);
            }
            if target_bytes > MAX_TARGET_BYTES || may_be_absolute(&target) {
                return Ok(Destination::Outside);
            }
            ahead.extend(paths::names(&target).rev().map(BString::from));
        }
        Ok(Destination::Inside(spelled(&walked)))
    }

    /// The entry called `name`, in another letter case if there is no exact one.
    fn step(&self, from: Option<Node>, name: BString) -> Result<Stop, Error> {
        let Some(Node::Folder(folder)) = from else { return Ok(Stop { name, node: None }) };
        if let Some(node) = self.store.child(folder, &name)? {
            return Ok(Stop { name, node: Some(node) });
        }
        Ok(match self.store.folded_names(folder)?.get(&names::folded(&name)) {
            Some(alike) => {
                Stop { name: alike[0].clone(), node: self.store.child(folder, &alike[0])? }
            }
            None => Stop { name, node: None },
        })
    }

    fn target(&self, path: &[u8], link: Leaf) -> Result<Vec<u8>, Error> {
        let change = self.unwritten.binary_search_by(|file| file.path[..].cmp(path));
        match change.ok().and_then(|at| self.unwritten[at].new.as_ref()) {
            Some(new) => Ok(new.bytes.clone()),
            None => self.store.bytes(link.id),
        }
    }
}

fn spelled(walked: &[Stop]) -> BString {
    bstr::join("/", walked.iter().map(|stop| &stop.name)).into()
}

/// Windows reads a backslash as a separator, and `C:` as a drive.
fn may_be_absolute(target: &[u8]) -> bool {
    target.starts_with(b"/") || target.find_byteset("\\:").is_some()
}

/// The links at or beneath `node`, which is at `path`.
fn links_in(store: &Store, path: BString, node: Node) -> Result<Vec<BString>, Error> {
    let mut links = Vec::new();
    store.leaves(path, node, &mut |path, leaf| {
        if leaf.mode == Mode::Link {
            links.push(path);
        }
    })?;
    Ok(links)
}

/// The links that lead outside after `files` have made `after` of `before`, and did not already.
pub fn escaping(
    store: &Store,
    before: ObjectId,
    after: ObjectId,
    files: &[FileChange],
) -> Result<Vec<BString>, Error> {
    // An untouched link can only be led astray by one that changed.
    if !files.iter().any(|file| file.involves(Mode::Link)) {
        return Ok(Vec::new());
    }
    let old = Resolver { store, tree: before, unwritten: &[] };
    let new = Resolver { store, tree: after, unwritten: files };
    let mut escaping = Vec::new();
    for link in links_in(store, BString::default(), Node::Folder(after))? {
        if new.follow(&link)? != Destination::Outside {
            continue;
        }
        let untouched = store.leaf(before, &link)? == store.leaf(after, &link)?;
        let escaped_before = untouched && old.follow(&link)? == Destination::Outside;
        if !escaped_before {
            escaping.push(link);
        }
    }
    Ok(escaping)
}

/// The paths that stand in for protected ones, because a protected name links to them. Those
/// names are looked for where tools read them: in the root and in `.github`.
pub fn protected_targets(store: &Store, tree: ObjectId) -> Result<Vec<BString>, Error> {
    let resolver = Resolver { store, tree, unwritten: &[] };
    let mut targets = Vec::new();
    for folder in [&b""[..], b".github"] {
        let Some(id) = store.folder(tree, folder)? else { continue };
        for entry in &store.tree(id)?.entries {
            let path = paths::join(folder, &entry.filename);
            let stands_for_github = entry.mode.is_link() && names::is_github_folder(&path);
            if !names::is_protected(&path) && !stands_for_github {
                continue;
            }
            for link in links_in(store, path, Node::of(entry))? {
                if let Destination::Inside(end) = resolver.trace(&link, &mut targets)? {
                    targets.push(end);
                }
            }
        }
    }
    Ok(targets)
}
