//! A budget that several runs draw on at once, and that can outlive the process.

use std::{
    fs::File,
    io::{self, Write},
    path::Path,
    sync::{Condvar, Mutex},
    time::{Duration, Instant},
};

use patchlock_protocol::{Failure, Limit, Micros, Outcome};

use crate::owner::{Abort, Watch};

/// How often a waiting run looks at the stop latch.
const GLANCE: Duration = Duration::from_millis(50);

/// The amount that a request may cost, or why it may not be sent.
pub(super) type Decision = Result<Micros, Limit>;

pub struct Purse {
    budget: Micros,
    state: Mutex<State>,
    settled: Condvar,
}

#[derive(Default)]
struct State {
    spent: Micros,
    held: Micros,
    ran_out: bool,
    paused_until: Option<Instant>,
    /// A line for each change: all that is spent or held, in micro-dollars.
    record: Option<File>,
}

impl Purse {
    pub fn new(budget: Micros) -> Self {
        Self { budget, state: Mutex::default(), settled: Condvar::new() }
    }

    /// Continues the record at `path`. What was held when its writer died counts as spent.
    pub fn recorded(budget: Micros, path: &Path) -> io::Result<Self> {
        let (spent, whole_bytes) = last_line(path)?;
        let record = File::options().create(true).append(true).open(path)?;
        record.set_len(whole_bytes)?;
        let state = State { spent, record: Some(record), ..State::default() };
        Ok(Self { state: Mutex::new(state), ..Self::new(budget) })
    }

    /// What the record at `path` says was spent. Nothing, if there is no record.
    pub fn read_record(path: &Path) -> io::Result<Micros> {
        Ok(last_line(path)?.0)
    }

    pub fn budget(&self) -> Micros {
        self.budget
    }

    /// Without what is held for requests that are under way.
    pub fn spent(&self) -> Micros {
        self.state.lock().unwrap().spent
    }

    /// Whether a request has been refused for want of money.
    pub fn ran_out(&self) -> bool {
        self.state.lock().unwrap().ran_out
    }

    /// All that is spent or held.
    pub fn committed(&self) -> Micros {
        self.state.lock().unwrap().committed()
    }

    pub(super) fn try_reserve(&self, amount: Micros) -> Result<bool, Failure> {
        let mut state = self.state.lock().unwrap();
        let fits = !state.is_paused() && amount <= self.budget - state.committed();
        if fits {
            state.hold(amount)?;
        }
        Ok(fits)
    }

    /// Grants less than `most` only when no other request could still give money back.
    pub(super) fn reserve(
        &self,
        least: Micros,
        most: Micros,
        watch: &Watch,
    ) -> Result<Decision, Abort> {
        let mut state = self.state.lock().unwrap();
        loop {
            let left = self.budget - state.committed();
            if state.held == Micros::ZERO && left < least {
                state.ran_out = true;
                return Ok(Err(Limit::Budget { budget: self.budget, left, needed: least }));
            }
            if !state.is_paused() && (most <= left || state.held == Micros::ZERO) {
                state.hold(most.min(left))?;
                return Ok(Ok(most.min(left)));
            }
            watch.proceed()?;
            state = self.settled.wait_timeout(state, GLANCE).unwrap().0;
        }
    }

    pub(super) fn settle(&self, reserved: Micros, cost: Micros) -> Result<(), Failure> {
        let mut state = self.state.lock().unwrap();
        state.held = state.held - reserved;
        state.spent = state.spent + cost;
        self.settled.notify_all();
        state.write(state.committed())
    }

    pub(super) fn pause(&self, wait: Duration) {
        let mut state = self.state.lock().unwrap();
        state.paused_until = state.paused_until.max(Instant::now().checked_add(wait));
    }
}

impl State {
    fn committed(&self) -> Micros {
        self.spent + self.held
    }

    fn is_paused(&self) -> bool {
        self.paused_until.is_some_and(|until| Instant::now() < until)
    }

    fn hold(&mut self, amount: Micros) -> Result<(), Failure> {
        self.write(self.committed() + amount)?;
        self.held = self.held + amount;
        Ok(())
    }

    fn write(&self, committed: Micros) -> Result<(), Failure> {
        let Some(mut record) = self.record.as_ref() else { return Ok(()) };
        let written = record.write_all(format!("{}\n", committed.0).as_bytes());
        written.and_then(|()| record.sync_data()).map_err(|error| {
            Failure::new(Outcome::Accounting, format!("cannot record the spending: {error}"))
        })
    }
}

/// The last whole line's amount, and where that line ends. One cut short was never acted on.
fn last_line(path: &Path) -> io::Result<(Micros, u64)> {
    let text = if path.try_exists()? { std::fs::read_to_string(path)? } else { String::new() };
    let whole = &text[..text.rfind('\n').map_or(0, |end| end + 1)];
    let amount = whole.lines().next_back().unwrap_or("0").parse().map_err(io::Error::other)?;
    Ok((Micros(amount), whole.len() as u64))
}
