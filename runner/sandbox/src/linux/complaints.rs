//! Reads a failed command's output for signs that the sandbox was in its way.
//!
//! What the kernel refuses by itself, the supervisor never hears of, so the output is the only clue.

use std::path::Path;

use super::wire::Complaint;

const MOST: usize = 16;
const DENIED: &str = "permission denied";
const ON_READING: [&str; 2] = [DENIED, "no such file"];
const ON_WRITING: [&str; 1] = ["read-only file system"];
const ON_NETWORK: [&str; 4] =
    ["network is unreachable", "enetunreach", "failure in name resolution", "eai_again"];

pub fn complaints(output: &str) -> Vec<Complaint> {
    let mut found = Vec::new();
    // The supervisor hears of the commonest writes, and knows their paths better.
    let write_is_explained = output.contains("the sandbox refused to write");
    for line in output.lines() {
        let lowercase = line.to_lowercase();
        let shows = |symptoms: &[&str]| symptoms.iter().any(|symptom| lowercase.contains(symptom));
        let words = line.split(|c: char| c.is_whitespace() || "'\"`‘’:,()".contains(c));
        let paths = words.map(Path::new).filter(|word| word.is_absolute());
        if shows(&ON_READING) {
            found.extend(paths.filter_map(|path| match path {
                _ if path.exists() => Some(Complaint::Read(path.into())),
                _ if !could_be_made(path) => None,
                _ if !shows(&[DENIED]) => Some(Complaint::Missing(path.into())),
                _ => (!write_is_explained).then(|| Complaint::Create(path.into())),
            }));
        } else if shows(&ON_WRITING) {
            found.push(Complaint::Write);
        } else if shows(&ON_NETWORK) {
            found.push(Complaint::Network);
        }
    }
    found.dedup();
    // A search for a file can name many that are missing.
    found.sort_by_key(|complaint| matches!(complaint, Complaint::Missing(_)));
    found.truncate(MOST);
    found
}

/// Tells a file's path from words that only look like one, such as a web server's routes.
fn could_be_made(path: &Path) -> bool {
    path.parent().is_some_and(|folder| folder.parent().is_some() && folder.is_dir())
}
