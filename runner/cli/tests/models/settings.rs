//! What is refused before any request.

use std::net::TcpListener;

use patchlock_scripted_model::{ScriptedModel, Turn};
use patchlock_testkit::Run;

use crate::{Scene, run_in};

#[test]
fn a_missing_key_says_what_to_set() {
    let scene = Scene::repeating(Turn::say("Done."));
    let keyless =
        |flags: &[&str]| run_in(&scene.repo).env_remove("PATCHLOCK_API_KEY").args(flags).run();
    keyless(&[]).exits(3).says("PATCHLOCK_API_KEY").says("MODEL_API_KEY");
    keyless(&["--provider", "anthropic"]).exits(3).says("ANTHROPIC_API_KEY");
    keyless(&["--base-url", &scene.model.base_url()]).exits(3).says("PATCHLOCK_API_KEY=none");
    assert_eq!(scene.requests(), 0);
    scene.command().env("PATCHLOCK_API_KEY", "none").run().exits(0);
    assert_eq!(scene.model.requests()[0].json()["model"], "muse-spark-1.3");
}

#[test]
fn an_unknown_price_is_a_usage_error() {
    let scene = Scene::repeating(Turn::say("Done."));
    scene
        .command()
        .args(["--model", "new"])
        .run()
        .exits(2)
        .says("--price IN,OUT")
        .says("muse-spark");
    assert_eq!(scene.requests(), 0);
    scene.command().args(["--model", "new", "--price", "0,0"]).run().exits(0);
    assert_eq!(scene.micros(), 0);
}

#[test]
fn a_model_that_trains_on_its_traffic_needs_consent() {
    let scene = Scene::repeating(Turn::say("Done."));
    let model = ["--model", "muse-spark-1.3-contributor"];
    scene.command().args(model).run().exits(2).says("--allow-training");
    scene.command().args(model).args(["--price", "1,1"]).run().exits(2).says("--allow-training");
    assert_eq!(scene.requests(), 0);
    scene.command().args(model).arg("--allow-training").run().exits(0);
}

/// Without a key, so that nothing could be sent even if these were let through.
#[test]
fn a_wrong_address_is_refused_before_the_key_is_asked_for() {
    let scene = Scene::new(Vec::new());
    let keyless =
        |flags: [&str; 2]| run_in(&scene.repo).env_remove("PATCHLOCK_API_KEY").args(flags).run();
    keyless(["--model", "claude-opus-5-5"]).exits(2).says("--provider anthropic");
    keyless(["--base-url", "http://models.invalid/v1"]).exits(2).says("must use https");
}

#[test]
fn a_proxy_carries_https_and_never_plain_http() {
    let proxy = ScriptedModel::start(Vec::new()).unwrap();
    let address = proxy.origin();
    let variables = ["HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY"].map(|name| (name, &address));
    let scene = Scene::repeating(Turn::say("Done."));

    scene.command().envs(variables).run().exits(0);
    assert!(proxy.requests().is_empty());

    let remote = ["--base-url", "https://models.invalid/v1", "--max-requests", "1"];
    run_in(&scene.repo).envs(variables).args(remote).run().exits(5);
    let tunnel = &proxy.requests()[0];
    assert_eq!(
        (tunnel.path.as_str(), tunnel.header("authorization")),
        ("models.invalid:443", None)
    );
}

#[test]
fn a_server_that_is_not_running_costs_nothing() {
    let scene = Scene::new(Vec::new());
    // No other test binds this address, so the port stays closed.
    let closed = TcpListener::bind("127.0.0.9:0").unwrap().local_addr().unwrap();
    let url = format!("http://{closed}/v1");
    run_in(&scene.repo).args(["--base-url", &url]).run().exits(4).says("Connection refused");
    assert_eq!(scene.micros(), 0);
}
