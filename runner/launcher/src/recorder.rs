//! Collects a run's events. Nothing reaches the observer or the journal unredacted.

use std::{
    borrow::Cow,
    collections::HashSet,
    sync::{Arc, Mutex},
    time::SystemTime,
};

use patchlock_protocol::Event;
use patchlock_scanner::Scanner;
use serde_json::Value;

/// Sandboxed code can cause any number of reports.
const MAX_REPORTS: usize = 1000;

/// Hears of each event as it happens, without its quotes.
pub type Observer = Arc<dyn Fn(&Event) + Send + Sync>;

pub(crate) struct Recorder {
    pub scanner: Scanner,
    observer: Observer,
    events: Mutex<Vec<(SystemTime, Event)>>,
    reported: Mutex<HashSet<String>>,
    transcript: Mutex<Vec<Value>>,
}

impl Recorder {
    pub fn new(scanner: Scanner, observer: Observer) -> Self {
        let (events, reported, transcript) = Default::default();
        Self { scanner, observer, events, reported, transcript }
    }

    pub fn record(&self, event: Event) {
        let event = self.redacted(&event);
        (self.observer)(&event.clone().without_quotes());
        self.events.lock().unwrap().push((SystemTime::now(), event));
    }

    pub fn notice(&self, text: impl Into<String>) {
        self.record(Event::Notice { text: text.into() });
    }

    /// Records what the sandbox reports, each thing once.
    pub fn report(&self, event: Event) {
        let mut reported = self.reported.lock().unwrap();
        if reported.len() < MAX_REPORTS && reported.insert(format!("{event:?}")) {
            self.record(event);
            if reported.len() == MAX_REPORTS {
                self.notice("the sandbox's further reports of hosts and refusals are left out");
            }
        }
    }

    /// The agent child has already redacted the entry.
    pub fn transcribe(&self, entry: Value) {
        self.transcript.lock().unwrap().push(entry);
    }

    pub fn events_so_far(&self) -> Vec<Event> {
        self.events.lock().unwrap().iter().map(|(_, event)| event.clone()).collect()
    }

    pub fn take_events(&self) -> Vec<(SystemTime, Event)> {
        std::mem::take(&mut self.events.lock().unwrap())
    }

    pub fn take_transcript(&self) -> Vec<Value> {
        std::mem::take(&mut self.transcript.lock().unwrap())
    }

    /// `record` with every string in it redacted, so that a new field cannot be forgotten.
    pub fn redacted<T: serde::Serialize + serde::de::DeserializeOwned>(&self, record: &T) -> T {
        let mut fields = serde_json::to_value(record).expect("records are plain data");
        self.redact(&mut fields);
        serde_json::from_value(fields).expect("only free text is redacted")
    }

    fn redact(&self, value: &mut Value) {
        match value {
            Value::String(text) => {
                if let Cow::Owned(redacted) = self.scanner.redact_text(text) {
                    *text = redacted;
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.redact(item)),
            Value::Object(fields) => fields
                .iter_mut()
                .filter(|(name, _)| !OUR_WORDS.contains(&name.as_str()))
                .for_each(|(_, field)| self.redact(field)),
            _ => {}
        }
    }
}

/// Fields that hold an enum's variant or a digest, which a key or a rule could match by chance.
const OUR_WORDS: &[&str] = &[
    "event",
    "outcome",
    "mode",
    "step",
    "on",
    "kind",
    "severity",
    "digest",
    "commit",
    "tree",
    "fingerprint",
];
