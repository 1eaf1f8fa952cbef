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

impl Resolver<'_> {
    /// Follows `path` from the root, as the most accommodating file system would.
    pub fn follow(&self, path: &[u8]) -> Result<Destination, Error> {
        self.trace(path, &mut |_| {})
    }

    /// Also shows each link on the way to `passes`.
    pub fn trace(&self, path: &[u8], passes: &mut dyn FnMut(&[u8])) -> Result<Destination, Error> {
        let mut ahead: Vec<BString> = paths::names(path).rev().map(BString::from).collect();
        let mut walked: Vec<(BString, Option<Node>)> = Vec::new();
        let spelled =
            |walked: &[(BString, _)]| bstr::join("/", walked.iter().map(|(name, _)| name));
        let (mut hops, mut target_bytes) = (0, 0);
        while let Some(name) = ahead.pop() {
            match &name[..] {
                b"" | b"." => continue,
                b".." if walked.pop().is_some() => continue,
                b".." => return Ok(Destination::Outside),
                name if names::is_git_folder(name) => return Ok(Destination::Outside),
                _ => {}
            }
            let folder =
                walked.last().map_or(Some(self.tree), |(_, node)| node.and_then(Node::folder));
            let (name, node) = self.child(folder, name)?;
            walked.push((name, node));
            let Some(link) = node.and_then(Node::leaf).filter(|leaf| leaf.mode == Mode::Link)
            else {
                continue;
            };
            let place = spelled(&walked);
            passes(&place);
            let target = self.target(&place, link)?;
            (hops, target_bytes) = (hops + 1, target_bytes + target.len());
            if hops > MAX_HOPS {
                return Ok(Destination::Nowhere);
            }
            // Windows reads a backslash as a separator, and `C:` as a drive.
            if target_bytes > MAX_TARGET_BYTES
                || target.starts_with(b"/")
                || target.find_byteset("\\:").is_some()
            {
                return Ok(Destination::Outside);
            }
            walked.pop();
            ahead.extend(paths::names(&target).rev().map(BString::from));
        }
        Ok(Destination::Inside(spelled(&walked).into()))
    }

    /// The entry called `name`, in another letter case if there is no exact one.
    fn child(
        &self,
        folder: Option<ObjectId>,
        name: BString,
    ) -> Result<(BString, Option<Node>), Error> {
        let Some(folder) = folder else { return Ok((name, None)) };
        if let Some(node) = self.store.child(folder, &name)? {
            return Ok((name, Some(node)));
        }
        let alike = self
            .store
            .folded_names(folder)?
            .get(&names::folded(&name))
            .map(|alike| alike[0].clone());
        let Some(alike) = alike else { return Ok((name, None)) };
        let node = self.store.child(folder, &alike)?;
        Ok((alike, node))
    }

    fn target(&self, path: &[u8], link: Leaf) -> Result<Vec<u8>, Error> {
        let change = self.unwritten.binary_search_by(|file| file.path[..].cmp(path));
        match change.ok().and_then(|at| self.unwritten[at].new.as_ref()) {
            Some(new) => Ok(new.bytes.clone()),
            None => self.store.bytes(link.id),
        }
    }

    /// The links at or beneath `path`.
    pub fn links(&self, path: BString, node: Node) -> Result<Vec<BString>, Error> {
        let mut links = Vec::new();
        self.store.leaves(path, node, &mut |path, leaf| {
            links.extend((leaf.mode == Mode::Link).then_some(path))
        })?;
        Ok(links)
    }
}

/// The links that lead outside after `files` have made `after` of `before`, and did not already.
pub fn escaping(
    store: &Store,
    before: ObjectId,
    after: ObjectId,
    files: &[FileChange],
) -> Result<Vec<BString>, Error> {
    // An untouched link can only be led astray by one that changed.
    if !files.iter().flat_map(FileChange::sides).any(|side| side.mode == Mode::Link) {
        return Ok(Vec::new());
    }
    let old = Resolver { store, tree: before, unwritten: &[] };
    let new = Resolver { store, tree: after, unwritten: files };
    let mut escaping = Vec::new();
    for link in new.links(BString::default(), Node::Folder(after))? {
        let untouched = store.leaf(before, &link)? == store.leaf(after, &link)?;
        if new.follow(&link)? == Destination::Outside
            && !(untouched && old.follow(&link)? == Destination::Outside)
        {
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
            if !names::is_protected(&path, entry.mode.is_link()) {
                continue;
            }
            for link in resolver.links(path, Node::of(entry))? {
                let end = resolver.trace(&link, &mut |passed| targets.push(passed.into()))?;
                if let Destination::Inside(end) = end {
                    targets.push(end);
                }
            }
        }
    }
    Ok(targets)
}
