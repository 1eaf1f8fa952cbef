//! The published JSON Schemas are those of the types, and real bundles meet them.

use std::{env, fs};

use patchlock_evidence::{Manifest, RunResult, Signer, journal};
use patchlock_testkit::project_root;
use schemars::schema_for;
use serde_json::Value;

use crate::support::sample_bundle;

#[test]
fn the_schemas_are_current_and_describe_a_real_bundle() {
    let repo = sample_bundle(&Signer::ephemeral());
    for (name, file, schema) in [
        ("result", "result.json", schema_for!(RunResult)),
        ("manifest", "manifest.json", schema_for!(Manifest)),
        ("journal", "journal.jsonl", schema_for!(journal::Line)),
    ] {
        let path = project_root().join(format!("docs/schemas/{name}.schema.json"));
        let generated = format!("{:#}\n", schema.as_value());
        if env::var_os("PATCHLOCK_BLESS").is_some() {
            fs::write(&path, &generated).unwrap();
        }
        let published = fs::read_to_string(&path).unwrap();
        assert!(published == generated, "{name} is stale: run this test with PATCHLOCK_BLESS=1");

        let validator = jsonschema::validator_for(schema.as_value()).unwrap();
        let text = fs::read_to_string(repo.out().join(file)).unwrap();
        for record in serde_json::Deserializer::from_str(&text).into_iter::<Value>() {
            let mut record = record.unwrap();
            validator.validate(&record).unwrap();
            record.as_object_mut().unwrap().retain(|key, _| key != "version" && key != "entry");
            assert!(!validator.is_valid(&record));
        }
    }
}
