//! The `exec` child: one job, then a round of work each time that the launcher asks.

use std::sync::Arc;

use patchlock_protocol::{ApiKey, Failure, FromAgent, Job, Outcome, ToAgent};
use patchlock_sandbox::Client;
use tokio::sync::mpsc::{self, UnboundedReceiver};

use crate::{
    answer::AnswerSchema, builtin::Builtin, link::Link, outside::Outside, prompt,
    reporter::Reporter,
};

const MAX_ANSWER_REPAIRS: usize = 4;

/// Speaks [`ToAgent`] and [`FromAgent`] on the standard streams, until its input ends.
pub fn serve_launcher(key: Option<ApiKey>) -> Result<(), Failure> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(Failure::internal)?;
    let link = Arc::new(Link::default());
    let (sender, orders) = mpsc::unbounded_channel();
    let worker_link = Arc::clone(&link);
    runtime.spawn(async move {
        if let Err(failure) = obey(key, &worker_link, orders).await {
            worker_link.send(&FromAgent::Failed(failure));
        }
    });
    // The end of the input abandons any work in hand.
    let listened = runtime.block_on(link.listen(&sender));
    runtime.shutdown_background();
    listened
        .map_err(|error| Failure::usage(format!("exec takes its input from `run` only: {error}")))
}

async fn obey(
    key: Option<ApiKey>,
    link: &Arc<Link>,
    mut orders: UnboundedReceiver<ToAgent>,
) -> Result<(), Failure> {
    let out_of_turn = || Failure::internal("exec was given a message out of turn");
    let Some(order) = orders.recv().await else { return Ok(()) };
    let ToAgent::Job(job) = order else { return Err(out_of_turn()) };
    let mut session = Session::new(&job, key, link)?;
    link.send(&FromAgent::Ready);
    while let Some(order) = orders.recv().await {
        let ToAgent::Work { feedback } = order else { return Err(out_of_turn()) };
        let answer = session.work(feedback).await.map_err(|failure| {
            Failure::new(failure.outcome, session.reporter.scanner.redact_text(&failure.message))
        })?;
        link.send(&FromAgent::Done { answer });
    }
    Ok(())
}

enum Agent {
    Builtin(Box<Builtin>),
    Outside(Box<Outside>),
}

struct Session {
    agent: Agent,
    schema: Option<AnswerSchema>,
    reporter: Reporter,
}

impl Session {
    fn new(job: &Job, key: Option<ApiKey>, link: &Arc<Link>) -> Result<Self, Failure> {
        let reporter = Reporter::new(job, key.as_ref(), Arc::clone(link))?;
        let schema = job.extensions.output_schema.as_ref().map(AnswerSchema::new).transpose()?;
        let sandbox = Client::inherited().map_err(Failure::internal)?;
        let task = prompt::task(job, &reporter);
        let agent = if job.agent == "builtin" {
            let gateway = reporter.gateway(&job.model, key)?;
            Agent::Builtin(Builtin::new(job, task, gateway, sandbox, reporter.clone())?.into())
        } else {
            Agent::Outside(Outside::new(job, task, key, sandbox, reporter.clone())?.into())
        };
        Ok(Self { agent, schema, reporter })
    }

    async fn work(&mut self, feedback: Option<String>) -> Result<String, Failure> {
        if let Agent::Builtin(builtin) = &mut self.agent {
            builtin.enter_new_sandbox().await?;
        }
        let mut feedback = feedback.as_deref().map(prompt::repair);
        for _ in 0..=MAX_ANSWER_REPAIRS {
            let answer = match &mut self.agent {
                Agent::Builtin(builtin) => builtin.work(feedback).await?,
                Agent::Outside(outside) => outside.work(feedback).await?,
            };
            let Some(schema) = &self.schema else {
                return Ok(self.reporter.scanner.redact_text(&answer).into_owned());
            };
            match schema.accept(&answer, &self.reporter) {
                Ok(json) => return Ok(json),
                Err(faults) => feedback = Some(faults),
            }
        }
        Err(Failure::new(
            Outcome::AgentFailed,
            format!(
                "the answer does not satisfy --output-schema after {MAX_ANSWER_REPAIRS} repairs; \
                 simplify the schema, or use a stronger model"
            ),
        ))
    }
}
