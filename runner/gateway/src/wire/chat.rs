//! OpenAI's Chat Completions, which nearly every self-hosted server speaks.

use http::HeaderMap;
use patchlock_protocol::{Provider, Usage};
use serde_json::{Map, Value, json};

use super::{Dialect, Draft, Ending, Opening, Terms, append, field, list, split_usage, text};
use crate::{Reply, ToolCall, ToolSpec, Turn, endpoint::Route};

pub(super) struct Chat;

impl Dialect for Chat {
    fn route(&self, _: &Terms) -> Route {
        Route { path: "chat/completions".into(), query: None }
    }

    fn history_field(&self) -> &'static str {
        "messages"
    }

    fn opening(&self, system: &str, tools: &[ToolSpec], _: Option<Provider>) -> Opening {
        let tools = tools.iter().map(|tool| json!({ "type": "function", "function": tool }));
        Opening {
            history: vec![json!({ "role": "system", "content": system })],
            ..Opening::with_tools(tools)
        }
    }

    fn items(&self, turn: &Turn, _: Option<&Turn>) -> Vec<Value> {
        match turn {
            Turn::User(text) => vec![json!({ "role": "user", "content": text })],
            Turn::Assistant(reply) => reply.native.clone(),
            Turn::Results(results) => results
                .iter()
                .map(|result| {
                    json!({
                        "role": "tool",
                        "tool_call_id": result.call_id,
                        "content": result.output,
                    })
                })
                .collect(),
        }
    }

    fn impose(&self, terms: &Terms, settings: &mut Map<String, Value>, _: &mut HeaderMap) {
        settings.insert("model".into(), terms.model.id.as_str().into());
        settings.insert("stream".into(), terms.stream.into());
        if terms.stream {
            settings.insert("stream_options".into(), json!({ "include_usage": true }));
        }
        // OpenAI's newer models refuse the old name, and Ollama ignores the new one.
        let hosted = terms.origin.is_some() || terms.model.listed;
        let cap = if hosted { "max_completion_tokens" } else { "max_tokens" };
        settings.insert(cap.into(), terms.output_cap.into());
    }

    fn read(&self, event: &Value, draft: &mut Draft) {
        draft.usage = usage(&event["usage"]).or(draft.usage);
        let choice = &event["choices"][0];
        let delta = choice.get("delta").unwrap_or(&choice["message"]);
        for name in ["content", "refusal", "reasoning_content", "reasoning"] {
            append(&mut draft.loose, name, &delta[name]);
        }
        for fragment in list(&delta["tool_calls"]) {
            read_call(fragment, draft);
        }
        let refusal = text(&draft.loose["refusal"]);
        draft.ending = Some(match text(&choice["finish_reason"]) {
            _ if !refusal.is_empty() => Ending::Declined(refusal.to_owned()),
            "" => return,
            "length" => Ending::OutputCap,
            reason @ "content_filter" => Ending::Stopped(reason.to_owned()),
            reason @ ("error" | "abort") => Ending::Garbled(reason.to_owned()),
            _ => Ending::Finished,
        });
    }

    fn read_done(&self, draft: &mut Draft) {
        draft.close();
    }

    fn reply(&self, draft: Draft) -> Reply {
        let read = |call: &Value| ToolCall::read(&call["id"], &call["name"], &call["arguments"]);
        let calls: Vec<_> = draft.items.values().map(read).collect();
        // Reasoning goes back under the name that it came with.
        let mut message = draft.loose;
        let said = text(&message["content"]).to_owned();
        *field(&mut message, "role") = "assistant".into();
        message["content"] = said.as_str().into();
        if !calls.is_empty() {
            message["tool_calls"] = calls
                .iter()
                .map(|call| {
                    let function =
                        json!({ "name": call.name, "arguments": call.replayable_arguments() });
                    json!({ "id": call.id, "type": "function", "function": function })
                })
                .collect();
        }
        Reply { text: said, calls, native: vec![message], ..Reply::default() }
    }
}

fn read_call(fragment: &Value, draft: &mut Draft) {
    let (id, function) = (&fragment["id"], &fragment["function"]);
    // Not every server numbers its calls, or numbers them apart: a new id starts one too.
    let continued = draft.items.values_mut().rev().find(|call| call["index"] == fragment["index"]);
    match continued.filter(|call| text(id).is_empty() || call["id"] == *id) {
        Some(call) => {
            if text(&call["name"]).is_empty() {
                call["name"] = function["name"].clone();
            }
            append(call, "arguments", &function["arguments"]);
        }
        None => draft.push(json!({
            "index": fragment["index"], "id": id,
            "name": function["name"], "arguments": function["arguments"],
        })),
    }
}

fn usage(usage: &Value) -> Option<Usage> {
    let input = &usage["prompt_tokens"];
    // Some servers count reasoning in the total only.
    let rest = usage["total_tokens"].as_u64().unwrap_or(0).saturating_sub(input.as_u64()?);
    split_usage(
        input,
        &usage["prompt_tokens_details"],
        usage["completion_tokens"].as_u64()?.max(rest),
    )
}
