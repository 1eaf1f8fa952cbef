//! What is staged, and what each commit changed, as patches for the scanner. No policy applies,
//! and nothing that the repository names is run.

use std::{collections::BTreeMap, path::Path};

use bstr::BString;
use gix::{ObjectId, index::entry::Flags, revision::plumbing::Spec};

use crate::{
    Base, Error, FileChange, Mode,
    base::Found,
    checkout::{leaf_of, read_index},
    gate::content::is_binary,
    patch, paths,
    store::{Leaf, Node, Store},
};

#[derive(Debug, Default)]
pub struct Diff {
    /// `None` for what is staged.
    pub commit: Option<String>,
    pub message: Vec<u8>,
    /// The text files, in git's format.
    pub patch: Vec<u8>,
    /// The new bytes of each binary file.
    pub binaries: Vec<(BString, Vec<u8>)>,
}

/// The old and the new leaf at each path.
type Pairs = BTreeMap<BString, [Option<Leaf>; 2]>;

/// The index against `HEAD`. Git names another `index` to its hooks in `GIT_INDEX_FILE`.
pub fn staged(folder: &Path, index: Option<&Path>) -> Result<Diff, Error> {
    let found = Found::around(folder)?;
    let index = read_index(&found.repo, index.unwrap_or(&found.repo.index_path()))?;
    let head = found.head()?;
    let store = Store::new(found.repo);
    let old = tree_of(&store, head)?;

    let mut pairs = Pairs::new();
    store.leaves(BString::default(), Node::Folder(old), &mut |path, leaf| {
        pairs.entry(path).or_default()[0] = Some(leaf);
    })?;
    for entry in index.entries().iter().filter(|entry| !entry.flags.contains(Flags::INTENT_TO_ADD))
    {
        // A sparse index has whole folders as entries.
        let node = leaf_of(entry).map_or(Node::Folder(entry.id), Node::Leaf);
        let path = entry.path(&index);
        let path = path.strip_suffix(b"/").unwrap_or(path);
        store.leaves(path.into(), node, &mut |path, leaf| {
            pairs.entry(path).or_default()[1] = Some(leaf)
        })?;
    }
    diff(&store, pairs)
}

/// Visits each commit of `A..B` or `A...B`, or of one revision's whole history. A merge shows only
/// the files that differ from all its parents.
pub fn range(folder: &Path, range: &str, visit: &mut dyn FnMut(Diff)) -> Result<(), Error> {
    let Found { repo, root, .. } = Found::around(folder)?;
    let unknown = || Error::UnknownCommit { root: root.clone(), name: range.into() };
    let commit =
        |id: ObjectId| -> Result<_, Error> { Ok(repo.find_object(id)?.peel_to_commit()?.id) };
    let (tips, hidden) = match repo.rev_parse(range).map_err(|_| unknown())?.detach() {
        Spec::Include(tip) => (vec![commit(tip)?], Vec::new()),
        Spec::Range { from, to } => (vec![commit(to)?], vec![commit(from)?]),
        Spec::Merge { theirs, ours } => {
            let tips = vec![commit(theirs)?, commit(ours)?];
            let shared = repo.merge_bases_many(tips[0], &tips[1..])?;
            (tips, shared.into_iter().map(gix::Id::detach).collect())
        }
        _ => return Err(unknown()),
    };
    for step in repo.rev_walk(tips).with_hidden(hidden).all()? {
        // A store for each commit, so that its cache of trees does not grow with the history.
        let store = Store::new(repo.clone());
        let commit = step?.object()?;
        let tree = commit.tree_id()?.detach();
        // A shallow clone lacks the parents of its oldest commits.
        let mut parents =
            commit.parent_ids().map(gix::Id::detach).filter(|parent| repo.has_object(parent));
        let mut pairs = Pairs::new();
        let first = tree_of(&store, parents.next())?;
        compare(&store, b"", [first, tree].map(|id| Some(Node::Folder(id))), &mut pairs)?;
        for parent in parents {
            let other = tree_of(&store, Some(parent))?;
            pairs.retain(|path, [_, new]| store.leaf(other, path).ok() != Some(*new));
        }
        let message = commit.message_raw_sloppy().to_vec();
        visit(Diff { commit: Some(commit.id.to_string()), message, ..diff(&store, pairs)? });
    }
    Ok(())
}

/// The `A` of `A..B` or `A...B`: the end whose settings can be trusted. `None` for one revision.
pub fn start(folder: &Path, range: &str) -> Result<Option<Base>, Error> {
    let Found { repo, root, .. } = Found::around(folder)?;
    match repo.rev_parse(range).map(|spec| spec.detach()) {
        Ok(Spec::Range { from, .. } | Spec::Merge { theirs: from, .. }) => {
            Base::at(&root, &repo.find_object(from)?.peel_to_commit()?.id.to_string()).map(Some)
        }
        Ok(_) => Ok(None),
        Err(_) => Err(Error::UnknownCommit { root, name: range.into() }),
    }
}

fn tree_of(store: &Store, commit: Option<ObjectId>) -> Result<ObjectId, Error> {
    let Some(commit) = commit else { return Ok(store.repo.empty_tree().id) };
    Ok(store.repo.find_commit(commit)?.tree_id()?.detach())
}

/// Descends only where the two sides differ.
fn compare(
    store: &Store,
    path: &[u8],
    nodes: [Option<Node>; 2],
    pairs: &mut Pairs,
) -> Result<(), Error> {
    let leaves = nodes.map(|node| node.and_then(Node::leaf));
    if leaves != [None, None] {
        pairs.insert(path.into(), leaves);
    }
    let tree =
        |node: Option<Node>| node.and_then(Node::folder).map(|id| store.tree(id)).transpose();
    let trees = [tree(nodes[0])?, tree(nodes[1])?];
    let mut children = BTreeMap::<_, [Option<Node>; 2]>::new();
    for (side, tree) in trees.iter().enumerate() {
        for entry in tree.iter().flat_map(|tree| &tree.entries) {
            children.entry(&entry.filename).or_default()[side] = Some(Node::of(entry));
        }
    }
    (children.into_iter().filter(|(_, [old, new])| old != new))
        .try_for_each(|(name, nodes)| compare(store, &paths::join(path, name), nodes, pairs))
}

fn diff(store: &Store, pairs: Pairs) -> Result<Diff, Error> {
    let side = |leaf: Option<Leaf>| {
        leaf.filter(|leaf| leaf.mode != Mode::Submodule).map(|leaf| store.side(leaf)).transpose()
    };
    let mut diff = Diff::default();
    for (path, [old, new]) in pairs.into_iter().filter(|(_, [old, new])| old != new) {
        match (side(old)?.filter(|old| !is_binary(&old.bytes)), side(new)?) {
            (None, None) => {}
            (_, Some(new)) if is_binary(&new.bytes) => diff.binaries.push((path, new.bytes)),
            (old, new) => diff.patch.extend(patch::write(&[FileChange { path, old, new }])),
        }
    }
    Ok(diff)
}
