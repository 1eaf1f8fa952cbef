//! Google's `generateContent`.

use http::HeaderMap;
use patchlock_protocol::{Provider, Usage};
use serde_json::{Map, Value, json};

use super::{Dialect, Draft, Ending, Opening, Terms, append, field, list, optional_count, text};
use crate::{Reply, ToolCall, ToolResult, ToolSpec, Turn, endpoint::Route};

pub(super) struct Gemini;

impl Dialect for Gemini {
    fn route(&self, terms: &Terms) -> Route {
        let method = if terms.stream { "streamGenerateContent" } else { "generateContent" };
        let query = terms.stream.then_some(("alt", "sse"));
        Route { path: format!("models/{}:{method}", terms.model.id), query }
    }

    fn history_field(&self) -> &'static str {
        "contents"
    }

    fn opening(&self, system: &str, tools: &[ToolSpec], _: Option<Provider>) -> Opening {
        let declare = |tool: &ToolSpec| {
            json!({
                "name": tool.name,
                "description": tool.description,
                "parametersJsonSchema": tool.parameters,
            })
        };
        let functions =
            json!({ "functionDeclarations": tools.iter().map(declare).collect::<Value>() });
        let mut opening = Opening::with_tools((!tools.is_empty()).then_some(functions).into_iter());
        opening.fixed.push(("systemInstruction", json!({ "parts": [{ "text": system }] })));
        opening
    }

    fn items(&self, turn: &Turn, previous: Option<&Turn>) -> Vec<Value> {
        let parts = match (turn, previous) {
            (Turn::Assistant(reply), _) => return reply.native.clone(),
            (Turn::User(text), _) => json!([{ "text": text }]),
            (Turn::Results(results), Some(Turn::Assistant(reply))) => responses(reply, results),
            (Turn::Results(results), _) => {
                results.iter().map(|result| json!({ "text": result.output })).collect()
            }
        };
        vec![json!({ "role": "user", "parts": parts })]
    }

    fn impose(&self, terms: &Terms, settings: &mut Map<String, Value>, _: &mut HeaderMap) {
        let config = settings.entry("generationConfig").or_insert(Value::Null);
        *field(config, "maxOutputTokens") = terms.output_cap.into();
    }

    fn read(&self, event: &Value, draft: &mut Draft) {
        draft.usage = usage(&event["usageMetadata"]).or(draft.usage);
        let candidate = &event["candidates"][0];
        let is_plain = |part: &Value| part.as_object().is_some_and(|part| part.keys().eq(["text"]));
        for part in list(&candidate["content"]["parts"]) {
            match draft.items.values_mut().next_back() {
                Some(last) if is_plain(last) && is_plain(part) => {
                    append(last, "text", &part["text"])
                }
                _ if is_plain(part) && text(&part["text"]).is_empty() => {}
                _ => draft.push(part.clone()),
            }
        }
        let blocked = event["promptFeedback"]["blockReason"].as_str();
        draft.ending = Some(match (blocked, text(&candidate["finishReason"])) {
            (Some(reason), _) => Ending::Declined(reason.to_owned()),
            (_, "") => return,
            (_, "STOP") => Ending::Finished,
            (_, "MAX_TOKENS") => Ending::OutputCap,
            (_, reason @ "MALFORMED_FUNCTION_CALL") => Ending::Garbled(reason.to_owned()),
            (_, reason) => Ending::Stopped(reason.to_owned()),
        });
    }

    fn reply(&self, draft: Draft) -> Reply {
        let parts: Vec<_> = draft.items.into_values().collect();
        let said = parts.iter().filter(|part| part["thought"] != true);
        let read = |call: &Value| ToolCall::read(&call["id"], &call["name"], &call["args"]);
        let mut reply = Reply {
            text: said.map(|part| text(&part["text"])).collect(),
            calls: calls(&parts).map(read).collect(),
            ..Reply::default()
        };
        if !parts.is_empty() {
            reply.native.push(json!({ "role": "model", "parts": parts }));
        }
        reply
    }
}

fn calls(parts: &[Value]) -> impl Iterator<Item = &Value> {
    parts.iter().filter_map(|part| part.get("functionCall"))
}

/// Results are matched to calls by name and order, and by id only where the model gave one.
fn responses(reply: &Reply, results: &[ToolResult]) -> Value {
    let native = reply.native.iter().flat_map(|content| calls(list(&content["parts"])));
    let respond = |(call, native): (&ToolCall, &Value)| {
        let result = results.iter().find(|result| result.call_id == call.id)?;
        let kind = if result.is_error { "error" } else { "output" };
        let mut response = json!({ "name": call.name, "response": { kind: result.output } });
        if let Some(id) = native.get("id") {
            response["id"] = id.clone();
        }
        Some(json!({ "functionResponse": response }))
    };
    reply.calls.iter().zip(native).filter_map(respond).collect()
}

fn usage(counts: &Value) -> Option<Usage> {
    let count = |name| optional_count(&counts[name]);
    let cache_read = count("cachedContentTokenCount")?;
    let fresh = counts["promptTokenCount"].as_u64()?.checked_sub(cache_read)?;
    Some(Usage {
        input: fresh.saturating_add(count("toolUsePromptTokenCount")?),
        cache_read,
        cache_write: 0,
        output: count("candidatesTokenCount")?.saturating_add(count("thoughtsTokenCount")?),
    })
}
