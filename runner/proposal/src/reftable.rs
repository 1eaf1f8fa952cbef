//! References in git's reftable format, which gix does not read.

use std::{collections::BTreeMap, fs};

use bstr::{BString, ByteSlice};
use gix::ObjectId;

use crate::{Error, error::At};

enum Target {
    Id(ObjectId),
    Name(BString),
}

#[derive(Default)]
pub struct Reftable(BTreeMap<BString, Target>);

impl Reftable {
    /// `None` for a repository that keeps its references in files.
    pub fn of(repo: &gix::Repository) -> Result<Option<Self>, Error> {
        if !repo.common_dir().join("reftable").is_dir() {
            return Ok(None);
        }
        let mut references = Self::default();
        // Later tables override earlier ones, and a linked worktree has a `HEAD` of its own.
        let own = Some(repo.git_dir()).filter(|&own| own != repo.common_dir());
        for folder in [repo.common_dir()].into_iter().chain(own).map(|dir| dir.join("reftable")) {
            let list = folder.join("tables.list");
            for name in fs::read_to_string(&list).at(&list)?.lines() {
                let table = folder.join(name);
                let read = references.read_table(&fs::read(&table).at(&table)?, repo.object_hash());
                read.ok_or(std::io::ErrorKind::InvalidData).at(&table)?;
            }
        }
        Ok(Some(references))
    }

    /// The full name of the branch that is checked out.
    pub fn branch(&self) -> Option<&BString> {
        let Target::Name(branch) = self.0.get(b"HEAD".as_bstr())? else { return None };
        gix::validate::reference::name(branch.as_ref()).is_ok().then_some(branch)
    }

    pub fn head(&self) -> Option<ObjectId> {
        self.0.get(self.branch().map_or(b"HEAD".as_bstr(), AsRef::as_ref))?.id()
    }

    pub fn tags(&self) -> impl Iterator<Item = (BString, ObjectId)> {
        let tags = self.0.iter().filter(|(name, _)| name.starts_with(b"refs/tags/"));
        tags.filter_map(|(name, target)| Some((name.clone(), target.id()?)))
    }

    /// Reference blocks come first. Each holds records, three bytes for each restart point, and the
    /// number of those points.
    fn read_table(&mut self, table: &[u8], hash: gix::hash::Kind) -> Option<()> {
        let header = match table.strip_prefix(b"REFT")?.first()? {
            1 => 24,
            2 => 28,
            _ => return None,
        };
        // The first block's length counts the table's header.
        let (mut start, mut at) = (0, header);
        while let [b'r', a, b, c, ..] = *table.get(at..)? {
            let end = start + u32::from_be_bytes([0, a, b, c]) as usize;
            let (body, restarts) = table.get(at + 4..end)?.split_last_chunk()?;
            let length = body.len().checked_sub(3 * usize::from(u16::from_be_bytes(*restarts)))?;
            self.read_records(&body[..length], hash.len_in_bytes())?;
            start = end + table[end..].find_not_byteset([0])?;
            at = start;
        }
        Some(())
    }

    fn read_records(&mut self, mut records: &[u8], id_length: usize) -> Option<()> {
        let mut name = BString::default();
        while !records.is_empty() {
            // A name is stored as what follows the part that it shares with the one before.
            name.truncate(number(&mut records)?);
            let length_and_kind = number(&mut records)?;
            name.extend(records.split_off(..length_and_kind >> 3)?);
            let _update_index = number(&mut records)?;
            match length_and_kind & 0b111 {
                0 => self.0.remove(&name),
                // An annotated tag has a second id, of its commit.
                ids @ (1 | 2) => {
                    let id = &records.split_off(..ids * id_length)?[..id_length];
                    self.0.insert(name.clone(), Target::Id(id.try_into().ok()?))
                }
                3 => {
                    let length = number(&mut records)?;
                    self.0.insert(name.clone(), Target::Name(records.split_off(..length)?.into()))
                }
                _ => return None,
            };
        }
        Some(())
    }
}

impl Target {
    fn id(&self) -> Option<ObjectId> {
        if let Self::Id(id) = self { Some(*id) } else { None }
    }
}

fn number(bytes: &mut &[u8]) -> Option<usize> {
    gix::utils::decode::leb64_from_read(bytes).ok()?.0.try_into().ok()
}
