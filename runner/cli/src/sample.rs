//! A small repository for `demo` and `doctor` to run on.

use std::{fs, path::Path, process::Command};

use patchlock_proposal::{Base, git};
use patchlock_protocol::Failure;

/// Makes `folder` a repository with one commit, of `files`.
pub fn repository(folder: &Path, files: &[(&str, &str)]) -> Result<Base, Failure> {
    for (path, content) in files {
        let path = folder.join(path);
        fs::create_dir_all(path.parent().unwrap_or(folder)).map_err(Failure::internal)?;
        fs::write(path, content).map_err(Failure::internal)?;
    }
    for step in ["init --template=", "add --all", "commit --message=Start"] {
        let mut git = Command::new(git::program().map_err(Failure::usage)?);
        git.env_clear().env("GIT_CONFIG_NOSYSTEM", "1").current_dir(folder);
        git.args(["-c", "user.name=sample", "-c", "user.email=sample@example.com"]);
        let ended = git.args(["-c", "maintenance.auto=false"]).args(step.split(' ')).output();
        let ended = ended.map_err(Failure::internal)?;
        if !ended.status.success() {
            return Err(Failure::internal(String::from_utf8_lossy(&ended.stderr)));
        }
    }
    Ok(Base::open(folder)?)
}
