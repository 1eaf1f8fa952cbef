//! The user's commands before and after a tool call. They can refuse or comment, and no more.

use std::sync::Arc;

use patchlock_protocol::extension::{Hook, When};
use serde_json::{Value, json};

use super::{Fault, Output, grants::covers, workspace::Workspace};

const DEFAULT_TIMEOUT_SECONDS: u32 = 30;
const MAX_INPUT_BYTES: usize = 1024 * 1024;
const MAX_OUTPUT_BYTES: usize = 4 * 1024;

pub struct Hooks(pub Vec<Hook>);

impl Hooks {
    pub fn watch(&self, tool: &str) -> bool {
        self.0.iter().any(|hook| covers(hook.tools.as_ref(), tool))
    }

    /// A hook that crashes, hangs or cannot be shown the whole call refuses it too.
    pub async fn before(
        &self,
        workspace: &Arc<Workspace>,
        tool: &str,
        input: &Value,
    ) -> Result<(), Fault> {
        for hook in self.due(When::Before, tool) {
            let call = json!({"when": When::Before, "tool": tool, "input": input});
            let verdict = run(workspace, hook, &call).await?;
            if !verdict.ok {
                workspace.reporter.notice(format!("a hook refused a call of {tool}"));
                let refusal = format!("The maintainer's hook refused this call:\n{}", verdict.text);
                return Err(refusal.into());
            }
        }
        Ok(())
    }

    pub async fn after(
        &self,
        workspace: &Arc<Workspace>,
        tool: &str,
        input: &Value,
        mut output: Output,
    ) -> Result<Output, Fault> {
        let mut comments = String::new();
        for hook in self.due(When::After, tool) {
            let call = json!({
                "when": When::After, "tool": tool, "input": input,
                "ok": output.ok, "output": output.text,
            });
            let comment = run(workspace, hook, &call).await?.text;
            if !comment.trim().is_empty() {
                comments += &format!("\n\nThe maintainer's hook says:\n{comment}");
            }
        }
        output.text += &comments;
        Ok(output)
    }

    fn due<'a>(&'a self, when: When, tool: &str) -> Vec<&'a Hook> {
        self.0
            .iter()
            .filter(|hook| hook.when == when && covers(hook.tools.as_ref(), tool))
            .collect()
    }
}

async fn run(workspace: &Arc<Workspace>, hook: &Hook, call: &Value) -> Result<Output, Fault> {
    let input = format!("{call}\n");
    if input.len() > MAX_INPUT_BYTES {
        return Ok(workspace.output("[a hook reads at most 1 MiB; make smaller calls]").failed());
    }
    let command = hook.command.clone();
    let seconds = hook.timeout_seconds.map_or(DEFAULT_TIMEOUT_SECONDS, |limit| limit.get().into());
    workspace
        .blocking(move |inside| {
            inside.command(command, input.as_bytes(), seconds, MAX_OUTPUT_BYTES)
        })
        .await
}
