//! `patchlock verify-release`, on real bundles from Sigstore's public log. They come with the
//! source of the Sigstore crates, which Cargo has already unpacked.

use std::{fs, path::PathBuf, process::Command};

use patchlock_testkit::{Finished, Repo, Run, patchlock, project_root};
use serde_json::Value;

const BEACON: &str = "https://github.com/sigstore-conformance/extremely-dangerous-public-oidc-beacon\
                      /.github/workflows/extremely-dangerous-oidc-beacon.yml@refs/heads/main";
const CONDA: &str =
    "https://github.com/prefix-dev/sigstore-example/.github/workflows/action.yaml@refs/heads/main";

fn sources_of<const N: usize>(crates: [&str; N]) -> [PathBuf; N] {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(project_root()).args(["metadata", "--format-version=1", "--offline"]);
    let metadata = cargo.arg("--filter-platform=host-tuple").run().exits(0).json();
    crates.map(|name| {
        let package = metadata["packages"].as_array().unwrap().iter().find(|it| it["name"] == name);
        PathBuf::from(package.unwrap()["manifest_path"].as_str().unwrap()).with_file_name("")
    })
}

#[test]
fn real_provenance_passes_and_each_departure_from_it_is_named() {
    let [bundles, verifier] = sources_of(["sigstore-bundle", "sigstore-verify"]);
    let read = |path: &str| fs::read(verifier.join("test_data").join(path)).unwrap();
    let parse = |bytes: Vec<u8>| serde_json::from_slice::<Value>(&bytes).unwrap();
    let repo = Repo::with(&[]);
    let verify = |file: &[u8], bundle: &Value, flags: &[&str]| -> Finished {
        repo.write("download", file);
        repo.write("patchlock.sigstore.json", bundle.to_string());
        patchlock!(repo.home())
            .arg("verify-release")
            .arg(repo.path().join("download"))
            .args(flags)
            .run()
    };
    let file = read("managed-key/artifact.txt");
    let real = parse(fs::read(bundles.join("tests/fixtures/happy-path.json")).unwrap());
    let beacon = ["--identity", BEACON];

    verify(&file, &real, &beacon).exits(0).says("was built by").says("/actions/runs/");
    verify(&file, &real, &[]).exits(7).says("identity").says("release.yml@refs/tags/v");
    verify(&file, &real, &["--identity", &BEACON.replace("main", "other")])
        .exits(7)
        .says("identity");
    let other_issuer = ["--identity", BEACON, "--issuer", "https://example.com"];
    verify(&file, &real, &other_issuer).exits(7).says("issuer");
    verify(b"another file", &real, &beacon).exits(7).says("subject");
    verify(&file, &Value::Null, &beacon).exits(7).says("not a Sigstore bundle");

    let (mut forged, mut unlogged) = (real.clone(), real);
    let entry = "/verificationMaterial/tlogEntries/0";
    let proof = forged.pointer_mut(&format!("{entry}/inclusionProof/hashes")).unwrap();
    proof.as_array_mut().unwrap().swap(0, 1);
    verify(&file, &forged, &beacon).exits(7).says("inclusion");
    unlogged.pointer_mut(entry).unwrap().as_object_mut().unwrap().remove("inclusionProof");
    verify(&file, &unlogged, &beacon).exits(7).says("no proof of inclusion");

    let package = read("bundles/signed-package-2.1.0-hb0f4dca_0.conda");
    let publication = parse(read("bundles/conda-attestation.sigstore.json"));
    verify(&package, &publication, &["--identity", CONDA]).exits(7).says("not build provenance");
}
