//! The action's inputs. A composite action hands them over as `PATCHLOCK_INPUT_<NAME>` variables.

use std::path::PathBuf;

use clap::{ArgAction, CommandFactory, Parser};
use patchlock_launcher::{Approval, Settings};
use patchlock_protocol::Failure;

use crate::runner;

/// Each is described in `action.yml`.
#[derive(Parser)]
#[command(no_binary_name = true, disable_help_flag = true)]
pub struct Inputs {
    #[command(flatten)]
    pub settings: Settings,
    #[arg(long)]
    pub prompt: Option<String>,
    #[arg(long)]
    pub prompt_file: Option<PathBuf>,
    #[arg(long)]
    pub command: Option<String>,
    #[arg(long)]
    pub untrusted_file: Vec<PathBuf>,
    #[arg(long, default_value = "patchlock")]
    pub label: String,
    #[arg(long, value_delimiter = ',')]
    pub allow_bots: Vec<String>,
    #[arg(long)]
    pub task: Option<String>,
    #[arg(long, ignore_case = true, default_value = "own-branch")]
    pub push_to: PushTo,
    #[arg(long = "approval", ignore_case = true)]
    approval_input: Option<Approval>,
    #[arg(long)]
    pub journal_branch: Option<String>,
    #[arg(long)]
    pub bundle: Option<PathBuf>,
    #[arg(long)]
    pub handover: Option<String>,
    #[arg(long)]
    pub artifact_id: Option<u64>,
    #[arg(long)]
    pub tested: Option<String>,
}

#[derive(Clone, Copy, Eq, PartialEq, clap::ValueEnum)]
pub enum PushTo {
    OwnBranch,
    PullRequest,
}

impl Inputs {
    pub fn from_environment() -> Result<Self, Failure> {
        let mut flags = Vec::new();
        for argument in Self::command().get_arguments() {
            let Some(name) = argument.get_long() else { continue };
            let Some(value) = runner::optional(&Self::variable(name)) else { continue };
            let values: Vec<&str> = match argument.get_action() {
                ArgAction::Append => value.lines().filter(|line| !line.trim().is_empty()).collect(),
                _ => vec![&value],
            };
            flags.extend(values.iter().map(|value| format!("--{name}={}", value.trim())));
        }
        let mut inputs = Self::try_parse_from(flags).map_err(|error| {
            let reason = error.to_string().replace("'--", "the input '");
            Failure::usage(reason.trim_start_matches("error: ").trim_end())
        })?;
        inputs.settings.approval = inputs.approval_input;
        Ok(inputs)
    }

    pub fn variable(input: &str) -> String {
        format!("PATCHLOCK_INPUT_{}", input.to_uppercase().replace('-', "_"))
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;
    use serde_json::Value;

    use super::Inputs;

    /// The inputs that `action.yml` uses itself.
    const NOT_HANDED_OVER: [&str; 6] =
        ["step", "api-key", "token", "binary", "download-url", "install-agent"];

    fn action() -> Value {
        serde_saphyr::from_str(include_str!("../../action.yml")).unwrap()
    }

    #[test]
    fn action_yml_offers_every_flag_and_nothing_else() {
        let action = action();
        let steps = action["runs"]["steps"].as_array().unwrap();
        let run = steps.iter().find(|step| step["id"] == "run").unwrap();

        let command = Inputs::command();
        let mut names: Vec<&str> = command.get_arguments().filter_map(|a| a.get_long()).collect();
        for name in &names {
            let value = run["env"][Inputs::variable(name)].as_str().expect(name);
            assert!(value.ends_with(&format!(" inputs.{name} }}}}")), "{value}");
            // A default there would win over `.patchlock.yml`.
            assert_eq!(action["inputs"][name]["default"], Value::Null, "{name}");
        }
        names.extend(NOT_HANDED_OVER);
        names.sort_unstable();
        let mut offered: Vec<&String> = action["inputs"].as_object().unwrap().keys().collect();
        offered.sort_unstable();
        assert_eq!(offered, names);
    }

    #[test]
    fn only_the_step_that_execs_the_launcher_has_the_key() {
        let action = action();
        let mut steps = action["runs"]["steps"].as_array().unwrap().clone();
        steps.retain(|step| step.to_string().contains("inputs.api-key"));
        assert_eq!(steps.len(), 1);
        assert!(steps[0]["run"].as_str().unwrap().contains("exec \"$PATCHLOCK\" github"));
    }
}
