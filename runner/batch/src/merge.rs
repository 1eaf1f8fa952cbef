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
    check_one_batch(&shards)?;
    let Some((_, first)) = shards.first() else {
        return Err(Failure::usage("name the shards' folders"));
    };
    let is_here = |shard: &Shard| shards.iter().any(|(_, summary)| summary.shard == *shard);
    let mut all = (1..=first.shard.of).map(|index| Shard { index, ..first.shard });
    let mut halted = all.find(|shard| !is_here(shard)).map(|missing| {
        Failure::usage(format!("shard {missing} is missing; run it, and merge again"))
    });
    let Summary { version, batch, budget_usd, .. } = *first;

    let mut pairs = Vec::new();
    for (folder, summary) in shards {
        into.import_spending(summary.shard, summary.cost_micros)?;
        for row in &summary.pairs {
            import(row, folder, into)?;
        }
        halted = halted.or(summary.halted);
        pairs.extend(summary.pairs);
    }
    pairs.sort_by(|a, b| (&a.task, &a.name).cmp(&(&b.task, &b.name)));
    let spent = into.spent()?;
    let merged = Summary {
        version,
        batch,
        shard: Shard::WHOLE,
        budget_usd,
        cost_usd: spent.usd(),
        cost_micros: spent,
        halted,
        pairs,
    };
    merged.write(into)?;
    Ok(merged)
}

/// `shards` must be in order.
fn check_one_batch(shards: &[(&PathBuf, Summary)]) -> Result<(), Failure> {
    for [(one, earlier), (other, later)] in shards.array_windows() {
        let fault = if (earlier.batch, earlier.shard.of) != (later.batch, later.shard.of) {
            "are from different batch files or numbers of shards"
        } else if earlier.shard == later.shard {
            "are the same shard"
        } else {
            continue;
        };
        return Err(Failure::usage(format!("{} and {} {fault}", one.display(), other.display())));
    }
    Ok(())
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
