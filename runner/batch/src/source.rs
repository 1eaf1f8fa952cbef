//! Where a repository is, and a checkout of it to run on.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use patchlock_launcher::expand_home;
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
    pub label: Arc<str>,
    /// Absent for a URL.
    path: Option<PathBuf>,
}

impl Source {
    /// A path is relative to `folder`.
    pub(crate) fn parse(typed: &str, folder: &Path) -> Result<Self, Failure> {
        let label = typed.trim();
        if label.is_empty() {
            return Err(Failure::usage("a repository's path or URL is empty"));
        }
        // Git's own rule: a colon before the first slash makes it an address.
        if label.split('/').next().is_some_and(|first| first.contains(':')) {
            let has_login = |url: Url| {
                url.password().is_some() || url.scheme() != "ssh" && !url.username().is_empty()
            };
            if Url::parse(label).is_ok_and(has_login) {
                return Err(Failure::usage(
                    "a repository's URL holds a login; remove it, and set GITHUB_TOKEN",
                ));
            }
            Remote::parse(label).map_err(Failure::usage)?;
            return Ok(Self { label: label.into(), path: None });
        }
        let path = folder.join(expand_home(Path::new(label)));
        Ok(Self { label: label.into(), path: Some(path.canonicalize().unwrap_or(path)) })
    }

    /// Whether it is a path that is not the top of a repository. Of a folder inside one, the task
    /// would run on whatever lies above it.
    pub fn is_missing(&self) -> bool {
        let is_top = |path: &Path| path.join(".git").exists() || path.join("HEAD").is_file();
        self.path.as_deref().is_some_and(|path| !is_top(path))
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

    pub(crate) fn open<'a>(&'a self, forge: &'a Forge) -> Result<Repository<'a>, Failure> {
        let remote = match &self.path {
            Some(path) if self.is_missing() => {
                return Err(Failure::usage(format!(
                    "{} is not the top folder of a git repository; paths are relative to the \
                     batch file",
                    path.display()
                )));
            }
            Some(path) if path.join(".git").exists() => {
                return Ok(Repository::WorkTree(Box::new(Base::open(path)?)));
            }
            Some(bare) => forge.remote(&bare.to_string_lossy())?,
            None => forge.remote(&self.label)?,
        };
        Ok(Repository::ToClone { source: self, remote, forge })
    }

    fn unreachable(&self, error: git::Error, forge: &Forge) -> Failure {
        match error {
            git::Error::Failed { .. } if self.path.is_none() && self.label.starts_with("http") => {
                Failure::usage(format!("{error}; {}", forge.access_advice(&self.label)))
            }
            _ => Failure::usage(error),
        }
    }
}

pub(crate) enum Repository<'a> {
    WorkTree(Box<Base>),
    /// A URL, or a bare repository.
    ToClone {
        source: &'a Source,
        remote: Remote,
        forge: &'a Forge,
    },
}

/// A shallow clone that is made on first use, and removed when this is dropped.
#[derive(Default)]
pub(crate) struct SharedClone(OnceLock<Result<(Scratch, PathBuf), Failure>>);

impl Repository<'_> {
    /// Where a pull request would go.
    pub fn origin(&self) -> Option<String> {
        match self {
            Self::WorkTree(base) => base.origin_url(),
            Self::ToClone { source, .. } => source.path.is_none().then(|| source.label.to_string()),
        }
    }

    /// The commit that a run would start from now, without a clone.
    pub fn head(&self) -> Result<String, Failure> {
        match self {
            Self::WorkTree(base) => Ok(base.commit()),
            Self::ToClone { source, remote, forge } => {
                let (_scratch, git) = empty_repository()?;
                let head = git.ls_remote(remote, "HEAD");
                let head = head.map_err(|error| source.unreachable(error, forge))?;
                head.ok_or(Failure::usage("the repository has no commit"))
            }
        }
    }

    pub fn into_base(self, shared: &SharedClone, max_bytes: u64) -> Result<Base, Failure> {
        match self {
            Self::WorkTree(base) => Ok(*base),
            Self::ToClone { source, remote, forge } => {
                let clone = || {
                    let scratch = Scratch::create().map_err(Failure::internal)?;
                    let path = scratch.path().join(source.name());
                    git::checkout(&remote, "HEAD", &path, Some(max_bytes))
                        .map_err(|error| source.unreachable(error, forge))?;
                    Ok((scratch, path))
                };
                let (_, path) = shared.0.get_or_init(clone).as_ref().map_err(Failure::clone)?;
                Ok(Base::open(path)?)
            }
        }
    }
}

/// It lasts as long as its scratch folder.
pub(crate) fn empty_repository() -> Result<(Scratch, HardenedRepo), Failure> {
    let scratch = Scratch::create().map_err(Failure::internal)?;
    let git = HardenedRepo::create(&scratch.path().join("git")).map_err(Failure::internal)?;
    Ok((scratch, git))
}
