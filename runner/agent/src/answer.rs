//! Holds the final answer to the user's JSON Schema.

use patchlock_protocol::Failure;
use serde_json::Value;

use crate::reporter::Reporter;

const MAX_FAULTS_SHOWN: usize = 10;

pub struct AnswerSchema(jsonschema::Validator);

impl AnswerSchema {
    pub fn new(schema: &Value) -> Result<Self, Failure> {
        jsonschema::validator_for(schema).map(Self).map_err(|error| {
            let place = error.instance_path();
            Failure::usage(format!(
                "--output-schema must be a JSON Schema that needs no other file; at #{place}: {error}"
            ))
        })
    }

    /// The answer as compact JSON, or what to tell the model. It is redacted first, so that what
    /// is published is what was validated.
    pub fn accept(&self, answer: &str, reporter: &Reporter) -> Result<String, String> {
        let faults = match serde_json::from_str(unfenced(answer)) {
            Err(error) => vec![format!("it is not JSON: {error}")],
            Ok(mut value) => {
                reporter.redact_json(&mut value);
                let faults = self.0.iter_errors(&value).take(MAX_FAULTS_SHOWN);
                let faults: Vec<_> = faults
                    .map(|fault| format!("at #{}: {}", fault.instance_path(), fault.masked()))
                    .collect();
                if faults.is_empty() {
                    return Ok(value.to_string());
                }
                faults
            }
        };
        Err(format!(
            "Your final reply does not satisfy the schema:\n{}\nReply again, with only the JSON.",
            faults.join("\n")
        ))
    }
}

/// Models often put JSON in a Markdown code block, whatever they are told.
fn unfenced(answer: &str) -> &str {
    let block = answer.trim().strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
    block.and_then(|block| block.split_once('\n')).map_or(answer, |(_language, code)| code)
}
