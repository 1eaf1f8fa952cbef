//! The base commit's ignore rules and attributes, read folder by folder as they are needed.
//!
//! The user's global files and `.git/info` are not the base's, and neither is what the agent wrote.

mod content;

use std::{collections::HashMap, fs, path::Path, sync::Arc};

use bstr::BString;
use gix::{
    attrs::{
        self,
        search::{MetadataCollection, Outcome},
    },
    filter::plumbing::{Pipeline, eol::AutoCrlf},
    glob::pattern::Case,
    ignore,
};

pub use content::{Comparison, Filter};

use crate::{
    Base, Error, Mode,
    error::At,
    parallel, paths,
    store::{Node, Store},
};

/// Maps `items` in order. If they are many, every core works, each with its own reader of `base`.
pub fn map<'a, Item: Sync, Out: Send>(
    base: &'a Base,
    items: &'a [Item],
    work: impl Fn(&mut Conventions<'a>, &'a Item) -> Result<Out, Error> + Send + Sync,
) -> Result<Vec<Out>, Error> {
    parallel::map_with(items, || Conventions::new(base), work).into_iter().collect()
}

/// One thread's reader of the base commit.
pub struct Conventions<'base> {
    pub base: &'base Base,
    pub store: Store,
    folders: HashMap<BString, Arc<Folder>>,
    attribute_names: MetadataCollection,
    /// Made on first use, since it takes the checkout's habits.
    pipeline: Option<Pipeline>,
}

#[derive(Default)]
struct Folder {
    parent: Option<Arc<Folder>>,
    node: Option<Node>,
    ignored: bool,
    in_submodule: bool,
    ignores: ignore::Search,
    attributes: attrs::Search,
}

impl Folder {
    /// This folder first, since the deepest rule wins.
    fn lineage(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |folder| folder.parent.as_deref())
    }

    fn ignores(&self, path: &[u8], is_folder: bool) -> bool {
        let verdict = |folder: &Self| {
            let rules = &folder.ignores;
            let rule =
                rules.pattern_matching_relative_path(path.into(), Some(is_folder), Case::Sensitive);
            rule.map(|rule| !rule.pattern.is_negative())
        };
        self.ignored || self.lineage().find_map(verdict).unwrap_or(false)
    }

    fn fill_attributes(&self, path: &[u8], names: &MetadataCollection, outcome: &mut Outcome) {
        outcome.initialize(names);
        for folder in self.lineage() {
            let rules = &folder.attributes;
            rules.pattern_matching_relative_path(
                path.into(),
                Case::Sensitive,
                Some(false),
                outcome,
            );
        }
    }
}

impl<'base> Conventions<'base> {
    pub fn new(base: &'base Base) -> Self {
        Self {
            base,
            store: base.store(),
            folders: HashMap::new(),
            attribute_names: MetadataCollection::default(),
            pipeline: None,
        }
    }

    pub fn with_autocrlf(base: &'base Base, autocrlf: AutoCrlf) -> Self {
        Self { pipeline: Some(content::pipeline(base, autocrlf)), ..Self::new(base) }
    }

    /// Whether a new file at `path` stays out of a commit.
    pub fn ignores_file(&mut self, path: &[u8]) -> Result<bool, Error> {
        Ok(self.folder(paths::split(path).0)?.ignores(path, false))
    }

    /// Whether every new file beneath `path` does.
    pub fn ignores_folder(&mut self, path: &[u8]) -> Result<bool, Error> {
        Ok(self.folder(path)?.ignored)
    }

