//! Where a repository is, and a checkout of it to run on.

use std::{
    path::{Path, PathBuf},
    sync::OnceLock,
};

use patchlock_proposal::{
    Base,
    git::{self, HardenedRepo, Remote},
};
use patchlock_protocol::Failure;
use patchlock_sandbox::Scratch;
use url::Url;

use crate::{Name, forge::Forge};

pub struct Source {
    /// As typed, and so the same on every shard's machine.
    label: Box<str>,
    /// Absent for a URL.
    path: Option<PathBuf>,
}

impl Source {
    /// A path is relative to `folder`.
    pub(crate) fn parse(typed: &str, folder: &Path) -> Result<Self, String> {
        let label = typed.trim();
        if label.is_empty() {
            return Err("a repository's path or URL is empty".into());
        }
        // Git's own rule: a colon before the first slash makes it an address.
        if label.split('/').next().is_some_and(|first| first.contains(':')) {
            let has_login = |url: Url| {
                url.password().is_some() || url.scheme() != "ssh" && !url.username().is_empty()
            };
            if Url::parse(label).is_ok_and(has_login) {
                return Err(
                    "a repository's URL holds a login; remove it, and set GITHUB_TOKEN".into()
                );
            }
            Remote::parse(label).map_err(|error| error.to_string())?;
            return Ok(Self { label: label.into(), path: None });
        }
        let path = match (label.strip_prefix("~/"), std::env::home_dir()) {
            (Some(rest), Some(home)) => home.join(rest),
            _ => folder.join(label),
        };
        Ok(Self { label: label.into(), path: Some(path.canonicalize().unwrap_or(path)) })
    }

    pub fn label(&self) -> &str {
        &self.label
    }

    /// Equal for two spellings of one repository.
    pub(crate) fn place(&self) -> String {
        match &self.path {
            Some(path) => path.to_string_lossy().into_owned(),
            None => self.label.trim_end_matches('/').trim_end_matches(".git").to_owned(),
        }
    }

    pub(crate) fn name(&self) -> Name {
        let place = self.place();
        let last = place.trim_end_matches('/').rsplit(['/', ':']).next().unwrap_or_default();
        Name::like(last.strip_suffix(".git").unwrap_or(last))
    }

    /// Where a pull request would go.
    pub(crate) fn remote(&self) -> Option<String> {
        match &self.path {
            Some(_) => Base::open(self.work_tree()?).ok()?.origin_url(),
            None => Some(self.label.to_string()),
        }
    }

    /// The commit that a run would start from now, without a clone.
    pub(crate) fn head(&self, forge: &Forge) -> Result<String, Failure> {
        if let Some(path) = self.work_tree() {
            return Ok(Base::open(path)?.commit());
        }
        let scratch = Scratch::create().map_err(Failure::internal)?;
        let git = HardenedRepo::create(&scratch.path().join("git")).map_err(Failure::internal)?;
        let head = git.ls_remote(&self.to_clone(forge)?, "HEAD").map_err(Failure::usage)?;
        head.ok_or(Failure::usage("the repository has no commit"))
    }

    /// Not a folder inside one: the task would run on whatever repository lies above it.
    fn work_tree(&self) -> Option<&Path> {
        self.path.as_deref().filter(|path| path.join(".git").exists())
    }

    fn to_clone(&self, forge: &Forge) -> Result<Remote, Failure> {
        match &self.path {
            None => forge.remote(&self.label),
            Some(bare) if bare.join("HEAD").is_file() => forge.remote(&bare.to_string_lossy()),
            Some(path) => Err(Failure::usage(format!(
                "{} is not the top folder of a git repository; paths are relative to the batch file",
                path.display()
            ))),
        }
    }
}

/// A local repository's own work tree, or a shallow clone that is made on first use and removed
/// when this is dropped.
#[derive(Default)]
pub(crate) struct Checkout(OnceLock<Result<(Scratch, PathBuf), Failure>>);

impl Checkout {
    pub fn open(&self, source: &Source, forge: &Forge, max_bytes: u64) -> Result<Base, Failure> {
        if let Some(path) = source.work_tree() {
            return Ok(Base::open(path)?);
        }
        let clone = || {
            let scratch = Scratch::create().map_err(Failure::internal)?;
            let path = scratch.path().join(source.name());
            git::checkout(&source.to_clone(forge)?, "HEAD", &path, Some(max_bytes))
                .map_err(Failure::usage)?;
            Ok((scratch, path))
        };
        let (_, path) = self.0.get_or_init(clone).as_ref().map_err(Clone::clone)?;
        Ok(Base::open(path)?)
    }
}
