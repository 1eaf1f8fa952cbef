//! The built-in agent: ask the model, run its calls, and go on until it answers.

mod history;
mod repetition;

use std::sync::Arc;

use history::History;
use patchlock_gateway::{Error, Gateway, Reply, Stop, ToolResult, Turn};
use patchlock_protocol::{Failure, Job, Mode, Outcome};
use patchlock_sandbox::Client;
use repetition::{Repetition, Verdict};

use crate::{reporter::Reporter, tools::Toolbox};

/// How many replies in a row may be cut off or empty before the run fails.
const MAX_INCOMPLETE: u32 = 3;
const CUT_OFF: &str = "Your reply reached the output limit and was cut off, so none of it took \
    effect. Go on in smaller steps.";
const EMPTY: &str = "Your reply was empty. Go on, or give your final reply.";
const REPEATING: &str = "\n\n[You are repeating the same calls with the same results. Try \
    something else or give your final reply, or the run will be stopped.]";

pub struct Builtin {
    toolbox: Toolbox,
    history: History,
    /// A patch can speak for itself; a review or a question needs words.
    needs_words: bool,
}

impl Builtin {
    pub fn new(
        job: &Job,
        task: String,
        gateway: Arc<Gateway>,
        sandbox: Client,
        reporter: Reporter,
    ) -> Result<Self, Failure> {
        let history = History::new(task, gateway, reporter.clone());
        let toolbox = Toolbox::new(job, sandbox, reporter, history.result_limit())?;
        Ok(Self { toolbox, history, needs_words: job.mode != Mode::Fix })
    }

    /// Each round of work has a sandbox of its own, in which nothing runs yet.
    pub async fn enter_new_sandbox(&mut self) -> Result<(), Failure> {
        self.toolbox.connect().await?;
        self.history.begin(self.toolbox.specs());
        Ok(())
    }

    pub async fn work(&mut self, feedback: Option<String>) -> Result<String, Failure> {
        if let Some(feedback) = feedback {
            self.history.give_feedback(feedback);
        }
        let mut repetition = Repetition::default();
        loop {
            let reply = self.whole_reply().await?;
            if reply.calls.is_empty() {
                let answer = reply.text.trim().to_owned();
                self.history.push(Turn::Assistant(reply));
                return Ok(answer);
            }
            let ran = self.toolbox.run(&reply.calls).await?;
            let digest = ran.iter().map(|call| call.digest.as_str()).collect();
            let mut results: Vec<_> = ran.into_iter().map(|call| call.result).collect();
            match (repetition.observe(digest), results.last_mut()) {
                (Verdict::Stuck, _) => return Err(stuck()),
                (Verdict::Repeating, Some(last)) => last.output.push_str(REPEATING),
                _ => {}
            }
            self.history.push(Turn::Assistant(reply));
            self.history.push(Turn::Results(results));
        }
    }

    /// A reply that can be acted on. No call of one that was cut off is run.
    async fn whole_reply(&mut self) -> Result<Reply, Error> {
        for _ in 0..MAX_INCOMPLETE {
            let reply = self.history.ask().await?;
            let advice = match reply.stop {
                Stop::OutputCap => CUT_OFF,
                Stop::Finished if reply.is_empty() && self.needs_words => EMPTY,
                Stop::Finished => return Ok(reply),
            };
            let refusals: Vec<_> = (reply.calls.iter())
                .map(|call| ToolResult {
                    call_id: call.id.clone(),
                    output: advice.to_owned(),
                    is_error: true,
                })
                .collect();
            self.history.push(Turn::Assistant(reply));
            self.history.push(match refusals.is_empty() {
                true => Turn::User(advice.to_owned()),
                false => Turn::Results(refusals),
            });
        }
        Err(Error::Incomplete(format!("cut off or empty {MAX_INCOMPLETE} times in a row")))
    }
}

fn stuck() -> Failure {
    Failure::new(
        Outcome::AgentFailed,
        "the agent was stopped in a loop: it repeated the same tool calls with the same results; \
         make the task more specific, or use a stronger model",
    )
}
