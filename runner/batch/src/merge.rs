//! Joins the folders of a batch's shards into one.

use std::{
    fs,
    path::{Path, PathBuf},
};

use patchlock_protocol::Failure;

use crate::{
    Row, Shard, Summary,
    folder::{Folder, unwritable},
};

/// A shard that is missing does not cost the others' work: the summary says that it is.
pub fn merge(folders: &[PathBuf], into: &Folder) -> Result<Summary, Failure> {
    let mut shards = Vec::new();
    for folder in folders {
        shards.push((folder, Summary::read(folder)?));
    }
    shards.sort_by_key(|(_, summary)| summary.shard);
    for pair in shards.windows(2) {
        let [(one, earlier), (other, later)] = pair else { continue };
        let fault = if (&earlier.batch, earlier.shard.of) != (&later.batch, later.shard.of) {
            "are from different batch files or numbers of shards"
        } else if earlier.shard == later.shard {
            "are the same shard"
        } else {
            continue;
        };
        return Err(Failure::usage(format!("{} and {} {fault}", one.display(), other.display())));
    }

    let present: Vec<_> = shards.iter().map(|(_, summary)| summary.shard.index).collect();
    let mut merged: Option<Summary> = None;
    for (folder, summary) in shards {
        into.import_spending(summary.shard, summary.cost_micros)?;
        for row in &summary.pairs {
            import(row, folder, into)?;
        }
        match &mut merged {
            None => merged = Some(summary),
            Some(merged) => {
                merged.halted = merged.halted.take().or(summary.halted);
                merged.pairs.extend(summary.pairs);
            }
        }
    }
    let mut merged = merged.ok_or(Failure::usage("name the shards' folders"))?;
    if let Some(index) = (1..=merged.shard.of).find(|index| !present.contains(index)) {
        let missing = Shard { index, ..merged.shard };
        merged.halted =
            Some(Failure::usage(format!("shard {missing} is missing; run it, and merge again")));
    }
    merged.pairs.sort_by(|a, b| (&a.task, &a.name).cmp(&(&b.task, &b.name)));
    let spent = into.spent()?;
    let merged =
        Summary { shard: Shard::WHOLE, cost_usd: spent.usd(), cost_micros: spent, ..merged };
    merged.write(into)?;
    Ok(merged)
}

fn import(row: &Row, from: &Path, into: &Folder) -> Result<(), Failure> {
    if row.bundle.is_none() {
        return Ok(());
    }
    // Reading it proves that the folder holds nothing but a bundle's plain files.
    row.read_bundle(from).map_err(Failure::usage)?;
    let (from, to) = (from.join(&row.task).join(&row.name), into.bundle(&row.task, &row.name));
    let copy = || {
        let parent = to.parent().expect("a task's folder");
        fs::create_dir_all(parent)?;
        let partial = tempfile::tempdir_in(parent)?;
        for file in from.read_dir()? {
            let file = file?;
            fs::copy(file.path(), partial.path().join(file.file_name()))?;
        }
        if to.exists() {
            fs::remove_dir_all(&to)?;
        }
        fs::rename(partial.keep(), &to)
    };
    copy().map_err(unwritable(&to))
}
