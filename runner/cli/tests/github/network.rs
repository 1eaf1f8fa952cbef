//! GitHub Enterprise Server, proxies, private CAs, and where the token may go.

use std::{
    fs,
    io::{BufRead, BufReader},
    process::{Command, Stdio},
};

use patchlock_testkit::{Run, patchlock, project_root};
use serde_json::Value;

use crate::{
    mock::{Mock, Reply, refusal, reply},
    world::World,
};

#[test]
fn enterprise_server_needs_a_folder_for_the_bundle_and_then_works() {
    let mut world = World::new();
    let (api, bundle) = (world.github.state().url.clone(), world.repo.beside("carried"));
    world.ask(1).set("GITHUB_API_URL", format!("{api}/api/v3"));
    world.workflow.set("GITHUB_GRAPHQL_URL", format!("{api}/api/graphql"));
    world.workflow.gate().exits(2).says("set the input `bundle`");
    world.ask(1).input("bundle", bundle.display()).run().exits(0);
    assert!(world.github.state().exchanges.iter().all(|it| it.target.starts_with("/api/")));
    world.told("#2");
}

#[test]
fn the_token_goes_only_to_the_apis_own_origin() {
    let mut world = World::new();
    let elsewhere = Mock::start(world.repo.path());
    let headers = format!("link: <{}/more>; rel=\"next\"\r\n", elsewhere.state().url);
    world.github.fail("GET", "/comments", Reply { headers, ..reply(200, "[]".into()) });
    world.ask(1).gate().exits(1).says("another host");
    assert!(elsewhere.state().exchanges.is_empty());
}

#[test]
fn a_token_that_a_redirect_left_behind_does_not_come_back_at_the_next() {
    let mut world = World::new();
    let elsewhere = Mock::start(world.repo.path());
    let moved =
        |to: &str| Reply { headers: format!("location: {to}\r\n"), ..reply(302, "".into()) };
    world.github.fail("GET", "/comments", moved("/renamed"));
    world.github.fail("GET", "/renamed", moved(&format!("{}/first", elsewhere.state().url)));
    elsewhere.fail("GET", "/first", moved("/second"));
    elsewhere.fail("GET", "/second", reply(200, "[]".into()));
    world.ask(1).gate().exits(0);

    let has_token = |mock: &Mock, target: &str| {
        mock.state().exchanges.iter().find(|it| it.target == target).unwrap().token.is_some()
    };
    assert!(has_token(&world.github, "/renamed"));
    assert_eq!(["/first", "/second"].map(|target| has_token(&elsewhere, target)), [false; 2]);
}

#[test]
fn a_reply_over_128_mib_is_refused() {
    let mut world = World::new();
    let empty_list = |bytes: usize| reply(200, format!("[{}]", " ".repeat(bytes - 2)).into());
    world.github.fail("GET", "/comments", empty_list(1 << 20));
    world.ask(1).gate().exits(0);
    world.github.fail("GET", "/comments", empty_list((128 << 20) + 1));
    world.ask(1).gate().exits(1).says("it is too large");
}

#[test]
fn a_batch_waits_for_an_hourly_rate_limit_and_says_so() {
    let World { repo, github, .. } = World::new();
    let headers = "retry-after: 3600\r\n".to_owned();
    github.fail("GET", "/repos", Reply { headers, ..refusal(403, "API rate limit exceeded") });
    repo.write("batch.yml", "tasks: [{id: t, repos: [org: acme], command: touch b}]");
    let mut batch = patchlock!(repo.home());
    batch.current_dir(repo.path()).args(["batch", "batch.yml", "--dry-run"]);
    batch.env("GITHUB_API_URL", &github.state().url).stderr(Stdio::piped());
    let mut batch = batch.spawn().unwrap();
    let said = BufReader::new(batch.stderr.take().unwrap()).lines().next();
    batch.kill().and_then(|()| batch.wait()).unwrap();
    assert_eq!(said.unwrap().unwrap(), "waiting 3600 s for the API's rate limit");
}

#[test]
fn each_batch_job_with_a_token_outlasts_an_hourly_rate_limit() {
    let text = fs::read_to_string(project_root().join("workflows/batch.yml")).unwrap();
    let workflow: Value = serde_saphyr::from_str(&text).unwrap();
    let jobs = workflow["jobs"].as_object().unwrap();
    let calling: Vec<_> =
        jobs.iter().filter(|(_, job)| job.to_string().contains("GITHUB_TOKEN")).collect();
    assert_eq!(calling.len(), 3);
    for (name, job) in calling {
        assert!(job["timeout-minutes"].as_u64().unwrap() > 65, "{name}");
    }
}

#[test]
#[ignore = "needs OpenSSL"]
fn a_private_ca_and_both_proxy_variables_are_honoured() {
    let mut world = World::new();
    let folder = world.repo.beside("");
    let openssl = |arguments: &str| {
        let mut openssl = Command::new("openssl");
        openssl.current_dir(&folder).args(arguments.split_whitespace());
        openssl
    };
    let new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";
    openssl(&format!("{new} -subj /CN=ca -keyout ca.key -out ca.pem")).run().exits(0);
    let leaf = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    let signed = "-subj /CN=server -CA ca.pem -CAkey ca.key -keyout tls.key -out tls.pem";
    openssl(&format!("{new} {leaf} {signed}")).run().exits(0);

    // `s_server -WWW` serves files, and one reply is all that a schedule's gate needs.
    fs::create_dir_all(folder.join("repos/owner")).unwrap();
    let repository = r#"{"full_name": "owner/app", "default_branch": "main", "private": true}"#;
    fs::write(folder.join("repos/owner/app"), repository).unwrap();
    let mut server = openssl("s_server -accept 127.0.0.1:0 -key tls.key -cert tls.pem -WWW");
    let mut server = server.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines();
    let address =
        lines.find_map(|line| Some(line.ok()?.strip_prefix("ACCEPT ")?.to_owned())).unwrap();

    let proxy = Mock::start(world.repo.path());
    let workflow = world.event("schedule", &serde_json::json!({}));
    let untrusted = workflow.set("GITHUB_API_URL", format!("https://{address}")).gate();
    let trusted = workflow.set("SSL_CERT_FILE", folder.join("ca.pem").display()).gate();
    workflow.set("HTTPS_PROXY", proxy.state().url.clone());
    let exempt = workflow.set("NO_PROXY", "127.0.0.1").gate();
    let asked_while_exempt = proxy.state().exchanges.len();
    let proxied = workflow.set("NO_PROXY", "").gate();
    server.kill().and_then(|()| server.wait()).unwrap();

    untrusted.exits(7).says("UnknownIssuer");
    trusted.exits(0).says("task upkeep");
    exempt.exits(0).says("task upkeep");
    proxied.exits(7).says("HTTPS_PROXY");
    let tunnel = proxy.state().exchanges[0].clone();
    assert_eq!(
        (asked_while_exempt, &*tunnel.method, tunnel.target, tunnel.token),
        (0, "CONNECT", address, None)
    );
}
