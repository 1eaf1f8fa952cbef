//! Another maker's agent, run whole inside the sandbox. Its only model is the gateway's.

mod process;
mod progress;

use std::{collections::BTreeMap, sync::Arc};

use patchlock_gateway::{Gateway, Server};
use patchlock_protocol::{
    ApiKey, Failure, Job, ModelChoice, Outcome, Provider, Wire, adapter::Adapter,
};
use patchlock_sandbox::Client;

use self::{
    process::{Ended, Launch},
    progress::Progress,
};
use crate::reporter::Reporter;

const MAX_COMPLAINT_BYTES: usize = 2048;

pub struct Outside {
    name: String,
    adapter: Adapter,
    task: String,
    gateway: Arc<Gateway>,
    server: Server,
    sandbox: Client,
    reporter: Reporter,
    last_answer: String,
}

impl Outside {
    pub fn new(
        job: &Job,
        task: String,
        key: Option<ApiKey>,
        sandbox: Client,
        reporter: Reporter,
    ) -> Result<Self, Failure> {
        let name = job.agent.clone();
        let adapter = Adapter::named(&name, &job.adapters)?;
        if job.extensions.tools.is_some() {
            return Err(Failure::usage(format!(
                "the role limits the tools, and {name} brings its own; \
                 use --agent builtin, or a role without `tools`"
            )));
        }
        if !job.extensions.mcp.is_empty() || !job.extensions.hooks.is_empty() {
            reporter.notice(format!("MCP servers and hooks extend the built-in agent, not {name}"));
        }
        let choice =
            ModelChoice { wire: Some(wire(&name, &adapter, &job.model)?), ..job.model.clone() };
        let gateway = reporter.gateway(&choice, key)?;
        let server = Server::new(Arc::clone(&gateway), adapter.substitute_model)?;
        Ok(Self {
            name,
            adapter,
            task,
            gateway,
            server,
            sandbox,
            reporter,
            last_answer: String::new(),
        })
    }

    /// Each round is a new process, which is told what became of the last.
    pub async fn work(&mut self, feedback: Option<String>) -> Result<String, Failure> {
        let task = match feedback {
            Some(feedback) => format!(
                "{}\n\n# Your reply after an earlier attempt\n{}\n\n# What to do now\n{feedback}",
                self.task, self.last_answer
            ),
            None => self.task.clone(),
        };
        let listener = self.sandbox.listen().map_err(Failure::internal)?;
        let port = listener.local_addr().map_err(Failure::internal)?.port();
        let launch = self.launch(port);
        let mut progress = Progress::new(&self.adapter.events, &self.reporter);
        let running = launch.run(&self.sandbox, &task, |line| progress.read(line));
        let Ended { code, errors } = self.server.serve(listener, running).await?;

        let (answer, complaint) = progress.finish();
        // Whatever the program says, a last reply that broke off leaves its work unfinished.
        let cause = self.server.latest_failure();
        let failed = code != 0 || complaint.is_some();
        if let Some(cause) = cause.filter(|cause| failed || cause.outcome == Outcome::Incomplete) {
            return Err(cause);
        }
        if failed {
            let said = complaint.map_or(errors, String::into_bytes);
            let said = self.reporter.excerpt(said, MAX_COMPLAINT_BYTES);
            let message = format!("{} failed with status {code}: {}", self.name, said.trim());
            return Err(Failure::new(Outcome::AgentFailed, message.trim_end_matches([':', ' '])));
        }
        self.last_answer.clone_from(&answer);
        Ok(answer)
    }

    fn launch(&self, port: u16) -> Launch {
        let Adapter { program, install, args, env, files, protocol_names, .. } = &self.adapter;
        let wire = self.gateway.wire();
        let protocol = protocol_names.get(&wire).map_or(wire.name(), String::as_str);
        let values = [
            ("{url}", format!("http://127.0.0.1:{port}")),
            ("{token}", self.server.token().to_owned()),
            ("{protocol}", protocol.to_owned()),
            ("{context}", self.gateway.context_tokens().to_string()),
            ("{model}", self.gateway.model_id().to_owned()),
        ];
        let fill = |text: &String| {
            values.iter().fold(text.clone(), |text, (name, value)| text.replace(name, value))
        };
        let fill_each = |named: &BTreeMap<String, String>| {
            named.iter().map(|(name, text)| (name.clone(), fill(text))).collect()
        };
        Launch {
            argv: std::iter::once(program.clone()).chain(args.iter().map(fill)).collect(),
            env: fill_each(env),
            files: fill_each(files),
            install: install.clone(),
        }
    }
}

/// The gateway translates nothing, so the agent and the provider need a protocol in common.
fn wire(name: &str, adapter: &Adapter, choice: &ModelChoice) -> Result<Wire, Failure> {
    let usual = choice.provider.wire();
    let Some(&preferred) = adapter.protocols.first() else {
        return Ok(choice.wire.unwrap_or(usual));
    };
    let wire = choice.wire.unwrap_or(match choice.provider {
        // Meta serves every protocol but Google's.
        Provider::Meta if preferred != Wire::Gemini => preferred,
        _ if choice.base_url.is_some() && !adapter.protocols.contains(&usual) => preferred,
        _ => usual,
    });
    if adapter.protocols.contains(&wire) {
        return Ok(wire);
    }
    Err(Failure::usage(format!(
        "{name} does not speak the {} protocol; choose a --provider or --protocol that offers {}",
        wire.name(),
        preferred.name(),
    )))
}
