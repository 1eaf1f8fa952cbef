//! The manual's examples are valid input.

use patchlock_launcher::Settings;
use patchlock_testkit::{Repo, Run, patchlock};
use serde_json::Value;

use crate::{between, pages, read};

/// The YAML examples whose first line names `file`.
fn examples_of(file: &str) -> Vec<String> {
    let of_page = |(_, page): (_, String)| -> Vec<_> {
        between(&page, &format!("```yaml\n# {file}\n"), "```").map(str::to_owned).collect()
    };
    let examples: Vec<_> = pages().into_iter().flat_map(of_page).collect();
    assert!(!examples.is_empty(), "{file}");
    examples
}

fn fits_schema(name: &str, yaml: &str) -> bool {
    let schema = serde_json::from_str(&read(&format!("docs/schemas/{name}.schema.json"))).unwrap();
    jsonschema::is_valid(&schema, &serde_saphyr::from_str::<Value>(yaml).unwrap())
}

#[test]
fn each_configuration_is_read_and_fits_its_schema() {
    for example in examples_of(".patchlock.yml") {
        Settings::parse(example.as_bytes()).expect(&example);
        assert!(fits_schema("config", &example), "{example}");
        assert!(!fits_schema("config", &format!("{example}base-url: x")));
    }
}

#[test]
fn each_batch_file_is_planned_and_fits_its_schema() {
    for example in examples_of("batch.yml") {
        let repo = Repo::with(&[("batch.yml", &example)]);
        let mut plan = patchlock!(repo.home());
        plan.args(["batch", "batch.yml", "--dry-run"]).current_dir(repo.path()).run().exits(0);
        assert!(fits_schema("batch", &example), "{example}");
        assert!(!fits_schema("batch", &example.replace("repos:", "repositories:")));
    }
}
