//! A run as it happens: a live line on a terminal, plain lines in a pipe, JSON for programs.

use std::{
    io::{IsTerminal, Write},
    sync::{Arc, Mutex},
    time::Duration,
};

use anstyle::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressStyle};
use patchlock_launcher::Observer;
use patchlock_protocol::{CheckResult, Event, Micros, Printable};

use crate::{console::print_json, flags::Output};

/// Clears the live line when dropped.
pub struct Progress {
    output: Output,
    live: Option<ProgressBar>,
}

impl Progress {
    pub fn new(output: Output) -> Self {
        let live = (output != Output::Jsonl && std::io::stderr().is_terminal()).then(|| {
            let style = ProgressStyle::with_template("{spinner:.cyan} {prefix}  {elapsed}  {msg}");
            let line = ProgressBar::new_spinner().with_style(style.expect("a fixed template"));
            line.set_prefix("starting");
            line.enable_steady_tick(Duration::from_millis(100));
            line
        });
        Self { output, live }
    }

    pub fn observer(&self) -> Observer {
        let (output, live, spent) = (self.output, self.live.clone(), Mutex::new(Micros::ZERO));
        Arc::new(move |event| match (&live, event) {
            _ if output == Output::Jsonl => print_json(event),
            (_, Event::Task { .. }) => {}
            (Some(line), Event::Step { step }) => line.set_prefix(step.to_string()),
            (Some(line), Event::ModelRequest { cost_micros, .. }) => {
                let mut spent = spent.lock().unwrap();
                *spent = *spent + *cost_micros;
                line.set_message(format!("{spent} spent"));
            }
            (Some(line), _) => line.suspend(|| print_event(event)),
            (None, _) => print_event(event),
        })
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some(line) = &self.live {
            line.finish_and_clear();
        }
    }
}

fn print_event(event: &Event) {
    let style = match event {
        Event::Gate { withheld: None, .. } | Event::Check(CheckResult { passed: true, .. }) => {
            AnsiColor::Green.on_default()
        }
        Event::Gate { .. } | Event::Check(_) => AnsiColor::Red.on_default(),
        Event::Notice { .. }
        | Event::Retry { .. }
        | Event::Refusal { .. }
        | Event::Host { refused: Some(_), .. } => AnsiColor::Yellow.on_default(),
        _ => Style::new().dimmed(),
    };
    let line = format!("{style}{}{style:#}\n", Printable(event));
    anstream::stderr().write_all(line.as_bytes()).ok();
}
