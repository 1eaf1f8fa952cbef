//! The manual agrees with the code. `UPDATE_DOCS=1` rewrites the generated parts.

mod architecture;
mod examples;
mod reference;

use std::{fs, path::PathBuf};

use patchlock_testkit::project_root;

fn read(path: &str) -> String {
    fs::read_to_string(project_root().join(path)).expect(path)
}

/// Every page, with its text.
fn pages() -> Vec<(PathBuf, String)> {
    let folders = [project_root().to_owned(), project_root().join("docs")];
    let files = folders.into_iter().flat_map(|folder| fs::read_dir(folder).unwrap());
    let paths = files.map(|file| file.unwrap().path());
    let pages = paths.filter(|path| path.extension().is_some_and(|ending| ending == "md"));
    pages.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

/// What stands between each `open` and the `close` after it.
fn between<'a>(text: &'a str, open: &'a str, close: &'a str) -> impl Iterator<Item = &'a str> {
    text.split(open).skip(1).filter_map(move |rest| Some(rest.split_once(close)?.0))
}
