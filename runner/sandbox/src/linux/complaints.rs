//! Reads a failed command's output for signs that the sandbox was in its way.
//!
//! What the kernel refuses by itself, the supervisor never hears of, so the output is the only clue.

use std::path::Path;

use super::wire::Complaint;

const MOST: usize = 16;
const ON_READING: [&str; 2] = ["permission denied", "no such file"];
const ON_WRITING: [&str; 1] = ["read-only file system"];
const ON_NETWORK: [&str; 4] =
    ["network is unreachable", "enetunreach", "failure in name resolution", "eai_again"];

pub fn complaints(output: &str) -> Vec<Complaint> {
    let mut found = Vec::new();
    for line in output.lines() {
        let lowercase = line.to_lowercase();
        let shows = |symptoms: &[&str]| symptoms.iter().any(|symptom| lowercase.contains(symptom));
        let words = line.split(|c: char| c.is_whitespace() || "'\"`‘’:,()".contains(c));
        let paths = words.map(Path::new).filter(|word| word.is_absolute());
        if shows(&ON_READING) {
            // A file that the host lacks too is the command's own affair.
            found.extend(
                paths.filter(|path| path.exists()).map(|path| Complaint::Read(path.into())),
            );
        } else if shows(&ON_WRITING) {
            found.push(Complaint::Write);
        } else if shows(&ON_NETWORK) {
            found.push(Complaint::Network);
        }
    }
    found.dedup();
    found.truncate(MOST);
    found
}
