//! The conversation so far, kept within the model's context window.

use std::sync::Arc;

use patchlock_gateway::{Conversation, Error, Gateway, Reply, ToolSpec, Turn};

use crate::{reporter::Reporter, untrusted};

const SYSTEM: &str = include_str!("../prompts/system.md");
const SUMMARY: &str = include_str!("../prompts/summary.md");
/// Low, so that the estimate of what the provider has not counted yet errs on the large side.
const BYTES_PER_TOKEN: usize = 3;
/// In less, the prompt and the tools leave no room to work.
const SMALLEST_WINDOW: usize = 3000;

pub struct History {
    gateway: Arc<Gateway>,
    tools: Vec<ToolSpec>,
    conversation: Conversation,
    task: String,
    /// What was wrong with the last attempt. Like the task, it survives compaction word for word.
    feedback: Option<String>,
    reporter: Reporter,
    window: usize,
    /// Tokens: the provider's last count, and an estimate of what was added since.
    filled: usize,
    /// Estimated tokens since the task or the last summary: what compaction could free.
    work: usize,
}

impl History {
    pub fn new(task: String, gateway: Arc<Gateway>, reporter: Reporter) -> Self {
        Self {
            window: usize::try_from(gateway.context_tokens()).unwrap_or(usize::MAX),
            conversation: Conversation::new(&gateway, "", &[]),
            gateway,
            tools: Vec::new(),
            task,
            feedback: None,
            reporter,
            filled: 0,
            work: 0,
        }
    }

    /// The most bytes of one tool result: a sixth of a small window.
    pub fn result_limit(&self) -> usize {
        (self.window / 6 * BYTES_PER_TOKEN).clamp(2 * 1024, 32 * 1024)
    }

    /// The first call fixes the tools for the whole run, so that providers' caches keep hitting.
    pub fn begin(&mut self, tools: Vec<ToolSpec>) {
        if self.conversation.turns().is_empty() {
            self.tools = tools;
            self.restart(self.task.clone());
        }
    }

    pub fn give_feedback(&mut self, feedback: String) {
        self.push(Turn::User(feedback.clone()));
        self.feedback = Some(feedback);
    }

    pub fn push(&mut self, turn: Turn) {
        let tokens = pieces(&turn).iter().map(|(_, text)| estimate(text)).sum::<usize>();
        self.work += tokens;
        self.filled = self.filled.saturating_add(tokens);
        if let Turn::Assistant(reply) = &turn {
            let counted = reply.context_tokens().and_then(|tokens| usize::try_from(tokens).ok());
            self.filled = counted.filter(|&tokens| tokens > 0).unwrap_or(self.filled);
            // Providers refuse a conversation with an empty message in it.
            if reply.is_empty() {
                return;
            }
        }
        self.reporter.transcribe(&turn);
        self.conversation.push(turn);
    }

    pub async fn ask(&mut self) -> Result<Reply, Error> {
        // A task that nearly fills the window by itself is not summarised again at every turn.
        if self.filled > self.window / 5 * 4 && self.work > self.window / 10 {
            self.compact().await?;
        }
        match self.conversation.ask().await {
            Err(Error::ContextOverflow(_)) if self.work > 0 => {
                // The window is smaller than we were told.
                self.window = self.window.min(SMALLEST_WINDOW.max(self.filled / 4 * 3));
                self.compact().await?;
                self.conversation.ask().await
            }
            answered => answered,
        }
    }

    fn restart(&mut self, opening: String) {
        let specs = serde_json::to_string(&self.tools).expect("tools have only text keys");
        self.filled = estimate(SYSTEM) + estimate(&specs);
        self.conversation = Conversation::new(&self.gateway, SYSTEM, &self.tools);
        self.push(Turn::User(opening));
        self.work = 0;
    }

    /// Starts again from the task, notes on the work so far, and its last steps word for word.
    /// The notes are written from a bounded log, which fits even if the conversation does not.
    async fn compact(&mut self) -> Result<(), Error> {
        self.reporter.notice("the context is nearly full, so the work so far is summarised".into());
        let room = self.window.saturating_sub(estimate(&self.task)).saturating_mul(BYTES_PER_TOKEN);
        let mut request = Conversation::new(&self.gateway, SUMMARY, &[]);
        let log = self.log(usize::MAX, room / 2);
        request.push(Turn::User(format!("{}\n\n# Log\n{log}", self.task)));
        let notes = request.ask().await?.text;
        let mut opening = format!(
            "{}\n\n# Your notes on the work so far\n{}\n\n# Your last steps\n{}",
            self.task,
            self.reporter.excerpt(notes, room / 6),
            self.log(2, (room / 4).min(2 * self.result_limit())),
        );
        if let Some(feedback) = &self.feedback {
            let feedback = self.reporter.excerpt(feedback, room / 8);
            opening += &format!("\n\n# The feedback that you are working on\n{feedback}");
        }
        self.restart(opening);
        Ok(())
    }

    /// The last `turns` turns as text. Long pieces are shortened before any is left out.
    fn log(&self, turns: usize, max_bytes: usize) -> String {
        let earlier = self.conversation.turns().len().saturating_sub(turns);
        let mut pieces: Vec<_> =
            self.conversation.turns()[earlier..].iter().flat_map(pieces).collect();
        // The task is given beside the log.
        if let (0, Some((_, opening))) = (earlier, pieces.first_mut()) {
            *opening = &opening[self.task.len()..];
        }
        let limit = fair_share(pieces.iter().map(|(_, text)| text.len()).collect(), max_bytes);
        let log: Vec<_> = (pieces.iter().filter(|(_, text)| !text.is_empty()))
            .map(|(label, text)| format!("[{label}] {}", self.reporter.excerpt(text, limit)))
            .collect();
        // A cut may have removed a marker, so the whole of it is marked.
        untrusted::mark("log", &self.reporter.excerpt(log.join("\n"), max_bytes))
    }
}

fn estimate(text: &str) -> usize {
    text.len().div_ceil(BYTES_PER_TOKEN)
}

/// A turn's texts, each with a label.
fn pieces(turn: &Turn) -> Vec<(&str, &str)> {
    match turn {
        Turn::User(text) => vec![("told", text)],
        Turn::Assistant(reply) => {
            let calls = reply.calls.iter().map(|call| (&*call.name, &*call.arguments));
            [("said", &*reply.text)].into_iter().chain(calls).collect()
        }
        Turn::Results(results) => results.iter().map(|result| ("got", &*result.output)).collect(),
    }
}

/// The longest that a piece may be, for all to fit in about `room` bytes with their labels.
fn fair_share(mut lengths: Vec<usize>, room: usize) -> usize {
    const LEAST_USEFUL: usize = 200;
    let mut left = room / 10 * 9;
    lengths.sort_unstable();
    for (index, &length) in lengths.iter().enumerate() {
        let share = left / (lengths.len() - index);
        if length > share {
            return share.max(LEAST_USEFUL);
        }
        left -= length;
    }
    room
}
