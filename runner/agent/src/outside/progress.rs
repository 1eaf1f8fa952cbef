//! An outside agent's output, turned by its adapter's rules into our events and an answer.
//!
//! This is the agent's own account. The bill and the patch never depend on it.

use std::collections::HashMap;

use patchlock_protocol::adapter::{EventRule, Meaning};
use serde_json::Value;

use crate::{
    reporter::{CallNote, Reporter, digest},
    tools::program_of,
};

const MAX_ANSWER_BYTES: usize = 1 << 20;
/// Calls beyond these go unreported, so that a flood cannot fill the journal.
const MAX_CALLS: usize = 20_000;
/// What agents call the file or folder that a tool works on.
const PATH_FIELDS: [&str; 4] = ["path", "file_path", "filePath", "dir_path"];

pub struct Progress<'a> {
    rules: &'a [EventRule],
    reporter: &'a Reporter,
    answer: String,
    complaint: Option<String>,
    /// By the digest of their ids, which can be of any length.
    running: HashMap<String, Call>,
    calls: usize,
}

struct Call {
    note: CallNote,
    digest: String,
}

impl<'a> Progress<'a> {
    pub fn new(rules: &'a [EventRule], reporter: &'a Reporter) -> Self {
        Self {
            rules,
            reporter,
            answer: String::new(),
            complaint: None,
            running: HashMap::new(),
            calls: 0,
        }
    }

    pub fn read(&mut self, line: &[u8]) {
        if self.rules.is_empty() {
            return self.add_to_answer(&String::from_utf8_lossy(line));
        }
        let Ok(line) = serde_json::from_slice::<Value>(line) else { return };
        self.reporter.transcribe(&line);
        for rule in self.rules {
            let subjects = match &rule.each {
                Some(list) => {
                    line.pointer(list).and_then(Value::as_array).map_or(&[][..], Vec::as_slice)
                }
                None => std::slice::from_ref(&line),
            };
            for subject in subjects {
                if rule.when.iter().all(|(place, value)| subject.pointer(place) == Some(value)) {
                    self.apply(rule, subject);
                }
            }
        }
    }

    /// The answer, and why the agent says that it failed, if it does.
    pub fn finish(self) -> (String, Option<String>) {
        (self.reporter.excerpt(self.answer.trim(), MAX_ANSWER_BYTES), self.complaint)
    }

    fn apply(&mut self, rule: &EventRule, subject: &Value) {
        let at = |place: &Option<String>| {
            place.as_ref().and_then(|place| subject.pointer(place)).unwrap_or(&Value::Null)
        };
        let text = at(&rule.text).as_str().unwrap_or_default();
        let id = || digest(&[&at(&rule.id).to_string()]);
        match rule.is {
            Meaning::Answer => text.clone_into(&mut self.answer),
            Meaning::AnswerPart => self.add_to_answer(text),
            Meaning::Failure => self.complaint = Some(text.to_owned()),
            Meaning::Call => self.start(id(), at(&rule.tool), at(&rule.text)),
            Meaning::CallFailed | Meaning::CallEnded => {
                if let Some(Call { note, digest }) = self.running.remove(&id()) {
                    self.reporter.event(note.ended(matches!(rule.is, Meaning::CallEnded), digest));
                }
            }
        }
    }

    fn add_to_answer(&mut self, text: &str) {
        // The excess is cut, and marked so, once it has been redacted.
        if self.answer.len() < 2 * MAX_ANSWER_BYTES {
            self.answer.push_str(text);
        }
    }

    fn start(&mut self, id: String, tool: &Value, input: &Value) {
        self.answer.clear();
        if self.calls == MAX_CALLS || self.running.contains_key(&id) {
            return;
        }
        self.calls += 1;
        let mut input = input.clone();
        self.reporter.redact_json(&mut input);
        let tool = program_of(tool.as_str().unwrap_or_default());
        let path = PATH_FIELDS.iter().find_map(|field| input[field].as_str());
        let label = input["command"].as_str().map(program_of).or(path).unwrap_or_default();
        let quote = input.to_string();
        let note = self.reporter.call_note(tool, label, &quote);
        self.running.insert(id, Call { note, digest: digest(&[tool, &quote]) });
    }
}
