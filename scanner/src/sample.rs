//! Tests and documentation, where made-up credentials are at home.

use crate::{
    Level,
    hit::{Evidence, Hit},
};

const FOLDERS: &[&str] = &[
    "test",
    "tests",
    "__tests__",
    "testing",
    "testdata",
    "spec",
    "specs",
    "fixtures",
    "mocks",
    "__mocks__",
    "doc",
    "docs",
    "docs_src",
    "guides",
];

const NAMES: &[&str] = &["_test.", ".test.", "_spec.", ".spec.", "Test.", "Tests."];

/// The level of a hit in a change to `path`.
///
/// One false block throws a run away. So here a value with nothing but its surroundings against it
/// is left to the reviewer, unless it is convincing and the change brings it in.
pub fn level_in(path: &str, hit: &Hit, old: bool) -> Level {
    let mut parts = path.rsplit('/');
    let name = parts.next().unwrap_or_default();
    let is_sample = NAMES.iter().any(|part| name.contains(part))
        || parts.any(|folder| FOLDERS.contains(&folder));
    let unmarked = matches!(hit.evidence, Evidence::Name | Evidence::Vendor | Evidence::Syntax);
    if is_sample && unmarked && (old || !hit.convincing) { Level::Advise } else { hit.level }
}
