//! Fetching and pushing, which take the real `git`. It runs only in a repository made here.

mod command;
mod commits;
mod remote;
mod room;

use std::{
    fs,
    path::{Path, PathBuf},
};

use patchlock_protocol::Printable;
use sha2::{Digest, Sha256};

pub use command::program;
pub use commits::{CommitInfo, Identity};
pub use remote::Remote;

use crate::{Base, error::At};
use command::Git;
use room::Room;

/// A repository with any other configuration is refused: no list of dangerous names is complete.
const CONFIG: &str = "[core]\n\trepositoryformatversion = 0\n\tfilemode = true\n";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("git is not installed in any absolute folder of PATH. Install it")]
    NoProgram,
    #[error("this is no repository address that Patchlock uses: {0}")]
    BadRemote(&'static str),
    #[error("`{}` is not a valid name for a branch, reference or commit", Printable(.0))]
    BadName(String),
    #[error("{} is not empty. Choose a new folder", .0.display())]
    NotEmpty(PathBuf),
    #[error("something changed {}, so git was not run. Run again", .0.display())]
    Tampered(PathBuf),
    #[error("git {action} took more than {minutes} minutes. Check the network, and run again")]
    TimedOut { action: &'static str, minutes: u64 },
    #[error("the clone takes more than {max_bytes} bytes of disk. Raise `max-disk`")]
    TooLarge { max_bytes: u64 },
    #[error("{} changed on the remote meanwhile, so nothing was pushed", Printable(name))]
    LeaseLost { name: String },
    #[error("git {action} failed: {}", Printable(message))]
    Failed { action: &'static str, message: String },
    #[error("the commit would hold tree {committed}, but {scanned} was scanned")]
    OtherTree { committed: String, scanned: String },
    #[error(transparent)]
    Repository(#[from] crate::Error),
}

impl From<gix::Error> for Error {
    fn from(error: gix::Error) -> Self {
        Self::Repository(error.into())
    }
}

/// One reference of a push.
pub struct RefUpdate<'a> {
    /// In full, such as `refs/heads/topic`.
    pub name: &'a str,
    pub commit: &'a str,
    /// The id that the remote must have now. `None`: the reference must not exist.
    pub lease: Option<&'a str>,
}

/// A repository without hooks, remotes or any configuration but [`CONFIG`].
pub struct HardenedRepo {
    path: PathBuf,
    room: Option<Room>,
}

impl HardenedRepo {
    /// A bare repository in `folder`, which must be new or empty.
    pub fn create(folder: &Path) -> Result<Self, Error> {
        let path = new_folder(folder)?;
        for inside in ["objects/info", "objects/pack", "refs/heads"] {
            fs::create_dir_all(path.join(inside)).at(&path)?;
        }
        fs::write(path.join("config"), CONFIG).at(&path)?;
        fs::write(path.join("HEAD"), "ref: refs/heads/main\n").at(&path)?;
        Ok(Self { path, room: None })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A commit that was fetched or made here.
    pub fn base(&self, commit: &str) -> Result<Base, Error> {
        Ok(Base::at(&self.path, commit)?)
    }

    /// The id that `HEAD`, or a reference with this full name, has on the remote.
    pub fn ls_remote(&self, remote: &Remote, name: &str) -> Result<Option<String>, Error> {
        let listing = self.list(remote, name)?;
        Ok(values(&listing, name).find(|value| !value.starts_with("ref: ")).map(String::from))
    }

    pub fn default_branch(&self, remote: &Remote) -> Result<Option<String>, Error> {
        let listing = self.list(remote, "HEAD")?;
        let branch =
            values(&listing, "HEAD").find_map(|value| value.strip_prefix("ref: refs/heads/"));
        Ok(branch.map(String::from))
    }

    fn list(&self, remote: &Remote, name: &str) -> Result<String, Error> {
        check_reference(name)?;
        self.git("ls-remote")?.args(["--symref"]).remote(remote).args([name]).run()
    }

    /// Fetches `HEAD`, a full reference name or a commit id, without its history. Returns its id.
    pub fn fetch(&self, remote: &Remote, source: &str) -> Result<String, Error> {
        check_id(source).or_else(|_| check_reference(source))?;
        // A name of its own tells later fetches what is here already.
        let kept = format!("refs/fetched/{}", hex::encode(Sha256::digest(source)));
        (self.git("fetch")?)
            .args(["--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head"])
            // The source may itself be shallow.
            .args(["--depth=1", "--update-shallow"])
            .remote(remote)
            .args([format!("+{source}:{kept}")])
            .run()?;
        Ok(self.open()?.find_reference(&kept)?.peel_to_commit()?.id.to_string())
    }

    pub fn push(
        &self,
        remote: &Remote,
        commit: &str,
        branch: &str,
        lease: Option<&str>,
    ) -> Result<(), Error> {
        check_branch_name(branch)?;
        self.push_refs(
            remote,
            &[RefUpdate { name: &format!("refs/heads/{branch}"), commit, lease }],
        )
    }

    /// Updates all the references, or none.
    pub fn push_refs(&self, remote: &Remote, updates: &[RefUpdate]) -> Result<(), Error> {
        let mut git =
            self.git("push")?.args(["--porcelain", "--no-verify", "--recurse-submodules=no"]);
        for RefUpdate { name, commit, lease } in updates {
            check_reference(name)?;
            lease.iter().chain([commit]).try_for_each(|id| check_id(id))?;
            git = git.args([format!("--force-with-lease={name}:{}", lease.unwrap_or_default())]);
        }
        let refspecs = updates.iter().map(|update| format!("{}:{}", update.commit, update.name));
        let atomic = (updates.len() > 1).then_some("--atomic");
        let Err(failure) = git.args(atomic).remote(remote).args(refspecs).run() else {
            return Ok(());
        };
        // Servers word a lost race in many ways, so the references themselves are asked.
        for RefUpdate { name, commit, lease } in updates {
            let now = self.ls_remote(remote, name);
            if now.is_ok_and(|now| now.as_deref() != *lease && now.as_deref() != Some(commit)) {
                return Err(Error::LeaseLost { name: name.to_string() });
            }
        }
        Err(failure)
    }

    fn git(&self, action: &'static str) -> Result<Git<'_>, Error> {
        let config = self.path.join("config");
        if fs::read(&config).at(&config)? != CONFIG.as_bytes() {
            return Err(Error::Tampered(config));
        }
        // This file would send git to another repository's configuration.
        let redirect = self.path.join("commondir");
        if redirect.symlink_metadata().is_ok() {
            return Err(Error::Tampered(redirect));
        }
        Git::new(&self.path, self.room.as_ref(), action)
    }

    fn open(&self) -> Result<gix::Repository, Error> {
        Ok(crate::base::Found::around(&self.path)?.repo)
    }
}

/// A work tree in `folder`, which must be new or empty, with `source` as its detached `HEAD`.
/// No filter or hook runs, no submodule is fetched, and neither address nor token is stored.
/// Git is stopped once the folder holds more than `max_bytes`.
pub fn checkout(
    remote: &Remote,
    source: &str,
    folder: &Path,
    max_bytes: Option<u64>,
) -> Result<Base, Error> {
    let folder = new_folder(folder)?;
    let room = max_bytes.map(|max_bytes| Room { folder: folder.clone(), max_bytes });
    let repo = HardenedRepo { room, ..HardenedRepo::create(&folder.join(".git"))? };
    let commit = repo.fetch(remote, source)?;
    let git = repo.git("checkout")?.work_tree(&folder);
    git.args(["--quiet", "--detach", "--no-recurse-submodules", &commit]).run()?;
    repo.room.as_ref().map_or(Ok(()), Room::check)?;
    Ok(Base::open(&folder)?)
}

/// Refuses what git would, and a name that could pass for an option.
pub fn check_branch_name(branch: &str) -> Result<(), Error> {
    let full = format!("refs/heads/{branch}");
    let valid = gix::validate::reference::branch_name(full.as_str().into()).is_ok();
    (valid && !branch.starts_with('-')).then_some(()).ok_or_else(|| Error::BadName(branch.into()))
}

fn check_reference(name: &str) -> Result<(), Error> {
    let valid = name.starts_with("refs/") && gix::validate::reference::name(name.into()).is_ok();
    (valid || name == "HEAD").then_some(()).ok_or_else(|| Error::BadName(name.into()))
}

fn check_id(id: &str) -> Result<(), Error> {
    gix::ObjectId::from_hex(id.as_bytes()).map(drop).map_err(|_| Error::BadName(id.into()))
}

/// `ls-remote` also lists names that merely end in the one asked for.
fn values<'a>(listing: &'a str, name: &'a str) -> impl Iterator<Item = &'a str> {
    let rows = listing.lines().filter_map(|line| line.split_once('\t'));
    rows.filter(move |(_, listed)| *listed == name).map(|(value, _)| value)
}

fn new_folder(folder: &Path) -> Result<PathBuf, Error> {
    fs::create_dir_all(folder).at(folder)?;
    if folder.read_dir().at(folder)?.next().is_some() {
        return Err(Error::NotEmpty(folder.to_owned()));
    }
    Ok(folder.canonicalize().at(folder)?)
}
