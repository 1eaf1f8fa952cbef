//! Holds the mock, and what Patchlock sends it, to GitHub's OpenAPI description.

use std::collections::BTreeSet;

use patchlock_testkit::tool;
use serde_json::{Value, json};

use crate::{approval, gate, mock::Exchange, push, talk, world::MOCKS};

struct Description(Value);

impl Description {
    fn resolve<'a>(&'a self, node: &'a Value) -> &'a Value {
        node["$ref"].as_str().map_or(node, |target| self.0.pointer(&target[1..]).unwrap())
    }

    /// Every field must be described, with its type. A reply may leave out the ones not in use.
    fn allows(&self, schema: &Value, value: &Value, whole: bool) -> bool {
        let schema = self.resolve(schema);
        let choices = ["oneOf", "anyOf", "allOf"].iter().find_map(|key| schema[key].as_array());
        if value.is_null() && schema["nullable"] == true {
            return true;
        }
        if let Some(choices) = choices {
            return choices.iter().any(|choice| self.allows(choice, value, whole));
        }
        let listed = schema["enum"].as_array().is_none_or(|values| values.contains(value));
        listed
            && match (schema["type"].as_str(), value) {
                (Some("object"), Value::Object(fields)) => {
                    let mut required = schema["required"].as_array().into_iter().flatten();
                    (!whole || required.all(|name| fields.contains_key(name.as_str().unwrap())))
                        && (fields.iter())
                            .all(|(name, it)| self.allows(&schema["properties"][name], it, whole))
                }
                (Some("array"), Value::Array(items)) => {
                    items.iter().all(|item| self.allows(&schema["items"], item, whole))
                }
                (Some("string"), Value::String(_))
                | (Some("integer"), Value::Number(_))
                | (Some("boolean"), Value::Bool(_)) => true,
                _ => false,
            }
    }

    /// The name of the operation, if the exchange fits it.
    fn check(&self, exchange: &Exchange) -> Result<String, &'static str> {
        let url = reqwest::Url::parse(&format!("http://localhost{}", exchange.target)).unwrap();
        let fits = |template: &str| {
            let (wanted, given) = (template.split('/'), url.path().split('/'));
            wanted.clone().count() == given.clone().count()
                && wanted
                    .zip(given)
                    .all(|(wanted, given)| wanted.starts_with('{') || wanted == given)
        };
        let paths = self.0["paths"].as_object().unwrap().iter();
        let path = paths.filter(|(it, _)| fits(it)).min_by_key(|(it, _)| it.matches('{').count());
        let operation = &path.ok_or("no such path")?.1[exchange.method.to_lowercase()];

        for (name, value) in url.query_pairs() {
            let parameters = operation["parameters"].as_array().ok_or("no parameters")?;
            let parameter =
                parameters.iter().map(|it| self.resolve(it)).find(|it| it["name"] == *name);
            let value = value.parse::<u64>().map_or(json!(value), Value::from);
            if !parameter.is_some_and(|it| self.allows(&it["schema"], &value, true)) {
                return Err("a query parameter does not fit");
            }
        }
        let schema_of = |node| &self.resolve(node)["content"]["application/json"]["schema"];
        let request = schema_of(&operation["requestBody"]);
        if !request.is_null() && !self.allows(request, &exchange.request, true) {
            return Err("the request does not fit");
        }
        let response = operation["responses"].get(exchange.reply.status.to_string());
        let reply = schema_of(response.ok_or("no such status")?);
        if !reply.is_null() && !self.allows(reply, &exchange.reply.body, false) {
            return Err("the reply does not fit");
        }
        Ok(operation["operationId"].as_str().unwrap().to_owned())
    }
}

#[test]
#[ignore = "needs GitHub's OpenAPI description"]
fn every_route_of_the_mock_matches_githubs_description() {
    let text = std::fs::read(tool("github-api").join("api.github.com.json")).unwrap();
    let description = Description(serde_json::from_slice(&text).unwrap());
    push::a_rerun_reuses_the_branch_the_pull_request_and_the_comment();
    push::a_pull_request_that_moved_gets_the_patch_beside_it();
    gate::a_failed_run_is_repaired_from_its_logs_unless_it_is_a_forks();
    gate::an_edit_so_quick_that_the_event_holds_it_refuses_too();
    gate::review_comments_reach_the_model_as_they_stood();
    talk::a_review_lands_on_the_right_lines_once();
    approval::a_high_risk_waits_by_default_and_a_task_without_a_thread_asks_in_an_issue();

    let mut exchanges: Vec<Exchange> =
        MOCKS.take().iter().flat_map(|mock| mock.state().exchanges.clone()).collect();
    exchanges.retain(|it| it.target != "/graphql");
    let check = |it| description.check(it).unwrap_or_else(|fault| panic!("{fault}: {it:#?}"));
    let operations: BTreeSet<String> = exchanges.iter().map(check).collect();
    assert_eq!(operations.len(), 23, "a route went untried: {operations:#?}");

    let honest = exchanges.iter().find(|it| it.method == "POST" && it.target.ends_with("/pulls"));
    let mut invented = honest.unwrap().clone();
    invented.reply.body["head"]["branch"] = "invented".into();
    assert_eq!(description.check(&invented), Err("the reply does not fit"));
    invented.request["draft"] = "yes".into();
    assert_eq!(description.check(&invented), Err("the request does not fit"));
}
