//! The view's own `.git`: the base's history, and nothing of the user's configuration.

use std::{fs, path::PathBuf};

use bstr::BString;
use gix::{ObjectId, filter::plumbing::eol::AutoCrlf};

use crate::{Base, Error, error::At, paths, reftable::Reftable};

pub fn files(base: &Base, repo: &gix::Repository) -> Result<Vec<(PathBuf, Vec<u8>)>, Error> {
    let mut files = vec![("config".into(), config(base).into_bytes())];
    let commit = format!("{}\n", base.commit).into_bytes();
    let (branch, tags) = match Reftable::of(repo)? {
        Some(reftable) => (reftable.branch().cloned(), reftable.tags().collect()),
        None => (repo.head_name()?.map(|branch| branch.as_bstr().into()), tags(repo)),
    };
    match branch {
        Some(branch) => {
            files.push(("HEAD".into(), [b"ref: ", &branch[..], b"\n"].concat()));
            files.push((paths::as_path(&branch).to_owned(), commit));
        }
        None => files.push(("HEAD".into(), commit)),
    }
    // Builds take their version from `git describe`.
    let row =
        |(name, id): (BString, ObjectId)| [format!("{id} ").as_bytes(), &name, b"\n"].concat();
    files.push(("packed-refs".into(), tags.into_iter().flat_map(row).collect()));
    if let Ok(shallow) = fs::read(repo.common_dir().join("shallow")) {
        files.push(("shallow".into(), shallow));
    }
    Ok(files)
}

fn config(base: &Base) -> String {
    let autocrlf = match base.habits().autocrlf {
        AutoCrlf::Enabled => "true",
        AutoCrlf::Input => "input",
        AutoCrlf::Disabled => "false",
    };
    let format = match base.commit.kind() {
        gix::hash::Kind::Sha1 => "repositoryformatversion = 0".into(),
        hash => format!("repositoryformatversion = 1\n[extensions]\n\tobjectformat = {hash}"),
    };
    // A view keeps each file's size and modification time, but not its inode or change time.
    format!(
        "[core]\n\tcheckStat = minimal\n\ttrustctime = false\n\tautocrlf = {autocrlf}\n\t{format}\n\
         [gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n\
         [user]\n\tname = Patchlock\n\temail = patchlock@localhost\n"
    )
}

/// Those that can be read.
fn tags(repo: &gix::Repository) -> Vec<(BString, ObjectId)> {
    let Ok(references) = repo.references() else { return Vec::new() };
    let tags = references.tags().into_iter().flatten().flatten();
    tags.filter_map(|tag| Some((tag.name().as_bstr().into(), tag.try_id()?.detach()))).collect()
}

pub fn object_folders(repo: &gix::Repository) -> Result<Vec<PathBuf>, Error> {
    let store = repo.objects.store_ref();
    let folders = std::iter::once(store.path().to_owned()).chain(store.alternate_db_paths()?);
    folders.map(|folder| folder.canonicalize().at(folder)).collect()
}
