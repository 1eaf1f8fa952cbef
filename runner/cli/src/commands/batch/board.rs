//! A batch as it runs: a live table on a terminal, and a line for each pair that ends.

use std::{
    fmt,
    io::IsTerminal,
    sync::{
        Arc, Mutex,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    time::Duration,
};

use indicatif::{
    HumanDuration, MultiProgress, ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressState,
    ProgressStyle,
};
use patchlock_batch::{Pair, Plan, Row, Watcher};
use patchlock_launcher::{Observer, Purse};
use patchlock_protocol::{Event, Micros, Printable};

use crate::{
    console::{print_json, remark},
    flags::Output,
};

const TICK: Duration = Duration::from_millis(200);

pub struct Board {
    output: Output,
    table: MultiProgress,
    total: ProgressBar,
    /// Pairs that an earlier process finished say nothing about the time that is left.
    ran: Arc<AtomicU32>,
    /// Keeps the lines in the order of their numbers.
    finished: Mutex<u64>,
}

impl Board {
    pub fn new(plan: &Plan, purse: Arc<Purse>, output: Output) -> Self {
        let table = MultiProgress::new();
        if output == Output::Jsonl || !std::io::stderr().is_terminal() {
            table.set_draw_target(ProgressDrawTarget::hidden());
        }
        let spend = move |_: &ProgressState, line: &mut dyn fmt::Write| {
            if purse.budget() > Micros::ZERO {
                write!(line, "{} of {}  ", purse.spent(), purse.budget()).ok();
            }
        };
        let ran = Arc::new(AtomicU32::new(0));
        let (ran_so_far, pairs) = (ran.clone(), plan.pairs.len() as u64);
        let left = move |state: &ProgressState, line: &mut dyn fmt::Write| {
            if let Some(each) = state.elapsed().checked_div(ran_so_far.load(Relaxed)) {
                let left = HumanDuration(each * (pairs - state.pos()) as u32);
                write!(line, ", about {left:#} left").ok();
            }
        };
        let style = style("{bar:20.cyan} {pos}/{len} pairs  {spend}{elapsed} gone{left}");
        let style = style.with_key("spend", spend).with_key("left", left);
        let total = add_line(&table, ProgressBar::new(pairs), style);
        Self { output, table, total, ran, finished: Mutex::new(0) }
    }
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("a fixed template")
}

/// The line leaves the table when it is dropped.
fn add_line(table: &MultiProgress, line: ProgressBar, style: ProgressStyle) -> ProgressBar {
    let line = table.add(line.with_style(style).with_finish(ProgressFinish::AndClear));
    if !table.is_hidden() {
        line.enable_steady_tick(TICK);
    }
    line
}

impl Watcher for Board {
    fn started(&self, pair: &Pair) -> Observer {
        if self.table.is_hidden() {
            return Arc::new(|_| {});
        }
        let style = style("{spinner:.cyan} {prefix:36!} {elapsed:>4}  {wide_msg}");
        let line = ProgressBar::no_length().with_prefix(format!("{}/{}", pair.task.id, pair.name));
        let (line, spent) = (add_line(&self.table, line, style), Mutex::new(Micros::ZERO));
        Arc::new(move |event| {
            let mut spent = spent.lock().unwrap();
            if let Event::ModelRequest { cost_micros, .. } = event {
                *spent = *spent + *cost_micros;
            }
            line.set_message(format!("{spent:>9}  {}", Printable(event)).replace('\n', " "));
        })
    }

    fn finished(&self, row: &Row, resumed: bool) {
        let mut finished = self.finished.lock().unwrap();
        *finished += 1;
        self.total.set_position(*finished);
        self.ran.fetch_add(u32::from(!resumed), Relaxed);
        if self.output == Output::Jsonl {
            let mut fields = serde_json::json!(row);
            fields["event"] = "pair".into();
            return print_json(&fields);
        }
        let Row { task, name, .. } = row;
        let of = self.total.length().unwrap_or_default();
        let earlier = if resumed { " (earlier)" } else { "" };
        let note = row.note.as_ref().map(|note| format!(": {note}")).unwrap_or_default();
        let line = format!("[{finished}/{of}] {task}/{name} {}{earlier}{note}", row.word());
        self.table.suspend(|| remark(line));
    }
}
