//! How much of the disk a checkout may take.

use std::{fs, os::unix::fs::MetadataExt, path::PathBuf};

use super::Error;

pub struct Room {
    pub folder: PathBuf,
    pub max_bytes: u64,
}

impl Room {
    /// Git is renaming and removing files meanwhile, so one that is gone counts for nothing.
    pub fn check(&self) -> Result<(), Error> {
        let (mut folders, mut bytes) = (vec![self.folder.clone()], 0);
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
                let Ok(metadata) = entry.metadata() else { continue };
                bytes += metadata.len().max(metadata.blocks() * 512);
                if bytes > self.max_bytes {
                    return Err(Error::TooLarge { max_bytes: self.max_bytes });
                }
                if metadata.is_dir() {
                    folders.push(entry.path());
                }
            }
        }
        Ok(())
    }
}
