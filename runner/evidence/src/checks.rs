//! Red to green: what a check's runs on the base, on the new tests alone and on the patch say.

use std::fmt;

use patchlock_protocol::{CheckResult, CheckedTree};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Eq, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Judgement {
    pub command: String,
    pub verdict: Verdict,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// The new tests fail without the fix, and pass with it.
    Proven,
    /// It failed on the base, and passes with the patch.
    Fixed,
    /// It failed on the base, and the changes to tests alone make it pass.
    FixedByTests,
    /// The new tests pass without the fix too.
    Unproven,
    /// It passed on the base, and still does.
    StillPassing,
    /// It passed on the base, and fails with the patch.
    Broken,
    /// It fails with the patch, and already failed on the base.
    FailedBefore,
}

/// A judgement for each check that ran on the patch and on something to compare it with.
pub(crate) fn judge(runs: &[CheckResult]) -> Vec<Judgement> {
    let judged = runs.iter().filter(|run| run.on == CheckedTree::Patch).filter_map(|run| {
        let passed = |tree| run_on(runs, &run.command, tree).map(|run| run.passed);
        let verdict = match (passed(CheckedTree::Base), passed(CheckedTree::TestsOnly), run.passed)
        {
            (Some(true), _, false) => Verdict::Broken,
            (Some(false), _, false) => Verdict::FailedBefore,
            (Some(false), Some(true), true) => Verdict::FixedByTests,
            (Some(false), _, true) => Verdict::Fixed,
            (_, Some(false), true) => Verdict::Proven,
            (_, Some(true), true) => Verdict::Unproven,
            (Some(true), None, true) => Verdict::StillPassing,
            (None, None, true) | (None, _, false) => return None,
        };
        Some(Judgement { command: run.command.clone(), verdict })
    });
    judged.collect()
}

pub(crate) fn run_on<'a>(
    runs: &'a [CheckResult],
    command: &str,
    tree: CheckedTree,
) -> Option<&'a CheckResult> {
    runs.iter().rfind(|run| run.command == command && run.on == tree)
}

/// How one run ended, such as "failed with exit code 2".
pub fn ending(run: &CheckResult) -> String {
    match run.exit_code {
        _ if run.passed => "passed".to_owned(),
        Some(code) => format!("failed with exit code {code}"),
        None => "ran out of time".to_owned(),
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Proven => "red to green: the new tests fail without the fix, and pass with it",
            Self::Fixed => "red to green: it failed on the base, and passes with the patch",
            Self::FixedByTests => "it failed on the base, and the test changes alone make it pass",
            Self::Unproven => "the new tests pass without the fix too, so they do not prove it",
            Self::StillPassing => "it passed on the base too",
            Self::Broken => "it passed on the base, so the patch makes it fail",
            Self::FailedBefore => "it already failed on the base",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_combination_of_runs_has_its_verdict() {
        use Verdict::*;
        // Base, tests only, patch: + passed, - failed, . not run.
        for (results, expected) in [
            ("+-+", Some(Proven)),
            (".-+", Some(Proven)),
            ("--+", Some(Fixed)),
            ("-.+", Some(Fixed)),
            ("-++", Some(FixedByTests)),
            ("+++", Some(Unproven)),
            ("+.+", Some(StillPassing)),
            ("+--", Some(Broken)),
            ("---", Some(FailedBefore)),
            ("..+", None),
            ("..-", None),
            ("+..", None),
        ] {
            let trees = [CheckedTree::Base, CheckedTree::TestsOnly, CheckedTree::Patch];
            let ran = trees.into_iter().zip(results.chars()).filter(|(_, result)| *result != '.');
            let runs = ran.map(|(on, result)| CheckResult {
                command: "make test".into(),
                on,
                passed: result == '+',
                exit_code: None,
                millis: 0,
                output: None,
            });
            let judged = judge(&runs.collect::<Vec<_>>());
            assert_eq!(judged.first().map(|judgement| judgement.verdict), expected, "{results}");
        }
    }
}
