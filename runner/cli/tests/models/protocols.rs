//! Ordinary work over each protocol. The scripted model refuses lost reasoning and lost results.

use patchlock_scripted_model::{Tokens, Turn};
use patchlock_testkit::Run;
use serde_json::json;

use crate::{PROTOCOLS, Scene, key};

#[test]
fn a_prompt_gives_a_patch_over_each_protocol() {
    for protocol in PROTOCOLS {
        let write = Turn::call("write", json!({ "path": "b.txt", "content": "naïve ✓\n" }));
        let scene = Scene::new(vec![
            Turn::say("Two files.").and(Turn::shell("echo one > a.txt")).and(write),
            Turn::shell("cat a.txt b.txt"),
            Turn::say("Greeted."),
        ]);
        scene.run(protocol, &[]).exits(0);
        let patch = scene.repo.patch().unwrap();
        assert!(patch.contains("+one") && patch.contains("+naïve ✓"), "{protocol}: {patch}");
        assert_eq!(scene.repo.result()["message"], "Greeted.");
        assert_eq!(scene.repo.result()["requests"], 3);
        assert!(scene.model.requests()[2].text.contains(r"one\nnaïve ✓"), "{protocol}");
    }
}

#[test]
fn each_request_starts_with_the_bytes_of_the_last() {
    for protocol in PROTOCOLS {
        let scene =
            Scene::new(vec![Turn::shell("ls"), Turn::shell("cat README"), Turn::say("Done.")]);
        // So small that the output cap shrinks from one request to the next.
        scene.run(protocol, &["--budget-usd", "0.02"]).exits(0);
        for pair in scene.model.requests().windows(2) {
            let body = pair[0].json();
            let history = ["input", "messages", "contents"].iter().find_map(|name| body.get(name));
            let history = history.unwrap().to_string();
            let end = pair[0].text.find(&history).unwrap() + history.len() - "]".len();
            assert_ne!(pair[0].output_cap(), pair[1].output_cap());
            assert!(pair[1].text.starts_with(&pair[0].text[..end]), "{protocol}");
        }
    }
}

#[test]
fn runs_at_other_times_and_places_begin_with_the_same_bytes() {
    for protocol in PROTOCOLS {
        let [first, second] = ["one", "two"].map(|name| {
            let scene = Scene::repeating(Turn::say("Done."));
            scene.repo.write(name, name);
            scene.repo.commit();
            scene.run(protocol, &[]).exits(0);
            scene.model.requests().remove(0).text
        });
        assert!(first.contains("careful software engineer") && first.contains("Greet the world."));
        assert_eq!(first, second, "{protocol}");
    }
}

#[test]
fn messages_asks_for_caching_and_responses_for_replayable_reasoning() {
    let scene = Scene::repeating(Turn::say("Done."));
    scene.run("messages", &[]).exits(0);
    scene.run("responses", &[]).exits(0);
    let bodies: Vec<_> = scene.model.requests().iter().map(|request| request.json()).collect();
    assert_eq!(bodies[0]["cache_control"]["type"], "ephemeral");
    assert_eq!(bodies[1]["include"], json!(["reasoning.encrypted_content"]));
}

#[test]
fn cached_and_reasoning_tokens_are_counted_once_at_their_own_price() {
    for protocol in PROTOCOLS {
        let tokens = Tokens { input: 1000, cached: 2000, output: 30, reasoning: 70 };
        let scene = Scene::new(vec![Turn::say("Done.").tokens(tokens)]);
        let flags = ["--model", "claude-sonnet-5-5", "--protocol", protocol];
        scene.command().args(flags).run().exits(0);
        assert_eq!(scene.micros(), 1000 * 2 + 2000 / 10 + 100 * 10, "{protocol}");
    }
}

#[test]
fn malformed_arguments_reach_the_agent_and_do_not_poison_the_history() {
    for protocol in ["responses", "chat", "messages"] {
        let broken = Turn::call_raw("shell", r#"{"command": "echo"#);
        let scene = Scene::new(vec![broken, Turn::shell("echo fixed > a.txt"), Turn::say("Done.")]);
        scene.run(protocol, &[]).exits(0);
        assert!(scene.repo.patch().unwrap().contains("+fixed"), "{protocol}");
    }
}

#[test]
fn credentials_are_redacted_from_all_that_is_sent() {
    let token = ["gh", "p_", "R7kQ2mZx9Lw4Tb8Vn3", "Hc6Yd1Js5Pf0GaUe2W"].concat();
    for protocol in PROTOCOLS {
        let own_words = Turn::shell(format!("cat config; : {token}"));
        let scene = Scene::new(vec![own_words, Turn::say("Done.")]);
        scene.repo.write("config", format!("plain words\n{token}\n{}\n", key()));
        scene.repo.commit();
        scene.run(protocol, &[]).exits(0);
        let sent = &scene.model.requests()[1];
        assert!(sent.text.contains("plain words") && sent.text.contains("redacted"), "{protocol}");
        assert!(!sent.text.contains(&token) && !sent.text.contains(&key()), "{protocol}");
        assert!(sent.headers.iter().any(|(_, value)| value.ends_with(&key())));
    }
}