    /// The submodule that `path` lies in.
    pub fn submodule_above<'p>(&self, path: &'p [u8]) -> Result<Option<&'p [u8]>, Error> {
        let above = self.store.leaf_above(self.base.tree, path)?;
        Ok(above.filter(|(_, leaf)| leaf.mode == Mode::Submodule).map(|(submodule, _)| submodule))
    }

    /// Ignores `path` from now on, if under `root` it is a tool's folder that ignores itself.
    pub fn notice_tool_folder(&mut self, root: &Path, path: &[u8]) -> Result<(), Error> {
        let folder = self.folder(path)?;
        if !folder.ignored && folder.node.is_none() && is_tool_folder(root, path) {
            self.folders.retain(|known, _| !paths::folders_above(known).any(|above| above == path));
            let ignored = Folder { parent: Some(folder), ignored: true, ..Folder::default() };
            self.folders.insert(path.into(), Arc::new(ignored));
        }
        Ok(())
    }

    fn folder(&mut self, path: &[u8]) -> Result<Arc<Folder>, Error> {
        if let Some(folder) = self.folders.get(bstr::BStr::new(path)) {
            return Ok(folder.clone());
        }
        let mut folder = if path.is_empty() { self.root()? } else { self.subfolder(path)? };
        let source = |name| paths::as_path(path).join(name);
        let root = Some(Path::new(""));
        if let Some(rules) = self.rule_file(&folder, path, ".gitignore")? {
            let syntax = Default::default();
            folder
                .ignores
                .add_patterns_buffer(&rules, source(".gitignore"), root, syntax)
                .at(".gitignore")?;
        }
        if let Some(rules) = self.rule_file(&folder, path, ".gitattributes")? {
            let (names, macros) = (&mut self.attribute_names, path.is_empty());
            (folder.attributes)
                .add_patterns_buffer(&rules, source(".gitattributes"), root, names, macros)
                .at(".gitattributes")?;
        }
        let folder = Arc::new(folder);
        self.folders.insert(path.into(), folder.clone());
        Ok(folder)
    }

    fn root(&mut self) -> Result<Folder, Error> {
        let no_files = std::iter::empty::<&Path>();
        let built_in =
            attrs::Search::new_globals(no_files, &mut Vec::new(), &mut self.attribute_names);
        let node = Some(Node::Folder(self.base.tree));
        Ok(Folder { node, attributes: built_in.at(".gitattributes")?, ..Folder::default() })
    }

    fn subfolder(&mut self, path: &[u8]) -> Result<Folder, Error> {
        let (above, name) = paths::split(path);
        let parent = self.folder(above)?;
        let node = match parent.node {
            Some(Node::Folder(id)) => self.store.child(id, name)?,
            _ => None,
        };
        Ok(Folder {
            node,
            ignored: parent.ignores(path, true)
                || (node.is_none() && is_tool_folder(self.base.root(), path)),
            in_submodule: parent.in_submodule || node.is_some_and(|node| node.is(Mode::Submodule)),
            parent: Some(parent),
            ..Folder::default()
        })
    }

    fn rule_file(
        &self,
        folder: &Folder,
        path: &[u8],
        name: &str,
    ) -> Result<Option<Vec<u8>>, Error> {
        // A submodule's rules are not in the commit, but a build there leaves files that they cover.
        if folder.in_submodule {
            let file = self.base.root().join(paths::as_path(path)).join(name);
            let is_file = file.symlink_metadata().is_ok_and(|metadata| metadata.is_file());
            return is_file.then(|| fs::read(&file).at(&file)).transpose();
        }
        let Some(Node::Folder(id)) = folder.node else { return Ok(None) };
        let leaf = self.store.child(id, name.as_bytes())?.and_then(Node::leaf);
        leaf.filter(|leaf| leaf.mode.is_file()).map(|leaf| self.store.bytes(leaf.id)).transpose()
    }
}

/// Virtual environments and the caches of pytest, mypy, ruff and others bring their own
/// `.gitignore`, so projects do not list them.
fn is_tool_folder(root: &Path, path: &[u8]) -> bool {
    let folder = root.join(paths::as_path(path));
    let has = |name| folder.join(name).symlink_metadata().is_ok();
    has(".gitignore") && (has("CACHEDIR.TAG") || has("pyvenv.cfg"))
}
