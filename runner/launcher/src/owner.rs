//! The one owner of every child: the stop latch, and the clock that ends a run's processes.

use std::{
    sync::{
        Arc, Condvar, LazyLock, Mutex, MutexGuard,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
    thread,
    time::{Duration, Instant},
};

use patchlock_protocol::{Failure, Outcome};
use signal_hook::consts::{SIGINT, SIGKILL, SIGTERM};

/// Between the forwarded signal and the kill.
const GRACE: Duration = Duration::from_secs(5);
/// After this the launcher exits wherever it is. Its children die with it.
const LAST_RESORT: Duration = Duration::from_millis(6500);

static UNOWNED: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| Arc::new(AtomicBool::new(true)));

/// Why a run ended with nothing published.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Abort {
    #[error("stopped by signal {0}; nothing was published")]
    Stopped(i32),
    #[error(transparent)]
    Failed(#[from] Failure),
}

impl Abort {
    pub fn exit_code(&self) -> u8 {
        match self {
            Self::Stopped(signal) => 128 + *signal as u8,
            Self::Failed(failure) => failure.outcome.exit_code(),
        }
    }
}

type Forward = Box<dyn Fn(i32) + Send>;

#[derive(Default)]
struct State {
    next_id: u64,
    /// The runs under way.
    runs: Vec<u64>,
    members: Vec<Enrolled>,
}

struct Enrolled {
    id: u64,
    run: u64,
    forward: Forward,
}

#[derive(Clone, Default)]
pub struct Owner {
    /// The signal that stopped the launcher, written by the handler itself; zero until then.
    latch: Arc<AtomicUsize>,
    shared: Arc<(Mutex<State>, Condvar)>,
}

impl Owner {
    /// Has SIGINT and SIGTERM end the process at once until there is an owner, and so a child.
    /// Their default would not do: a shell starts a background job with SIGINT ignored.
    pub(crate) fn await_installation() -> Result<(), Failure> {
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register_conditional_shutdown(signal, 128 + signal, UNOWNED.clone())
                .map_err(Failure::internal)?;
        }
        Ok(())
    }

    /// Takes over SIGINT and SIGTERM.
    pub fn install() -> Result<Self, Failure> {
        let owner = Self::default();
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register_usize(signal, owner.latch.clone(), signal as usize)
                .map_err(Failure::internal)?;
        }
        let mut signals =
            signal_hook::iterator::Signals::new([SIGINT, SIGTERM]).map_err(Failure::internal)?;
        UNOWNED.store(false, Ordering::SeqCst);
        let listener = owner.clone();
        thread::spawn(move || {
            let Some(signal) = signals.forever().next() else { return };
            // Under the lock, so that no clock is between its look at the latch and its sleep.
            drop(listener.state());
            listener.shared.1.notify_all();
            thread::sleep(LAST_RESORT);
            signal_hook::low_level::exit(128 + signal);
        });
        Ok(owner)
    }

    /// Fails once the launcher has been told to stop.
    pub fn proceed(&self) -> Result<(), Abort> {
        match self.latch.load(Ordering::SeqCst) {
            0 => Ok(()),
            signal => Err(Abort::Stopped(signal as i32)),
        }
    }

    /// Starts the clock of one run.
    pub(crate) fn watch(&self, timeout: Duration) -> Watch {
        let mut state = self.state();
        let run = state.new_id();
        state.runs.push(run);
        let (owner, started) = (self.clone(), Instant::now());
        thread::spawn(move || owner.end_when_due(run, timeout));
        Watch { owner: self.clone(), run, started, timeout }
    }

    fn end_when_due(&self, run: u64, timeout: Duration) {
        let changed = &self.shared.1;
        let under_way = |state: &mut State| state.runs.contains(&run);
        let undisturbed = |state: &mut State| under_way(state) && self.proceed().is_ok();

        let (state, _) = changed.wait_timeout_while(self.state(), timeout, undisturbed).unwrap();
        state.signal(run, if let Err(Abort::Stopped(s)) = self.proceed() { s } else { SIGTERM });
        let (state, _) = changed.wait_timeout_while(state, GRACE, under_way).unwrap();
        state.signal(run, SIGKILL);
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.shared.0.lock().unwrap()
    }
}

impl State {
    fn new_id(&mut self) -> u64 {
        self.next_id += 1;
        self.next_id
    }

    fn signal(&self, run: u64, signal: i32) {
        for member in self.members.iter().filter(|member| member.run == run) {
            (member.forward)(signal);
        }
    }
}

/// One run's share of the owner.
pub(crate) struct Watch {
    owner: Owner,
    run: u64,
    started: Instant,
    timeout: Duration,
}

impl Watch {
    /// Fails once the launcher has been told to stop, or the run's time is up.
    pub fn proceed(&self) -> Result<(), Abort> {
        self.owner.proceed()?;
        if self.started.elapsed() < self.timeout {
            return Ok(());
        }
        let limit = humantime::format_duration(self.timeout);
        let message = format!("the run reached its time limit of {limit}; raise --timeout");
        Err(Failure::new(Outcome::Timeout, message).into())
    }

    /// Has signals forwarded to a child for as long as the result lives. Fails if the run is
    /// already ending, since the child would miss its signal: the caller then drops the child.
    pub fn enrol(&self, forward: impl Fn(i32) + Send + 'static) -> Result<Member, Abort> {
        let mut state = self.owner.state();
        self.proceed()?;
        let id = state.new_id();
        state.members.push(Enrolled { id, run: self.run, forward: Box::new(forward) });
        Ok(Member { owner: self.owner.clone(), id })
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.owner.state().runs.retain(|&run| run != self.run);
        self.owner.shared.1.notify_all();
    }
}

pub(crate) struct Member {
    owner: Owner,
    id: u64,
}

impl Drop for Member {
    fn drop(&mut self) {
        self.owner.state().members.retain(|member| member.id != self.id);
    }
}
