//! A reply while it arrives, and what its ending means.

use std::collections::BTreeMap;

use patchlock_protocol::Usage;
use serde_json::Value;

use super::Dialect;
use crate::{Error, Reply, Stop, fault::Fault, frames::Frame, redact::Redactor};

pub(crate) struct Draft {
    dialect: &'static dyn Dialect,
    /// Items, blocks, parts or calls, by their place in the reply.
    pub(super) items: BTreeMap<u64, Value>,
    /// What belongs to no item.
    pub(super) loose: Value,
    pub(super) usage: Option<Usage>,
    pub(super) ending: Option<Ending>,
    /// The last event has come.
    closed: bool,
}

pub(super) enum Ending {
    Finished,
    OutputCap,
    ContextFull,
    Declined(String),
    /// The provider ended the reply early, and would again.
    Stopped(String),
    /// The model went astray: another attempt may succeed.
    Garbled(String),
    /// The stream broke off.
    Broken(String),
    Failed(Value),
}

impl Draft {
    pub fn new(dialect: &'static dyn Dialect) -> Self {
        let (items, loose) = Default::default();
        Self { dialect, items, loose, usage: None, ending: None, closed: false }
    }

    pub fn read(&mut self, frame: &Frame) {
        let dialect = self.dialect;
        let Frame::Event { data: event, .. } = frame else {
            dialect.read_done(self);
            self.closed = true;
            return;
        };
        let Some(error) = error_in(event) else { return dialect.read(event, self) };
        // Only a count that comes with the error is final.
        self.usage = None;
        dialect.read(event, self);
        self.end(Ending::Failed(error.clone()));
    }

    pub fn break_off(&mut self, why: String) {
        self.ending.get_or_insert(Ending::Broken(why));
        self.closed = true;
    }

    pub fn is_closed(&self) -> bool {
        self.closed
    }

    /// Before the end, usage is a running total. With no input, it is a server's stand-in.
    pub fn final_usage(&self) -> Option<Usage> {
        match self.ending {
            None | Some(Ending::Broken(_)) => None,
            Some(_) => self.usage.filter(|&usage| usage.all_input() > 0),
        }
    }

    pub fn into_reply(self, redactor: &Redactor) -> Result<Reply, Fault> {
        let (stop, usage) = (self.stop(redactor)?, self.final_usage());
        Ok(Reply { stop, usage, ..self.dialect.reply(self) })
    }

    fn stop(&self, redactor: &Redactor) -> Result<Stop, Fault> {
        let incomplete = |why| Error::Incomplete(redactor.summary(why));
        let Some(ending) = &self.ending else {
            return Err(Fault::transport(incomplete("the stream ended early")));
        };
        Err(match ending {
            Ending::Finished => return Ok(Stop::Finished),
            Ending::OutputCap => return Ok(Stop::OutputCap),
            Ending::ContextFull => Error::ContextOverflow("the reply filled it".into()).into(),
            Ending::Declined(why) => Error::Declined(redactor.summary(why)).into(),
            Ending::Stopped(why) => incomplete(why).into(),
            Ending::Garbled(why) | Ending::Broken(why) => Fault::transport(incomplete(why)),
            Ending::Failed(error) => Fault::in_reply(error, redactor),
        })
    }

    /// Takes in a last event that says how the reply ended.
    pub(super) fn end(&mut self, ending: Ending) {
        self.ending = Some(ending);
        self.closed = true;
    }

    /// Takes in a stream's closing mark. Proxies also add one to a stream that broke off, so with
    /// no reason for the end, only a final count shows that the reply is whole.
    pub(super) fn close(&mut self) {
        if self.usage.is_some() {
            self.ending.get_or_insert(Ending::Finished);
        }
        self.closed = true;
    }

    pub(super) fn push(&mut self, item: Value) {
        let next = self.items.last_key_value().map_or(0, |(last, _)| last.saturating_add(1));
        self.items.insert(next, item);
    }
}

fn error_in(event: &Value) -> Option<&Value> {
    let nested = [&event["error"], &event["response"]["error"]];
    let nested = nested.into_iter().find(|error| !error.is_null());
    nested.or((event["type"] == "error").then_some(event))
}
