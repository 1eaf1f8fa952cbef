//! The view's own `.git`: the base's history, and nothing of the user's configuration.

use std::{fs, path::PathBuf};

use bstr::ByteVec;
use gix::filter::plumbing::eol::AutoCrlf;

use crate::{Base, Error, error::At};

pub fn files(base: &Base, repo: &gix::Repository) -> Result<Vec<(PathBuf, Vec<u8>)>, Error> {
    let mut files = vec![("config".into(), config(base).into_bytes())];
    let commit = format!("{}\n", base.commit).into_bytes();
    match repo.head_name().ok().flatten() {
        Some(branch) => {
            files.push(("HEAD".into(), [b"ref: ", &**branch.as_bstr(), b"\n"].concat()));
            files.push((crate::paths::as_path(branch.as_bstr()).to_owned(), commit));
        }
        None => files.push(("HEAD".into(), commit)),
    }
    files.push(("packed-refs".into(), tags(repo)));
    if let Ok(shallow) = fs::read(repo.common_dir().join("shallow")) {
        files.push(("shallow".into(), shallow));
    }
    Ok(files)
}

fn config(base: &Base) -> String {
    let autocrlf = match base.checkout().autocrlf {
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

/// Builds take their version from `git describe`. A tag that cannot be read is left out.
fn tags(repo: &gix::Repository) -> Vec<u8> {
    let mut packed = Vec::new();
    let Ok(references) = repo.references() else { return packed };
    for tag in references.tags().into_iter().flatten().flatten() {
        if let Some(id) = tag.try_id() {
            packed.push_str(format!("{id} "));
            packed.push_str(tag.name().as_bstr());
            packed.push(b'\n');
        }
    }
    packed
}

pub fn object_folders(repo: &gix::Repository) -> Result<Vec<PathBuf>, Error> {
    let store = repo.objects.store_ref();
    let folders = std::iter::once(store.path().to_owned()).chain(store.alternate_db_paths()?);
    folders.map(|folder| folder.canonicalize().at(folder)).collect()
}
