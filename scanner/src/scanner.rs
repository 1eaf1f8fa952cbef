//! The scanner and its options.

use std::io::Read;

use crate::{
    CustomRule, Error, Finding,
    detect::{custom::Compiled, known::Known},
    hit::{Evidence, FINGERPRINT_BYTES, Hit},
    stream::Reading,
};

#[derive(Default)]
pub struct Options<'a> {
    /// Secrets to find whatever their shape, such as the run's key. They cannot be accepted.
    pub known: Vec<&'a str>,
    pub rules: Vec<CustomRule>,
    /// The fingerprints of findings to leave out.
    pub accepted: Vec<String>,
}

/// Holds the known values, and wipes them when dropped.
#[derive(Default)]
pub struct Scanner {
    pub(crate) known: Known,
    pub(crate) custom: Vec<Compiled>,
    accepted: Vec<String>,
}

impl Scanner {
    pub fn new(options: Options) -> Result<Self, Error> {
        let mut accepted =
            Vec::from_iter(options.accepted.iter().map(|text| text.trim().to_lowercase()));
        if accepted
            .iter()
            .any(|text| hex::decode_to_slice(text, &mut [0; FINGERPRINT_BYTES]).is_err())
        {
            return Err(Error::Fingerprint);
        }
        accepted.sort_unstable();
        let custom = options.rules.into_iter().map(Compiled::new).collect::<Result<_, _>>()?;
        Ok(Self { known: Known::new(&options.known), custom, accepted })
    }

    /// Scans a file's content.
    pub fn scan(&self, path: &str, bytes: &[u8]) -> Result<Vec<Finding>, Error> {
        self.scan_input(path, Reading::File, bytes, bytes.len()).map(in_order)
    }

    /// Scans every byte of a unified diff. A finding in a file's header has line 1.
    pub fn scan_patch(&self, patch: &[u8]) -> Result<Vec<Finding>, Error> {
        self.scan_input("(patch)", Reading::Diff, patch, patch.len()).map(in_order)
    }

    /// Like [`Self::scan_patch`], but leaves out what was there before or is being removed.
    pub fn scan_additions(&self, patch: &[u8]) -> Result<Vec<Finding>, Error> {
        self.scan_input("(patch)", Reading::Additions, patch, patch.len()).map(in_order)
    }

    /// Scans a stream, as a diff if it begins like one.
    pub fn scan_reader(&self, name: &str, reader: impl Read + Send) -> Result<Vec<Finding>, Error> {
        self.scan_input(name, Reading::DiffOrFile, reader, usize::MAX).map(in_order)
    }

    pub(crate) fn accepts(&self, hit: &Hit, fingerprint: &String) -> bool {
        hit.evidence != Evidence::Known && self.accepted.binary_search(fingerprint).is_ok()
    }
}

/// By path and line, each once.
pub(crate) fn in_order(mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.sort_unstable_by(|a, b| (&a.path, a.line, a).cmp(&(&b.path, b.line, b)));
    // A line that is edited around its credential counts once, and not as removed.
    findings.dedup_by(|a, b| {
        (a.line, &a.path, &a.rule, &a.fingerprint, a.level)
            == (b.line, &b.path, &b.rule, &b.fingerprint, b.level)
    });
    findings
}
